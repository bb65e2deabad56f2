"""The trend: whether a day will turn out to lie in a bull or a bear phase."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kohcore.jit import Floats64, Ints64
from kohcore.pnn_walk import WalkForwardPNN
from kohmap.features.phases import find_phases, trend_inputs
from kohmap.features.prices import Prices

from .evaluation.scoring import smooth

_TREND_SIGMAS = np.array([[0.1], [1.0]])
_RANDOM_WALK_DAYS = 400


@dataclass(frozen=True)
class TrendDays:
    """Masked before the first turn."""

    trend: NDArray[np.str_]
    p_bull: Floats64


class TrendModel:
    def __init__(self, prices: Prices, window: int) -> None:
        self._phases, self._window = find_phases(prices), window
        self._inputs = trend_inputs(prices, self._phases)

    def forecast(self, start: int, stop: int) -> TrendDays:
        phases, window = self._phases, self._window
        parts = []
        # In stretches, so that a day's work stays bounded by the window.
        for first in range(start, stop, 256):
            oldest, end = max(0, first + 1 - window), min(stop, first + 256)
            direction, phase = phases.direction[oldest:end], phases.phase[oldest:end]
            resumed = np.where((direction == 0) | (phase < 0), -1, phase == (direction > 0))
            inputs, known = self._inputs[:, oldest:end], phases.known[oldest:end] - oldest
            days = np.arange(first, end) - oldest
            parts.append(continuation_probabilities(inputs, resumed, known, days, window))
        chances, direction = np.concatenate(parts), phases.direction[start:stop]
        bull = smooth(np.where(direction > 0, chances, 1 - chances), 2)
        trend = np.where(bull >= 0.5, "bull", "bear")
        return TrendDays(
            np.ma.array(trend, mask=direction == 0), np.ma.array(bull, mask=direction == 0)
        )


def continuation_probabilities(
    inputs: Floats64, resumed: Ints64, known: Ints64, days: Ints64, window: int
) -> Floats64:
    """For each day, the chance that a confirmed move makes a new extreme before it turns.

    `inputs` is (2, rows), the first being the share of the way to a turn. A row trains from
    `known[row]` on, unless it was never in doubt. A random walk would resume with the chance
    1 − that share, and this counts as some days' worth of evidence, since turns are rare.
    """
    points = (inputs / _TREND_SIGMAS).astype(np.float32)
    rows = np.flatnonzero((known > np.arange(len(known))) & (resumed >= 0))
    network = WalkForwardPNN(points.T, rows, resumed[rows], known[rows], 2, window)
    sums, nearest = network.class_sums(days, days, np.ones(1))
    turned, went_on = sums[:, 0].T * np.exp(-nearest)
    chances = (went_on + _RANDOM_WALK_DAYS * (1 - inputs[0, days])) / (
        went_on + turned + _RANDOM_WALK_DAYS
    )
    return np.where(known[days] <= days, 1, chances)
