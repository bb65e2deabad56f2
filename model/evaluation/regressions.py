"""The baselines that regress what followed on the volatility of the past."""

import numpy as np
import pandas as pd

from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES
from kohmap.features.volatility import log_volatility, range_volatility, trailing_volatility

from .past import Past
from .scoring import Floats, Ints

_FIRST_REGRESSED = 22
"""The regressions need no long indicators, so they start learning a year before the model does."""
_HAR_DAYS = (5, 22, 66, 250)
_RANGE_DAYS = (5, 22, 66)
_HAR_REFIT = 21
_HAR_PENALTY = 10.0
"""Changes nothing on a long history, and keeps the slopes sane on a short one."""
_PSEUDOCOUNTS = np.array([1, 2]) / 3
"""Shared evenly among the regimes."""
_LOGISTIC_REFIT = 126
_LOGISTIC_PENALTY = 5.0


def volatility_inputs(bars: pd.DataFrame) -> tuple[Floats, Floats]:
    """A constant and the log volatilities of closes; then the same with high-low volatilities."""
    closes = [np.ones(len(bars))]
    closes += [log_volatility(trailing_volatility(bars, days)) for days in _HAR_DAYS]
    ranges = [log_volatility(range_volatility(bars, days)) for days in _RANGE_DAYS]
    return np.column_stack(closes), np.column_stack(closes + ranges)


def regression_probabilities(
    past: Past, inputs: Floats, days: Ints, memories: tuple[int, ...]
) -> Floats:
    """Regresses the log outcome on `inputs`, and reads the probabilities from the last residuals.

    The result has a forecast for each of `memories`, the number of residuals that are read.
    """
    targets, bounds = log_volatility(past.outcomes), np.log(past.thresholds[days])
    ridge = np.diag([1e-9] + [_HAR_PENALTY] * (inputs.shape[1] - 1))
    below = np.empty((len(memories), len(days), 2))
    for part, rows in past.refits(days, _HAR_REFIT, _FIRST_REGRESSED):
        known = inputs[rows]
        slopes = np.linalg.solve(known.T @ known + ridge, targets[rows] @ known)
        residuals = targets[rows] - known @ slopes
        room = bounds[part] - (inputs[days[part]] @ slopes)[:, None]
        for shares, memory in zip(below, memories, strict=True):
            ordered = np.sort(residuals[-memory:])
            shares[part] = (ordered.searchsorted(room) + _PSEUDOCOUNTS) / (len(ordered) + 1)
    return np.diff(below, prepend=0, append=1)


def logistic_probabilities(past: Past, inputs: Floats, days: Ints) -> Floats:
    """Multinomial logistic regression with an L2 penalty. The first input is the constant."""
    forecasts, columns = np.empty((len(days), len(REGIMES))), np.ascontiguousarray(inputs.T)
    middle, slopes = np.log(past.thresholds).mean(axis=1), np.zeros((len(REGIMES), len(columns)))
    for part, rows in past.refits(days, _LOGISTIC_REFIT, _FIRST_REGRESSED):
        # Centred, so that the penalty on the constant does not pull the slopes.
        centre = columns[:, rows].sum(axis=1, keepdims=True) / max(1, rows.stop - rows.start)
        centre[0] = 0
        fitted_on = past.fitted_on(days[part], _LOGISTIC_REFIT)[0]
        labels = regime_of(past.outcomes[rows], past.thresholds[fitted_on])
        slopes = fit_logistic(columns[:, rows] - centre, labels, slopes)
        # Thresholds that have risen since the fit are like volatilities that have fallen.
        asked = columns[:, days[part]] - centre
        asked[1:] -= middle[days[part]] - middle[fitted_on]
        forecasts[part] = np.exp(_log_softmax(slopes @ asked)).T
    return forecasts


def fit_logistic(columns: Floats, labels: Ints, slopes: Floats) -> Floats:
    """Newton's method from `slopes` (classes, inputs), on `columns` (inputs, cases).

    scikit-learn gives the same fit, but importing it would double the time of a day's report.
    """
    classes, size = slopes.shape
    targets = (labels == np.arange(classes)[:, None]).astype(np.float64)

    def evaluate(trial: Floats) -> tuple[float, Floats]:
        logs = _log_softmax(trial @ columns)
        penalty = _LOGISTIC_PENALTY / 2 * (trial**2).sum()
        return float(penalty - np.einsum("ij,ij", targets, logs)), np.exp(logs)

    loss, found = evaluate(slopes)
    for _ in range(50):
        gradient = (found - targets) @ columns.T + _LOGISTIC_PENALTY * slopes
        weighted = (found[:, None] * columns).reshape(classes * size, -1)
        hessian = _LOGISTIC_PENALTY * np.eye(classes * size) - weighted @ weighted.T
        for own in (slice(k * size, (k + 1) * size) for k in range(classes)):
            hessian[own, own] += weighted[own] @ columns.T
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(classes, size)
        # Convergence is quadratic, so a step this small leaves an error near its square.
        if np.abs(step).max() < 0.01:
            return slopes - step
        while (tried := evaluate(slopes - step))[0] > loss:
            step /= 2
        slopes, (loss, found) = slopes - step, tried
    return slopes


def _log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))
