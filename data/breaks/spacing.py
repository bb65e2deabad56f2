"""Finds the parts of a series whose bars are not a trading day apart."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Two trading days are this far apart only across a holiday, and holidays never come eight in a row.
_SPARSE_DAYS = 4
_SPARSE_GAPS = 8
_MONTH = 28


def days_between(bars: pd.DataFrame) -> NDArray[np.int64]:
    """Calendar days from each bar to the next."""
    return np.diff(bars.index.to_numpy().astype("datetime64[D]")).astype(np.int64)


def find_weekly_spans(bars: pd.DataFrame) -> list[slice]:
    """The spans of weekly or longer bars. Thin trading, which keeps to no calendar, is not one."""
    gaps = days_between(bars)
    edges = np.flatnonzero(np.diff(gaps >= _SPARSE_DAYS, prepend=False, append=False))
    runs = edges.reshape(-1, 2)
    return [
        slice(first, last + 1)
        for first, last in runs[runs[:, 1] - runs[:, 0] >= _SPARSE_GAPS].tolist()
        if np.mean((gaps[first:last] % 7 == 0) | (gaps[first:last] >= _MONTH)) >= 0.6
    ]


def count_leading_weekly(bars: pd.DataFrame) -> int:
    """How many bars come before the daily ones, in a history that is weekly at first."""
    gaps, count = days_between(bars), 0
    for span in find_weekly_spans(bars):
        # A short week may break the weekly part into several spans.
        if (gaps[count : span.start] < _SPARSE_DAYS).sum() >= _SPARSE_GAPS:
            break
        count = span.stop - 1
    return count
