"""Finds wrong closes: a wrong unit or decimal point, and ticks that come straight back."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A tenfold error on a day when the market moves a third the other way still shows as 6.7.
JUMP_RATIO = 6.0
# Across a longer hole in the bars, or a longer stay at the new level, any move may be real.
_LONGEST_HOLE = np.timedelta64(92, "D")
_LONGEST_ROUND_TRIP = 250

# A bad tick is this many recent daily moves away, but within these bounds, in log terms.
_TICK_MOVES = 8
_TICK_BOUNDS = np.log([1.15, 1.33])
_TICK_BARS, _TICK_DAYS = (3, 10), (14, 28)
"""How soon it is back: below the upper bound, and beyond it."""
_TICK_LEFT = (0.2, 0.35)
"""The share of the leap that may be left on return: below the upper bound, and beyond it."""
_RECENT = 20


def find_jumps(close: "pd.Series[float]") -> NDArray[np.intp]:
    """The positions of the bars that lie a jump's distance from the bar before."""
    far = np.abs(np.diff(np.log(close.to_numpy()))) >= np.log(JUMP_RATIO)
    return np.flatnonzero(far & (np.diff(close.index.to_numpy()) <= _LONGEST_HOLE)) + 1


def find_round_trips(close: "pd.Series[float]") -> list[tuple[int, int]]:
    """Where closes jump away and where they jump back. A split never comes back."""
    jumps = find_jumps(close)
    sizes = np.diff(np.log(close.to_numpy()))[jumps - 1]
    undone = (np.abs(sizes[:-1] + sizes[1:]) < np.log(3)) & (np.diff(jumps) <= _LONGEST_ROUND_TRIP)
    return [(int(jumps[i]), int(jumps[i + 1])) for i in np.flatnonzero(undone)]


def find_bad_ticks(bars: pd.DataFrame) -> list[tuple[int, int]]:
    """Where closes leap, and where they are back within a few bars with no trading on the way."""
    close, (low, high) = np.log(bars["close"].to_numpy()), np.log(traded_range(bars))
    moves, ticks = np.diff(close, prepend=close[:1]), []
    for away in np.flatnonzero(np.abs(moves) >= _TICK_BOUNDS[0]).tolist():
        size, before = abs(moves[away]), close[away - 1]
        recent = moves[max(1, away - _RECENT) : away]
        usual = np.sqrt(np.mean(recent**2)) if len(recent) else 0
        far = int(size >= _TICK_BOUNDS[1])
        left = np.abs(close[away + 1 : away + 1 + _TICK_BARS[far]] - before) / size
        is_back = left < _TICK_LEFT[far]
        if size < min(_TICK_MOVES * usual, _TICK_BOUNDS[1]) or not is_back.any():
            continue
        back = away + 1 + int(is_back.argmax())
        halfway = (before + close[away]) / 2
        traded_back = low[back] <= halfway <= high[back]
        soon = (bars.index[back] - bars.index[away - 1]).days <= _TICK_DAYS[far]
        if soon and abs(moves[back]) > size / 1.5 and not traded_back:
            ticks.append((away, back))
    return ticks


def traded_range(bars: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each day's lowest and highest known price. Those that contradict the close do not count."""
    open_, high, low, close = (bars[name].to_numpy() for name in ("open", "high", "low", "close"))
    contradicted = (close > high * 1.1) | (close < low / 1.1)
    lowest, highest = (pick(pick(open_, close), pick(high, low)) for pick in (np.fmin, np.fmax))
    return np.where(contradicted, close, lowest), np.where(contradicted, close, highest)


def describe_move(close: "pd.Series[float]", position: int) -> str:
    before, after = close.iloc[position - 1], close.iloc[position]
    return (
        f"the close goes from {before:.10g} on {close.index[position - 1]:%Y-%m-%d} "
        f"to {after:.10g} on {close.index[position]:%Y-%m-%d}"
    )


def describe_jump(close: "pd.Series[float]", position: int) -> str:
    return f"{describe_move(close, position)}, which looks like a wrong unit or decimal point"
