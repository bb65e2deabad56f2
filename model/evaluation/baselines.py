"""The standard forecasts that our forecasts of the regime and the trend are scored against.

Each is as causal as ours: on a day it has learned only from the days that had matured by then.
"""

import math

import numpy as np

from kohcore.threads import one_blas_thread
from kohmap.features.phases import Phases
from kohmap.features.regimes import MEMORY, regime_of
from kohmap.features.settings import REGIMES

from .past import Past
from .regressions import logistic_probabilities, regression_probabilities, volatility_inputs
from .scoring import REFERENCE, Floats, Ints, smooth
from .stored import StoredForecasts

_CELL_REFIT = 21
_CELL_RADIUS = 1 / 8
"""Of the map's side: 2.5 cells on the default map. One cell holds too few episodes."""
_CELL_PRIOR = 10.0
"""A neighbourhood's counts start from this many days at the class frequencies."""


def regime_baselines(stored: StoredForecasts, past: Past) -> dict[str, Floats]:
    """Each baseline's probabilities for the stored days."""
    days, frequencies = stored.days, stored.frequencies
    closes, with_ranges = volatility_inputs(past.prices)
    # The products are small: threads gain nothing, and on a busy machine they wait for each other.
    with one_blas_thread():
        high_low, recent = regression_probabilities(past, with_ranges, days, (past.window, MEMORY))
        forecasts = {
            REFERENCE: frequencies,
            "persistence": _shares(_persistence(past, days) + frequencies),
            "har": regression_probabilities(past, closes, days, (past.window,))[0],
            "har_high_low": high_low,
            "har_recent": recent,
            "logistic": logistic_probabilities(past, with_ranges, days),
            "cell": _shares(_neighbours(past, days) + _CELL_PRIOR * frequencies),
        }
    return {name: smooth(forecast) for name, forecast in forecasts.items()}


def trend_baselines(past: Past, phases: Phases, days: Ints) -> dict[str, Floats]:
    """Each baseline's probabilities of (bear, bull)."""
    starts = past.training_rows(days, past.first_row)[0]
    stops = np.maximum(starts, phases.known.searchsorted(days, "right"))
    labels = np.eye(2)[np.maximum(phases.phase, 0)]

    def confirmed_in(states: Ints) -> Floats:
        return _shares(_count_by_state(states, labels, states[days], starts, stops) + 0.5)

    close = past.bars["close"]
    above = np.asarray(close > close.rolling(200, min_periods=1).mean(), np.int64)
    # The phase goes on if a new extreme comes before the turn, and a driftless price reaches one
    # level before another in inverse proportion to their distances.
    goes_on = 1 - phases.retreat[days] / phases.threshold[days]
    bull = 0.5 + phases.direction[days] * (goes_on - 0.5)
    forecasts = {
        REFERENCE: confirmed_in(np.zeros(len(close), np.int64)),
        "average_200": confirmed_in(above),
        "random_walk": np.column_stack([1 - bull, bull]),
    }
    return {name: smooth(forecast) for name, forecast in forecasts.items()}


def _persistence(past: Past, days: Ints) -> Floats:
    """What followed the days whose trailing volatility lay in the same regime as today's."""
    states = regime_of(past.prices.volatility(past.horizon), past.thresholds)
    labels = np.eye(len(REGIMES)).take(past.regimes, axis=0)
    return _count_by_state(states, labels, states[days], *past.training_rows(days, past.first_row))


def _neighbours(past: Past, days: Ints) -> Floats:
    """What followed the earlier snapshots, each weighted by its nearness on the map to today's."""
    shape, cells = (len(REGIMES), *past.shape), past.cells
    down, across = (
        np.exp(-0.5 * (np.subtract.outer(*[np.arange(side)] * 2) / (_CELL_RADIUS * side)) ** 2)
        for side in past.shape
    )
    # Slot 0 takes the bars without a snapshot.
    slots = 1 + np.ravel_multi_index((past.regimes, *cells.T), shape, mode="clip")
    slots[cells[:, 0] < 0] = 0
    parts, spans = past.refits(days, _CELL_REFIT, past.first_row)
    rows, cols = cells[days].T
    found = np.empty((len(REGIMES), len(days)))
    for (first, last), (start, stop) in zip(parts.tolist(), spans.tolist(), strict=True):
        counts = np.bincount(slots[start:stop], minlength=1 + math.prod(shape))[1:]
        near = down @ counts.reshape(shape).astype(np.float64) @ across
        found[:, first:last] = near[:, rows[first:last], cols[first:last]]
    return np.ascontiguousarray(found.T)


def _count_by_state(states: Ints, labels: Floats, today: Ints, starts: Ints, stops: Ints) -> Floats:
    """For each day, the sum of `labels` over its rows [start, stop) that share its state."""
    order = states.argsort(kind="stable")
    # In that order, the rows of one state and one span follow one another.
    keys = states[order] * (len(states) + 1) + order
    sums = np.pad(labels.take(order, axis=0).cumsum(axis=0), ((1, 0), (0, 0)))
    before, after = (keys.searchsorted(today * (len(states) + 1) + row) for row in (starts, stops))
    return np.asarray(sums.take(after, axis=0) - sums.take(before, axis=0))


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
