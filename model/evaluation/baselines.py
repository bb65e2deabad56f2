"""The standard forecasts that our forecasts are scored against.

Each is as causal as our forecasts: on a day it has learned only from the days that had matured by
then, labelled by the thresholds in force on that day.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from kohmap.features.phases import Phases
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES, YEAR
from kohmap.features.volatility import log_volatility, range_volatility, trailing_volatility

from .scoring import Floats, Ints, smooth

TITLES = {
    "call": "kohmap",
    "frequencies": "class frequencies",
    "persistence": "persistence",
    "har": "HAR",
    "har_high_low": "HAR high-low",
    "har_recent": "HAR high-low recent",
    "logistic": "logistic regression",
    "cell": "map cell",
    "average_200": "200-day average",
    "random_walk": "random walk",
}

_FIRST_REGRESSED = 22
"""The regressions need no long indicators, so they start learning a year before the model does."""
_HAR_DAYS = (5, 22, 66, 250)
_RANGE_DAYS = (5, 22, 66)
_HAR_REFIT = 21
_HAR_PENALTY = 10.0
"""Changes nothing on a long history, and keeps the slopes sane on a short one."""
_LOGISTIC_REFIT = 126
_LOGISTIC_PENALTY = 5.0
_CELL_PRIOR = 3.0
"""A cell's counts start from this many days at the class frequencies: most cells hold few days."""


@dataclass(frozen=True)
class Past:
    """The bars of a chain, and which of them each day may learn from."""

    bars: pd.DataFrame
    outcomes: Floats
    first_row: int
    first_day: int
    window: int
    horizon: int

    def training_rows(self, days: Ints, first: int) -> tuple[Ints, Ints]:
        """The start and stop of each day's matured training rows."""
        starts = np.maximum(first, days + 1 - self.window)
        return starts, np.maximum(starts, days + 1 - self.horizon)

    def refits(self, days: Ints, thresholds: Floats, every: int) -> Iterator[tuple[slice, slice]]:
        """Stretches of `days` under one fit and one pair of thresholds, each with that fit's rows.

        The schedule counts from the first possible snapshot, whichever days are asked for.
        """
        fitted_on = days - (days - self.first_day) % every
        starts, stops = self.training_rows(fitted_on, _FIRST_REGRESSED)
        for part in _stretches(np.column_stack([fitted_on, thresholds])):
            yield part, slice(starts[part.start], stops[part.start])


@dataclass(frozen=True)
class StoredForecasts:
    """A row for each snapshot. `days` are their rows among the bars."""

    dates: NDArray[np.datetime64]
    days: Ints
    thresholds: Floats
    regimes: Ints
    probabilities: Floats
    frequencies: Floats
    cell_counts: Floats
    p_bull: Floats


def regime_baselines(stored: StoredForecasts, past: Past, chosen: Ints) -> dict[str, Floats]:
    """Each baseline's probabilities for the `chosen` snapshots, in rising order."""
    days, thresholds = stored.days[chosen], stored.thresholds[chosen]
    frequencies, counts = stored.frequencies[chosen], stored.cell_counts[chosen]
    closes, with_ranges = _volatility_inputs(past.bars)
    # The products are small: threads gain nothing, and on a busy machine they wait for each other.
    with threadpool_limits(1, "blas"):
        forecasts = {
            "frequencies": frequencies,
            "persistence": _persistence(past, days, thresholds, frequencies),
            "har": regress(past, closes, days, thresholds, past.window),
            "har_high_low": regress(past, with_ranges, days, thresholds, past.window),
            "har_recent": regress(past, with_ranges, days, thresholds, 5 * YEAR),
            "logistic": _logistic(past, with_ranges, days, thresholds),
            "cell": _shares(counts + _CELL_PRIOR * frequencies),
        }
    return {name: smooth(forecast) for name, forecast in forecasts.items()}


def trend_baselines(past: Past, phases: Phases, days: Ints) -> dict[str, Floats]:
    """Each baseline's probabilities of (bear, bull)."""
    starts = past.training_rows(days, past.first_row)[0]
    stops = np.maximum(starts, phases.known.searchsorted(days, "right"))
    labels = np.eye(2)[np.maximum(phases.phase, 0)]

    def confirmed_in(states: Ints) -> Floats:
        return _shares(_tally(states, labels, states[days], starts, stops) + 0.5)

    close = past.bars["close"]
    above = np.asarray(close > close.rolling(200, min_periods=1).mean(), np.int64)
    # The phase goes on if a new extreme comes before the turn, and a driftless price reaches one
    # level before another in inverse proportion to their distances.
    goes_on = 1 - phases.retreat[days] / phases.threshold[days]
    bull = 0.5 + phases.direction[days] * (goes_on - 0.5)
    forecasts = {
        "frequencies": confirmed_in(np.zeros(len(close), np.int64)),
        "average_200": confirmed_in(above),
        "random_walk": np.column_stack([1 - bull, bull]),
    }
    return {name: smooth(forecast) for name, forecast in forecasts.items()}


def _persistence(past: Past, days: Ints, thresholds: Floats, frequencies: Floats) -> Floats:
    """What followed the days whose trailing volatility lay in the same regime as today's."""
    trailing = trailing_volatility(past.bars, past.horizon)
    starts, stops = past.training_rows(days, past.first_row)
    counts = np.empty((len(days), len(REGIMES)))
    for part in _stretches(thresholds):
        pair, first = thresholds[part.start], starts[part.start]
        rows = slice(first, stops[part.stop - 1])
        labels = np.eye(len(REGIMES))[regime_of(past.outcomes[rows], pair)]
        states, today = regime_of(trailing[rows], pair), regime_of(trailing[days[part]], pair)
        counts[part] = _tally(states, labels, today, starts[part] - first, stops[part] - first)
    return _shares(counts + frequencies)


def _volatility_inputs(bars: pd.DataFrame) -> tuple[Floats, Floats]:
    """A constant and the log volatilities of closes; then the same with high-low volatilities."""
    closes = [np.ones(len(bars))]
    closes += [log_volatility(trailing_volatility(bars, days)) for days in _HAR_DAYS]
    ranges = [log_volatility(range_volatility(bars, days)) for days in _RANGE_DAYS]
    return np.column_stack(closes), np.column_stack(closes + ranges)


def regress(past: Past, inputs: Floats, days: Ints, thresholds: Floats, memory: int) -> Floats:
    """Regresses the log outcome on `inputs`; the last `memory` residuals give its distribution."""
    targets = log_volatility(past.outcomes)
    ridge = np.diag([1e-9] + [_HAR_PENALTY] * (inputs.shape[1] - 1))
    below = np.empty((len(days), 2))
    for part, rows in past.refits(days, thresholds, _HAR_REFIT):
        known = inputs[rows]
        slopes = np.linalg.solve(known.T @ known + ridge, targets[rows] @ known)
        residuals = np.sort(targets[rows][-memory:] - known[-memory:] @ slopes)
        room = np.log(thresholds[part]) - (inputs[days[part]] @ slopes)[:, None]
        below[part] = (residuals.searchsorted(room) + np.array([1, 2]) / 3) / (len(residuals) + 1)
    return np.diff(below, prepend=0, append=1)


def _logistic(past: Past, inputs: Floats, days: Ints, thresholds: Floats) -> Floats:
    """Multinomial logistic regression with an L2 penalty."""
    forecasts = np.empty((len(days), len(REGIMES)))
    columns = np.ascontiguousarray(inputs.T)
    slopes = np.zeros((len(REGIMES), len(columns)))
    for part, rows in past.refits(days, thresholds, _LOGISTIC_REFIT):
        # Centred, so that the penalty on the constant does not pull the slopes.
        centre = columns[:, rows].sum(axis=1, keepdims=True) / max(1, rows.stop - rows.start)
        centre[0] = 0
        labels = regime_of(past.outcomes[rows], thresholds[part.start])
        slopes = fit_logistic(columns[:, rows] - centre, labels, slopes)
        forecasts[part] = np.exp(_log_softmax(slopes @ (columns[:, days[part]] - centre))).T
    return forecasts


def fit_logistic(columns: Floats, labels: Ints, slopes: Floats) -> Floats:
    """Newton's method from `slopes` (classes, inputs), on `columns` (inputs, cases).

    scikit-learn gives the same fit, but importing it takes longer than the whole scorecard.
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


def _tally(states: Ints, labels: Floats, today: Ints, starts: Ints, stops: Ints) -> Floats:
    """For each day, the sum of `labels` over its rows [start, stop) that share its state."""
    counts = np.empty((len(today), labels.shape[1]))
    for state in np.unique(today):
        rows, asked = np.flatnonzero(states == state), today == state
        sums = np.pad(labels[rows].cumsum(axis=0), ((1, 0), (0, 0)))
        counts[asked] = (
            sums[rows.searchsorted(stops[asked])] - sums[rows.searchsorted(starts[asked])]
        )
    return counts


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _stretches(keys: Floats) -> Iterator[slice]:
    """The runs of equal rows."""
    starts = np.flatnonzero((np.diff(keys, axis=0, prepend=np.nan) != 0).any(axis=1))
    return (slice(start, stop) for start, stop in pairwise([*starts, len(keys)]))
