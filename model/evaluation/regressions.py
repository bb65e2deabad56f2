"""The baselines that regress what followed on the volatility of the past."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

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
    forecasts, middle = np.empty((len(days), len(REGIMES))), np.log(past.thresholds).mean(axis=1)
    model = LogisticRegression(
        C=1 / _LOGISTIC_PENALTY,
        fit_intercept=False,
        solver="newton-cholesky",
        tol=1e-8,
        warm_start=True,
    )
    # A row of zeros for each regime changes no slope, and makes all three known from the start.
    zeros, regimes = np.zeros((len(REGIMES), inputs.shape[1])), np.arange(len(REGIMES))
    for part, rows in past.refits(days, _LOGISTIC_REFIT, _FIRST_REGRESSED):
        # Centred, so that the penalty on the constant does not pull the slopes.
        centre = inputs[rows].sum(axis=0) / max(1, rows.stop - rows.start)
        centre[0] = 0
        fitted_on = past.fitted_on(days[part], _LOGISTIC_REFIT)[0]
        labels = regime_of(past.outcomes[rows], past.thresholds[fitted_on])
        model.fit(np.vstack([inputs[rows] - centre, zeros]), np.append(labels, regimes))
        # Thresholds that have risen since the fit are like volatilities that have fallen.
        asked = inputs[days[part]] - centre
        asked[:, 1:] -= (middle[days[part]] - middle[fitted_on])[:, None]
        forecasts[part] = model.predict_proba(asked)
    return forecasts
