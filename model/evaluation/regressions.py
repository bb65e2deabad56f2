"""The baselines that regress what followed on the volatility of the past."""

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.features.prices import Prices, log_volatility
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES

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
_LAST_STEP, _MOST_STEPS = 1e-2, 100
"""Newton's method leaves an error of about the square of its last step, in log-odds."""


def volatility_inputs(prices: Prices) -> tuple[Floats, Floats]:
    """A constant and the log volatilities of closes; then the same with high-low volatilities."""
    closes = [np.ones(len(prices))]
    closes += [log_volatility(prices.volatility(days)) for days in _HAR_DAYS]
    ranges = [log_volatility(prices.range_volatility(days)) for days in _RANGE_DAYS]
    return np.column_stack(closes), np.column_stack(closes + ranges)


def regression_probabilities(
    past: Past, inputs: Floats, days: Ints, memories: tuple[int, ...]
) -> Floats:
    """Regresses the log outcome on `inputs`, and reads the probabilities from the last residuals.

    The result has a forecast for each of `memories`, the number of residuals that are read.
    """
    columns = np.vstack([inputs.T, log_volatility(past.outcomes)])
    parts, spans = past.refits(days, _HAR_REFIT, _FIRST_REGRESSED)
    learned = columns[:, : spans[-1, 1]]
    fitted = past.memo.recall([learned, spans], partial(_ridge_slopes, columns, spans))
    slopes = np.frombuffer(fitted).reshape(len(spans), -1)
    fits = np.arange(len(parts)).repeat(parts[:, 1] - parts[:, 0])
    expected = np.einsum("ij,ij->i", inputs.take(days, axis=0), slopes.take(fits, axis=0))
    room = np.log(past.thresholds.take(days, axis=0)) - expected[:, None]
    to_residuals = np.column_stack([-slopes, np.ones(len(slopes))])
    whole = np.min_scalar_type(max(memories))

    def count_below(refits: slice) -> NDArray[Any]:
        """For each of their days: the residuals below its room, by memory and threshold."""
        below = np.empty((len(days), len(memories), 2), whole)
        each = parts[refits].tolist(), spans[refits].tolist(), to_residuals[refits]
        for (first, last), (start, stop), weights in zip(*each, strict=True):
            residuals = weights @ columns[:, start:stop]
            for k, memory in enumerate(memories):
                below[first:last, k] = np.sort(residuals[-memory:]).searchsorted(room[first:last])
        return below[parts[refits][0, 0] : parts[refits][-1, 1]]

    # Only the last fit gets new days. The slopes stand for all that was learned.
    below = count_below(slice(-1, None))
    if settled := parts[-1, 0]:
        sources = [slopes, spans, parts[:-1], room[:settled], np.array(memories)]
        earlier = np.frombuffer(past.memo.recall(sources, partial(count_below, slice(-1))), whole)
        below = np.concatenate([earlier.reshape(settled, -1, 2), below])
    totals = np.minimum.outer(memories, spans[fits, 1] - spans[fits, 0])[..., None]
    shares = (below.swapaxes(0, 1) + _PSEUDOCOUNTS) / (totals + 1)
    return np.asarray(np.diff(shares, prepend=0, append=1))


def _ridge_slopes(columns: Floats, spans: Ints) -> Floats:
    """For each span of bars, those of the last row of `columns` on the others."""
    known = columns[:, _FIRST_REGRESSED:]
    ends = spans - _FIRST_REGRESSED
    # The spans overlap, so their sums of products are differences of running sums.
    sums = np.zeros((len(known) - 1, len(known), known.shape[1] + 1))
    np.multiply(known[:-1, None], known, out=sums[..., 1:])
    before, after = sums.cumsum(axis=2, out=sums)[..., ends].transpose(3, 2, 0, 1)
    products, ridge = after - before, np.diag([1e-9] + [_HAR_PENALTY] * (len(known) - 2))
    return np.linalg.solve(products[..., :-1] + ridge, products[..., -1:])[..., 0]


def logistic_probabilities(past: Past, inputs: Floats, days: Ints) -> Floats:
    """Multinomial logistic regression with an L2 penalty. The first input is the constant."""
    forecasts, middle = np.empty((len(days), len(REGIMES))), np.log(past.thresholds).mean(axis=1)
    columns, fitted_on = np.ascontiguousarray(inputs.T), past.fitted_on(days, _LOGISTIC_REFIT)
    slopes = np.zeros((len(REGIMES) - 1, len(columns)))
    parts, spans = past.refits(days, _LOGISTIC_REFIT, _FIRST_REGRESSED)
    for (first, last), (start, stop) in zip(parts.tolist(), spans.tolist(), strict=True):
        part, rows = slice(first, last), slice(start, stop)
        # Centred, so that the penalty on the constant does not pull the slopes.
        centre = columns[:, rows].sum(axis=1, keepdims=True) / max(1, stop - start)
        centre[0] = 0
        labels = regime_of(past.outcomes[rows], past.thresholds[fitted_on[first]])
        fit = partial(_fit_logistic, columns[:, rows], centre, labels, slopes)
        fitted = past.memo.recall([centre, labels.astype(np.int8), slopes], fit)
        slopes = np.frombuffer(fitted).reshape(slopes.shape)
        # Thresholds that have risen since the fit are like volatilities that have fallen.
        asked = columns[:, days[part]] - centre
        asked[1:] -= middle[days[part]] - middle[fitted_on[first]]
        forecasts[part, 1:] = _chances(slopes @ asked).T
    forecasts[:, 0] = 1 - forecasts[:, 1:].sum(axis=1)
    return forecasts


def _fit_logistic(inputs: Floats, centre: Floats, labels: Ints, slopes: Floats) -> Floats:
    """Newton's method from `slopes`, which give each other regime's log-odds against the first.

    scikit-learn finds the same, but takes ten times as long over the many refits of a report.
    """
    columns = inputs - centre
    others, log_odds = len(slopes), slopes @ columns
    is_own, penalty = _blocks(*slopes.shape)
    # The curvature only steers the steps, so half the digits do.
    rough = columns.astype(np.float32)
    came = (labels == np.arange(1, others + 1)[:, None]).astype(np.float64)
    for _ in range(_MOST_STEPS):
        chances = _chances(log_odds)
        gradient = ((chances - came) @ columns.T).ravel() + penalty @ slopes.ravel()
        weighted = (chances.astype(np.float32)[:, None] * rough).reshape(slopes.size, len(labels))
        hessian = is_own * np.tile(weighted @ rough.T, others) - weighted @ weighted.T + penalty
        step = np.linalg.solve(hessian, gradient).reshape(slopes.shape)
        change = step @ columns
        largest = np.abs(change).max(initial=0)
        # The curvature can grow e-fold with each unit of log-odds, so a long step would overshoot.
        share = 1 if largest < 1 else (1 + np.log(largest)) / largest
        slopes, log_odds = slopes - share * step, log_odds - share * change
        if largest < _LAST_STEP:
            break
    return slopes


@cache
def _blocks(others: int, width: int) -> tuple[Floats, Floats]:
    """Which pairs of slopes are of one regime; and the penalty's matrix.

    The penalty is on a row of slopes for every regime, which is least where they sum to zero.
    """
    penalty = np.kron(np.eye(others) - 1 / (others + 1), _LOGISTIC_PENALTY * np.eye(width))
    return np.asarray(np.kron(np.eye(others), np.ones((width, width)))), np.asarray(penalty)


def _chances(log_odds: Floats) -> Floats:
    """Of all regimes but the first, a row for each."""
    odds = np.exp(log_odds)
    return np.asarray(odds / (1 + odds.sum(axis=0)))
