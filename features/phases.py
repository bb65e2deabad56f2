"""Bull and bear phases between turning points, and the row from which each is certain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .settings import FLOOR, YEAR
from .volatility import trailing_volatility
from .windows import trailing_mean

_TURN = 0.75
"""The move that confirms a turn, in yearly volatilities: about 20% for a stock index."""
_WARM_UP = 60
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Phases:
    phase: NDArray[np.int64]
    """1 on the way from a trough to a peak, 0 on the way down, -1 while it is not known."""
    known: NDArray[np.int64]
    """The row whose close settled each row's phase, or `NEVER`. It never falls from row to row."""
    threshold: NDArray[np.float64]
    """The change in log price that confirms a turn on each row."""
    direction: NDArray[np.int64]
    """As seen on each row: 1 if the last confirmed turn was up, -1 if down, 0 before the first."""
    retreat: NDArray[np.float64]
    """As seen on each row: the log distance from the extreme since that turn, at least 0."""


def find_phases(bars: pd.DataFrame) -> Phases:
    """A peak is confirmed once the close has fallen from it by the threshold; a trough likewise.

    Rows up to the running extreme of a confirmed move belong to it whatever comes next. The rows
    after the extreme wait for a new extreme or for the turn.
    """
    count = len(bars)
    threshold = _TURN * np.fmax(trailing_volatility(bars, 5 * YEAR), FLOOR)
    prices: list[float] = np.log(bars["close"].to_numpy(np.float64)).tolist()
    phase = np.full(count, -1, np.int64)
    known = np.full(count, NEVER, np.int64)
    directions, retreats = [0] * count, [0.0] * count
    direction = extreme = low = high = 0
    for row, (price, turn) in enumerate(zip(prices, threshold.tolist(), strict=True)):
        if direction == 0:
            low = row if price < prices[low] else low
            high = row if price > prices[high] else high
            if row < _WARM_UP or row not in (low, high) or prices[high] - prices[low] < turn:
                continue
            direction, extreme = (1, low) if row == high else (-1, high)
            known[: extreme + 1] = row
            phase[: extreme + 1] = direction < 0
        retreat = direction * (prices[extreme] - price)
        if retreat >= turn:
            direction = -direction
        if retreat < 0 or retreat >= turn:
            phase[extreme + 1 : row + 1] = direction > 0
            known[extreme + 1 : row + 1] = row
            extreme, retreat = row, 0.0
        directions[row], retreats[row] = direction, retreat
    return Phases(phase, known, threshold, np.array(directions, np.int64), np.array(retreats))


def trend_inputs(bars: pd.DataFrame, phases: Phases) -> NDArray[np.float64]:
    """Shape (2, rows): the retreat, and the lead over the 200-day average, in thresholds.

    Both are measured along the last confirmed move, so that rises and falls are each other's
    examples: a symbol has only a few dozen turns in all.
    """
    prices = np.log(bars["close"].to_numpy(np.float64))
    lead = prices - trailing_mean(prices, 200)
    return np.array([phases.retreat, phases.direction * lead]) / phases.threshold
