"""Makes daily bars of one instrument's rows, and refuses rows that cannot be such bars."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from ..bars import make_bars
from ..clock import moscow_now
from ..merge import MAX_BARS, TOLERANCE
from .reading import Remarks
from .rows import Mask, Rows
from .spacing import find_long_bars
from .stamps import is_among
from .unfinished import DAY, find_live_rows, find_partial_days

_LARGEST_TRADE_STEP = 0.02
_OUT_OF_PROPORTION = 6
"""The factor from the close at which a column holds something other than prices."""


def make_daily_bars(parts: list[Rows], remarks: Remarks) -> tuple[pd.DataFrame, tuple[date, ...]]:
    """The bars and the unfinished days, from the rows of each table, none of them empty."""
    parts = [_sort(part) for part in parts]
    intraday, daily = [], []
    for part in parts:
        if _is_intraday(part):
            intraday.append(part)
        else:
            daily.append(_date_daily_rows(_drop_long_bars(part, remarks), remarks))
    if intraday:
        daily.append(_merge_intraday(_join(intraday), remarks))
    finished = np.concatenate([part.stamps[~partial] for part, partial in daily])
    parts, unfinished = [], set[date]()
    for part, partial in daily:
        outdated = partial & is_among(part.stamps, finished) if partial.any() else partial
        unfinished |= {*part.stamps[partial & ~outdated].astype("datetime64[D]").tolist()}
        remarks.drop_where("another file has the whole day", outdated, part.place)
        parts.append(part.take(~outdated))
    rows = _drop_repeats(_join([part for part in parts if len(part)]), remarks)
    if len(rows) > MAX_BARS:
        raise InputError(
            f"{rows.place(MAX_BARS)}: there are {len(rows):,} daily bars, over the limit of "
            f"{MAX_BARS:,} a symbol. Give a shorter span."
        )
    _refuse_stray_dates(rows)
    _refuse_other_columns(rows)
    swapped = np.less(rows.values.get("high", np.nan), rows.values.get("low", np.nan))
    if swapped.mean() > 0.5:
        raise InputError(
            f"{rows.place(int(swapped.argmax()))}: the high is below the low, as in most rows, so "
            "the columns are not what the header says. Name them with --columns."
        )
    return make_bars(rows.stamps, rows.values), tuple(sorted(unfinished))


def _ticks(rows: Rows) -> NDArray[np.int64]:
    return rows.stamps.view(np.int64)


def _starts(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))


def _sort(rows: Rows) -> Rows:
    ticks = _ticks(rows)
    if (ticks[1:] >= ticks[:-1]).all():
        return rows
    # In a file that runs backwards, so do the trades within one second.
    if (ticks[1:] <= ticks[:-1]).all():
        return rows.take(slice(None, None, -1))
    return rows.take(np.argsort(ticks, kind="stable"))


def _join(parts: list[Rows]) -> Rows:
    """All rows in order. Among rows of one stamp, the table that reaches furthest comes last."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: part.stamps[-1])
    offsets = np.cumsum([0] + [len(part.tables) for part in parts])
    joined = Rows(
        np.concatenate([part.stamps for part in parts]),
        {
            name: np.concatenate([p.values.get(name, np.full(len(p), np.nan)) for p in parts])
            for name in {name for part in parts for name in part.values}
        },
        np.concatenate([part.lines for part in parts]),
        np.concatenate([part.origins + offsets[i] for i, part in enumerate(parts)]),
        tuple(table for part in parts for table in part.tables),
    )
    return joined.take(np.argsort(_ticks(joined), kind="stable"))


def _is_intraday(rows: Rows) -> bool:
    """Whether days have several times. One live row at the end of daily bars does not count."""
    # The first rows nearly always settle it, which spares a pass over millions.
    for ticks in (_ticks(rows)[:1000], _ticks(rows)):
        days = len(_starts(ticks // DAY))
        extra = np.count_nonzero(ticks[1:] != ticks[:-1]) + 1 - days
        if extra > 1:
            return True
    return bool(extra >= days / 2)


def _date_daily_rows(rows: Rows, remarks: Remarks) -> tuple[Rows, Mask]:
    """A row for each day, and which of them are unfinished."""
    ticks = _ticks(rows)
    days = ticks // DAY
    weekdays = np.bincount((days + 3) % 7, minlength=7)
    # Moscow's midnight, written in UTC without saying so, makes weeks run from Sunday to Thursday.
    if (ticks % DAY >= DAY * 20 // 24).all() and weekdays[6] > 2 * weekdays[4]:
        remarks.note("evening stamps from Sunday to Thursday were taken as UTC")
        days = days + 1
    dated = replace(rows, stamps=(days * DAY).view(rows.stamps.dtype))
    outdated = np.append((days[1:] == days[:-1]) & (ticks[1:] != ticks[:-1]), False)
    remarks.drop_where("a later row has the same date", outdated, rows.place)
    return dated.take(~outdated), find_live_rows(days, ticks)[~outdated]


def _are_trades(rows: Rows) -> bool:
    """Whether rows share stamps as trades do, not as repeated bars or mixed instruments do."""
    values, ticks = rows.values, _ticks(rows)
    if "high" in values and "low" in values and (values["high"] > values["low"]).any():
        return False
    shared = (ticks[1:] == ticks[:-1]) & (rows.origins[1:] == rows.origins[:-1])
    steps = np.abs(values["close"][1:][shared] / values["close"][:-1][shared] - 1)
    if len(steps) == 0 or np.median(steps) > _LARGEST_TRADE_STEP:
        return False
    return bool(steps.any() or (ticks % 60_000).any())


def _find_trading_days(ticks: NDArray[np.int64]) -> NDArray[np.int64]:
    """A bar stamped 00:00 ends at midnight, so it closes the day before."""
    days = (ticks - 1) // DAY
    starts = _starts(days)
    alone = starts[ticks[starts] % DAY == 0]
    # With no other time on either side, it is a daily bar in a file that has both kinds.
    following = np.minimum(alone + 1, len(days) - 1)
    daily = alone[(days[following] != days[alone] + 1) | (ticks[following] % DAY == 0)]
    if len(daily) > 1:
        midnights = np.flatnonzero(ticks % DAY == 0)
        days[midnights if len(daily) > len(midnights) / 2 else daily] += 1
    return days


def _merge_intraday(rows: Rows, remarks: Remarks) -> tuple[Rows, Mask]:
    """A row for each day, and which of them are unfinished."""
    if _are_trades(rows):
        # Trades share stamps, so only those that another file repeats are dropped.
        if len(rows.tables) > 1:
            last = np.searchsorted(rows.stamps, rows.stamps, side="right") - 1
            repeated = rows.origins != rows.origins[last]
            remarks.drop_where("repeated", repeated, rows.place)
            rows = rows.take(~repeated)
        prices = dict.fromkeys(("open", "high", "low"), rows.values["close"])
        rows = replace(rows, values=rows.values | prices)
    else:
        rows = _drop_repeats(rows, remarks)

    days = _find_trading_days(_ticks(rows))
    starts = _starts(days)
    ends = np.append(starts[1:], len(rows)) - 1
    merged = {"close": rows.values["close"][ends]}
    for name, column in rows.values.items():
        if name == "open":
            merged[name] = column[starts]
        elif name == "volume":
            total = np.add.reduceat(np.fmax(column, 0), starts)
            merged[name] = np.where(total > 0, total, np.nan)
        elif name != "close":
            merged[name] = (np.fmax if name == "high" else np.fmin).reduceat(column, starts)
    count = f"{len(starts):,} day{'s' * (len(starts) > 1)}"
    remarks.note(f"{len(rows):,} intraday rows merged into {count}")
    stamps = (days[starts] * DAY).view(rows.stamps.dtype)
    partial = find_partial_days(days[starts], _ticks(rows), starts)
    return Rows(stamps, merged, rows.lines[ends], rows.origins[ends], rows.tables), partial


def _drop_repeats(rows: Rows, remarks: Remarks) -> Rows:
    """One row for each stamp. Repeats must agree, unless one is the unfinished end of a file."""
    ticks, close = _ticks(rows), rows.values["close"]
    repeats = np.flatnonzero(ticks[1:] == ticks[:-1])
    if len(repeats) == 0:
        return rows
    kept = np.searchsorted(ticks, ticks[repeats], side="right") - 1
    agree = np.abs(close[repeats] / close[kept] - 1) <= TOLERANCE
    ends = np.full(len(rows.tables), np.iinfo(np.int64).min)
    np.maximum.at(ends, rows.origins, ticks)
    own_end, other_end = ends[rows.origins[repeats]], ends[rows.origins[kept]]
    unfinished = (ticks[repeats] == own_end) & (other_end > own_end)
    unfinished &= np.abs(close[repeats] / close[kept] - 1) < 0.2
    if (conflicts := ~agree & ~unfinished).any():
        one, other = repeats[conflicts][0], kept[conflicts][0]
        when = str(rows.stamps[one])[:19].removesuffix("T00:00:00").replace("T", " ")
        raise InputError(
            f"{rows.place(other)}: the close of {when} is {close[other]:.10g}, which conflicts "
            f"with {close[one]:.10g} in {rows.place(one)}. Remove the wrong row; if these are "
            "different instruments, give each its own file, or name the ticker column with "
            "--columns."
        )
    values = {name: column.copy() for name, column in rows.values.items()}
    for column in values.values():
        fills = agree & np.isnan(column[kept]) & ~np.isnan(column[repeats])
        column[kept[fills]] = column[repeats[fills]]
    remarks.drop("repeated", len(repeats), rows.place(repeats[0]))
    return replace(rows, values=values).take(np.delete(np.arange(len(rows)), repeats))


def _drop_long_bars(rows: Rows, remarks: Remarks) -> Rows:
    """Without any weekly or longer bars among the daily ones. Refuses a table of nothing else."""
    if rows.by_board:
        return rows
    days, of_row = np.unique(rows.stamps.astype("datetime64[D]"), return_inverse=True)
    is_long = np.zeros(len(days), dtype=bool)
    for span in find_long_bars(days):
        is_long[span.rows] = True
        # A vendor may end such a table with the latest day.
        if is_long[:-2].all() and is_long.sum() > 1:
            raise InputError(
                f"{rows.place(1)}: these are {span.period} bars ({days[0]}, {days[1]} and so on), "
                "and the map needs a bar for each trading day. Export daily or intraday bars; if "
                "the dates were misread, give --date-format."
            )
    remarks.drop_where("weekly or longer bars, not daily", is_long[of_row], rows.place)
    return rows.take(~is_long[of_row])


def _refuse_stray_dates(rows: Rows) -> None:
    """A mistyped year would otherwise become the series' first or, for good, its latest day."""
    days = rows.stamps.astype("datetime64[D]")
    today = np.datetime64(moscow_now().date())
    for row in np.flatnonzero(days > today).tolist():
        raise InputError(
            f"{rows.place(row)}: the date {days[row]} is in the future (it is {today} in Moscow). "
            "Correct or remove that row; if the dates were misread, give --date-format."
        )
    early = (days[:-1] < np.datetime64("1990")) & (np.diff(days).astype(int) > 3650)
    for row in np.flatnonzero(early).tolist():
        raise InputError(
            f"{rows.place(row)}: the date {days[row]} lies far from the others, in the past. "
            "Correct it, or give --date-format."
        )


def _refuse_other_columns(rows: Rows) -> None:
    close = rows.values["close"]
    for name in sorted(rows.values.keys() & {"open", "high", "low"}):
        values = rows.values[name]
        outlying = np.maximum(values / close, close / values) >= _OUT_OF_PROPORTION
        if outlying.sum() > max(2, len(rows) / 2):
            row = int(outlying.argmax())
            raise InputError(
                f"{rows.place(row)}: the {name} {values[row]:.10g} is out of all proportion to the "
                f"close {close[row]:.10g}, as in most rows. Name the columns with --columns."
            )
