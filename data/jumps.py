"""Finds closes that are wrong by a unit or a decimal point."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A tenfold error on a day when the market moves a third the other way still shows as 6.7.
JUMP_RATIO = 6.0
# Across a longer hole in the bars, or a longer stay at the new level, any move may be real.
_LONGEST_HOLE = np.timedelta64(92, "D")
_LONGEST_ROUND_TRIP = 250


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


def describe_jump(close: "pd.Series[float]", position: int) -> str:
    before, after = close.iloc[position - 1], close.iloc[position]
    return (
        f"the close goes from {before:.10g} on {close.index[position - 1]:%Y-%m-%d} "
        f"to {after:.10g} on {close.index[position]:%Y-%m-%d}, "
        "which looks like a slip of the unit or the decimal point"
    )
