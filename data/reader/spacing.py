"""Tells weekly and longer bars, which keep to the calendar, from a thin share's rare trades."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LEAST_STEPS = 16
"""A thin share all but never trades exactly once in each of so many weeks."""
_REGULAR = 0.9
"""The share of steps that go to the very next period. Holidays can take a whole week."""


@dataclass(frozen=True)
class LongBars:
    period: str
    rows: slice


def find_long_bars(days: NDArray[np.datetime64]) -> list[LongBars]:
    """The spans of sorted days that have one bar in each week, month, quarter or year."""
    weeks = (days.astype("datetime64[D]").astype(np.int64) + 3) // 7
    months = days.astype("datetime64[M]").astype(np.int64)
    periods = {"yearly": months // 12, "quarterly": months // 3, "monthly": months, "weekly": weeks}
    least, free = max(2, min(_LEAST_STEPS, len(days) - 1)), np.diff(weeks) > 0
    found = []
    for period, numbers in periods.items():
        steps = np.diff(numbers)
        edges = np.flatnonzero(np.diff(free & (steps > 0), prepend=False, append=False))
        runs = edges.reshape(-1, 2)
        for first, last in runs[runs[:, 1] - runs[:, 0] >= least].tolist():
            if np.mean(steps[first:last] == 1) >= _REGULAR:
                free[first:last] = False
                # The bars at its ends belong to the daily ones beside it.
                rows = slice(first + (first > 0), last + (last == len(steps)))
                found.append(LongBars(period, rows))
    return found
