"""Bull and bear phases between turning points, and the row from which each is certain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .prices import Prices
from .settings import FLOOR, YEAR
from .windows import Values, trailing_mean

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


def find_phases(prices: Prices) -> Phases:
    """A peak is confirmed once the close has fallen from it by the threshold; a trough likewise.

    Rows up to the running extreme of a confirmed move belong to it whatever comes next. The rows
    after the extreme wait for a new extreme or for the turn.
    """
    threshold = _TURN * np.fmax(prices.volatility(5 * YEAR), FLOOR)
    logs, rows = np.log(prices.close), np.arange(len(prices))
    direction, retreat = np.zeros(len(logs), np.int64), np.zeros(len(logs))
    is_extreme = np.zeros(len(logs), bool)
    first, way, origin = _first_move(logs, threshold)
    start = first
    while start < len(logs):
        reached, behind = _follow_move(way, logs[start:], threshold[start:])
        move = slice(start, start + len(behind))
        direction[move], retreat[move] = way, behind
        is_extreme[move] = np.append(True, reached[1:] > reached[:-1])
        start, way = move.stop, -way
    following = np.where(is_extreme, rows, NEVER)
    known = np.minimum.accumulate(following[::-1])[::-1]
    phase = np.where(known < NEVER, direction.take(known, mode="clip") > 0, -1)
    phase[:origin] = 1 - phase[:origin]
    return Phases(phase, known, threshold, direction, retreat)


def _first_move(logs: Values, threshold: Values) -> tuple[int, int, int]:
    """The row that confirms it, its direction, and the row after the extreme that it came from."""
    highs, lows = np.maximum.accumulate(logs), np.minimum.accumulate(logs)
    is_record = (highs[1:] > highs[:-1]) | (lows[1:] < lows[:-1])
    (rows,) = (is_record & (highs - lows >= threshold)[1:])[_WARM_UP - 1 :].nonzero()
    if not len(rows):
        return len(logs), 0, 0
    row = _WARM_UP + int(rows[0])
    way = 1 if logs[row] == highs[row] else -1
    return row, way, int((way * logs[:row]).argmin()) + 1


def _follow_move(way: int, logs: Values, threshold: Values) -> tuple[Values, Values]:
    """The running extreme and the retreat from it, on each row before the next turn."""
    length = YEAR
    while True:
        along = way * logs[:length]
        reached = np.maximum.accumulate(along)
        (turns,) = (reached - along >= threshold[:length]).nonzero()
        if len(turns) or length >= len(logs):
            before = slice(turns[0] if len(turns) else None)
            return reached[before], (reached - along)[before]
        length *= 4


def trend_inputs(prices: Prices, phases: Phases) -> NDArray[np.float64]:
    """Shape (2, rows): the retreat, and the lead over the 200-day average, in thresholds.

    Both are measured along the last confirmed move, so that rises and falls are each other's
    examples: a symbol has only a few dozen turns in all.
    """
    logs = np.log(prices.close)
    lead = logs - trailing_mean(logs, 200)
    return np.array([phases.retreat, phases.direction * lead]) / phases.threshold
