"""Tells which days' rows cover only a part of the session. Times are in ms since midnight."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..clock import moscow_now

Ticks = NDArray[np.int64]

DAY = 86_400_000
_MINUTE = 60_000
_HOUR = 60 * _MINUTE
_FIRST_TRADE = 6 * _HOUR + 50 * _MINUTE
_EARLIEST_CLOSE = 14 * _HOUR
_LAST_TRADE = 18 * _HOUR + 39 * _MINUTE
_CLOSE = 18 * _HOUR + 50 * _MINUTE


def find_partial_days(days: Ticks, ticks: Ticks, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For sorted intraday rows, of which those at `starts` begin the `days`."""
    begin = ticks[starts] - days * DAY
    end = ticks[np.append(starts[1:], len(ticks)) - 1] - days * DAY
    is_daily, is_weekend = end == 0, (days + 3) % 7 > 4
    # A bar may be stamped with its start, so the last hourly bar of a whole day says 18:00.
    steps = np.diff(ticks[-1000:])
    main_close = _LAST_TRADE - steps[steps > 0].min(initial=_HOUR)
    # Sessions have changed over the years, so a day is compared with its neighbours.
    ends = pd.Series(np.where(is_daily | is_weekend, np.nan, end))
    usual = ends.rolling(21, min_periods=3, center=True).quantile(0.25).to_numpy() - 30 * _MINUTE
    least = np.where(is_weekend | np.isnan(usual), np.fmin(usual, main_close), usual)
    partial = end < np.maximum(least, _EARLIEST_CLOSE)
    # An export of the last so many rows begins in the middle of a day.
    if len(days) > 2:
        partial[0] |= begin[0] > np.median(begin[1:11]) + 3 * _HOUR
    return np.asarray(partial & ~is_daily | _is_still_trading(days))


def find_live_rows(days: Ticks, ticks: Ticks) -> NDArray[np.bool_]:
    """For sorted daily rows. A live quote ends a file with a time unlike that of the other rows."""
    live, times = _is_still_trading(days), ticks[-2:] % DAY
    stands_out = len(times) == 1 or abs(times[1] - times[0]) > _HOUR
    live[-1] |= stands_out and _FIRST_TRADE <= times[-1] < _LAST_TRADE
    return live


def _is_still_trading(days: Ticks) -> NDArray[np.bool_]:
    return np.asarray(days * DAY + _CLOSE > np.datetime64(moscow_now(), "ms").astype(np.int64))
