"""Merges new bars into the stored ones, and refuses those that would corrupt the series."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .bars import COLUMNS, make_bars, mark_bars
from .breaks import LONGEST_CLOSURE, format_ratio
from .breaks.adjust import (
    Break,
    describe_break,
    describe_doubt,
    describe_tick,
    find_breaks,
    find_weekend_ticks,
)
from .breaks.jumps import describe_jump, describe_move
from .breaks.spacing import count_leading_weekly
from .breaks.split_rule import LEAST_JUMP, explains, size_of

MAX_BARS = 100_000
MAX_REVISIONS = 20
TOLERANCE = 1e-6
"""Relative, so that it absorbs float32 noise at any price."""

# The median difference of closes. Vendors of one instrument stay far below the first figure,
# and no correction of a few bars reaches the second.
_OTHER_INSTRUMENT = 0.05
_NO_CORRECTION = 0.5
_MOVE_AT_JOIN = 1.1
"""Where a file begins with a split, the market's move that day may be no larger."""
_CLOSE, _VOLUME = COLUMNS.index("close"), COLUMNS.index("volume")

MergeMode = Literal["merge", "replace", "append"]


@dataclass(frozen=True)
class Marks:
    """What is known of the new bars beyond their values."""

    unfinished: tuple[date, ...] = ()
    declared: Mapping[date, float] = field(default_factory=dict)
    """The user's splits, which may concern stored bars too. 1 denies a split."""
    listed: Mapping[date, float] = field(default_factory=dict)
    """The exchange's. They yield to the user's, and to prices that do not show them."""


@dataclass(frozen=True)
class Merge:
    """The merged, marked bars. None that was stored is ever left out."""

    bars: pd.DataFrame
    added: int
    revised: int
    unchanged: int
    first_change: date | None
    notes: tuple[str, ...] = ()


def merge_bars(
    stored: pd.DataFrame,
    new: pd.DataFrame,
    mode: MergeMode = "merge",
    marks: Marks | None = None,
    symbol: str = "SYMBOL",
) -> Merge:
    """The stored bars with the new ones.

    `merge` takes new dates, fills missing values and revises up to `MAX_REVISIONS` bars.
    `append` takes new dates only. `replace` revises any number of bars. In each, a provisional
    bar gives way to a new one.
    """
    stored, marks = mark_bars(make_bars([], {}) if stored.empty else stored), marks or Marks()
    notes: list[str] = []
    new = _leave_out_weekly(stored, _leave_out_unfinished(stored, new, marks, notes), notes)
    # Only the bars from the first new date on can change, and in a daily run they are few.
    start = int(stored.index.searchsorted(new.index[0])) if len(new) else len(stored)
    tail = _merge_values(stored.iloc[start:], new, mode, marks, notes)
    bars = pd.concat([stored.iloc[:start], tail])
    if len(bars) > MAX_BARS:
        raise InputError(
            f"These bars would make {len(bars):,} days in one series; the limit is {MAX_BARS:,}."
        )
    bars["split"] = _place_splits(bars, marks, notes)

    added = ~bars.index.isin(stored.index) if start < len(stored) else np.arange(len(bars)) >= start
    changed = added.copy()
    changed[~added] = _differ(bars[~added], stored)
    try:
        for found in find_breaks(bars, symbol):
            if changed[found.bar - 1 : found.bar + 1].any():
                _refuse_false_split(found, bars, stored, new, symbol)
                notes.append(describe_break(bars, found))
    except InputError as error:
        remove = f"`kohmap remove --symbol {shlex.quote(symbol)}`"
        anew = f" To store the file in place of the whole series, run {remove} first."
        raise InputError(f"{error}{anew * (mode == 'replace')} Nothing was stored.") from error

    notes += [
        f"before a run, settle this: {describe_tick(bars, away, back, symbol)}"
        for away, back in find_weekend_ticks(bars)
    ]
    notes += [
        f"the bar of {day:%Y-%m-%d} is provisional until a file has the whole day"
        for day in bars.index[bars["provisional"].to_numpy()][-3:]
    ]
    return Merge(
        bars=bars,
        added=int(added.sum()),
        revised=int((changed & ~added).sum()),
        unchanged=int((~changed[bars.index.searchsorted(new.index)]).sum()),
        first_change=bars.index[int(changed.argmax())].date() if changed.any() else None,
        notes=tuple(notes),
    )


def _leave_out_unfinished(
    stored: pd.DataFrame, new: pd.DataFrame, marks: Marks, notes: list[str]
) -> pd.DataFrame:
    """Those that would replace a finished day, or stand alone among finished ones."""
    if not marks.unfinished or stored.empty:
        return new
    finished = stored.index[~stored["provisional"].to_numpy()]
    unfinished = new.index[new.index.isin(pd.DatetimeIndex(marks.unfinished))]
    cut_off = (unfinished == new.index[-1]) & (unfinished < stored.index[-1])
    days = unfinished[unfinished.isin(finished) | cut_off]
    if len(days):
        notes.append(
            f"left out {len(days):,} unfinished day(s), from {days[0]:%Y-%m-%d}: the store has "
            "the whole day, or later ones"
        )
    return new.drop(days)


def _leave_out_weekly(stored: pd.DataFrame, new: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A history that is weekly at first starts with its daily bars."""
    count = count_leading_weekly(new)
    if not count or (len(stored) and stored.index[0] < new.index[count]):
        return new
    notes.append(
        f"left out the first {count:,} bars, to {new.index[count - 1]:%Y-%m-%d}: they are weekly "
        "or longer, not daily"
    )
    return new.iloc[count:]


def _merge_values(
    stored: pd.DataFrame, new: pd.DataFrame, mode: MergeMode, marks: Marks, notes: list[str]
) -> pd.DataFrame:
    dates = stored.index.union(new.index)
    old, offered = (bars.reindex(dates, columns=COLUMNS).to_numpy(float) for bars in (stored, new))
    is_offered = ~np.isnan(offered[:, _CLOSE])
    provisional = stored["provisional"].reindex(dates, fill_value=False).to_numpy()
    old = np.where((provisional & is_offered)[:, None], np.nan, old)
    was_stored = ~np.isnan(old[:, _CLOSE])
    shared = was_stored & is_offered
    # NaN where either side lacks the value, so only values that both sides have can conflict.
    distance = np.maximum(old / offered, offered / old) - 1
    conflicts = distance > TOLERANCE
    repriced = conflicts[:, :_VOLUME].any(axis=1)
    missing = np.isnan(old) & ~np.isnan(offered)

    take = missing & ~was_stored[:, None] if mode == "append" else missing | conflicts
    if mode == "append" and repriced.any():
        notes.append(f"{repriced.sum():,} bars differ from the stored ones, which were kept")
    if mode == "merge":
        _refuse_other_source(dates[repriced], distance[repriced], int(shared.sum()))
        if _volumes_are_unlike(distance[shared & ~repriced, _VOLUME]):
            take[shared, _VOLUME] = False
            notes.append("volumes are in other units or rounded otherwise: stored ones were kept")
    if mode == "replace" and shared.any():
        gap = np.median(distance[shared, _CLOSE])
        if gap > _OTHER_INSTRUMENT:
            notes.append(
                f"the new closes differ by {_format_distance(gap)} at the median; any stored bars "
                "outside the file were kept, and `kohmap remove` withdraws them"
            )

    merged = np.where(take, offered, old)
    split = stored["split"].reindex(dates).to_numpy()
    # What was said of a bar does not hold for quite another close.
    split = np.where(take[:, _CLOSE] & (distance[:, _CLOSE] > _NO_CORRECTION), np.nan, split)
    provisional = provisional & ~is_offered
    if len(new) and new.index[-1] == dates[-1] and dates[-1].date() in marks.unfinished:
        provisional[-1] = True
    bars = make_bars(dates, dict(zip(COLUMNS, merged.T, strict=True)))
    return bars.assign(split=split, provisional=provisional)


def _place_splits(bars: pd.DataFrame, marks: Marks, notes: list[str]) -> NDArray[np.float64]:
    """Each belongs to the first bar on or after its date."""
    splits, close = bars["split"].to_numpy(copy=True), bars["close"]
    for is_users, given in ((False, marks.listed), (True, marks.declared)):
        for day, ratio in given.items():
            bar = int(bars.index.searchsorted(pd.Timestamp(day)))
            if not 0 < bar < len(bars) or (bars.index[bar].date() - day).days > LONGEST_CLOSURE:
                notes += [f"the split of {day} was not used: no bars lie around it"] * is_users
            elif explains(ratio, close.iloc[bar - 1] / close.iloc[bar]):
                splits[bar] = ratio if is_users or np.isnan(splits[bar]) else splits[bar]
            elif is_users:
                raise InputError(
                    f"A split of {format_ratio(ratio)} on {day} does not fit the prices: "
                    f"{describe_move(close, bar)}. Give the first day of the new shares, and new "
                    "shares to old, such as 10:1, or 1:10 for a reverse split. Prices that the "
                    "vendor has adjusted need no split."
                )
    return splits


def _differ(bars: pd.DataFrame, others: pd.DataFrame) -> NDArray[np.bool_]:
    differ = np.zeros(len(bars), dtype=bool)
    for name in bars:
        ours, theirs = bars[name].to_numpy(float), others[name].to_numpy(float)
        differ |= (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return differ


def _refuse_false_split(
    found: Break, bars: pd.DataFrame, stored: pd.DataFrame, new: pd.DataFrame, symbol: str
) -> None:
    """A jump that the file does not show may be no more than a file in other units."""
    pair = bars.iloc[found.bar - 1 : found.bar + 1]
    if found.is_hole or pair["split"].iloc[1] > 0:
        return
    before = stored["close"].reindex(pair.index)
    if (np.abs(np.log(pair["close"] / before)) >= np.log(LEAST_JUMP)).any():
        raise InputError(
            f"With the new bars, {describe_jump(bars['close'], found.bar)}. Correct the file. If "
            "its vendor has adjusted it for a split, give the whole history, or choose --append. "
            f"If this is the split, add --split {pair.index[1]:%Y-%m-%d}="
            f"{format_ratio(found.ratio)}."
        )
    jumps = pair["close"].iloc[0] / pair[["open", "close"]].iloc[1].dropna()
    shown = pair.index.isin(new.index).all() or before.notna().all()
    if not shown and min(size_of(jump / found.ratio) for jump in jumps) > _MOVE_AT_JOIN:
        raise InputError(describe_doubt(bars, found, symbol))


def _refuse_other_source(dates: pd.Index, distance: NDArray[np.float64], shared: int) -> None:
    """Takes the dates whose prices would be revised, and how far each value would move."""
    far_off = len(dates) >= 3 and np.median(distance[:, _CLOSE]) > _NO_CORRECTION
    if len(dates) <= MAX_REVISIONS and not far_off:
        return
    closes_differ = distance[:, _CLOSE] > TOLERANCE
    if closes_differ.any():
        what, sizes, days = "closes", distance[closes_differ, _CLOSE], dates[closes_differ]
    else:
        what, sizes, days = "opens, highs or lows", np.nanmax(distance[:, :_CLOSE], axis=1), dates
    worst = days[int(sizes.argmax())]
    raise InputError(
        f"The new bars would revise {len(dates):,} of the {shared:,} stored bars that they "
        f"overlap: {len(sizes):,} {what} differ, by {_format_distance(np.median(sizes))} at the "
        f"median and up to {_format_distance(sizes.max())} (on {worst:%Y-%m-%d}). They seem to "
        "come from another vendor or instrument, or to be adjusted for a split or dividends, so "
        "nothing was stored. Choose --append to take only the new dates, --replace to prefer the "
        "new prices (the old bars stay readable), or another --symbol."
    )


def _format_distance(distance: float) -> str:
    return f"{100 * distance:.3g}%" if distance < 1 else f"a factor of {1 + distance:,.4g}"


def _volumes_are_unlike(distance: NDArray[np.float64]) -> bool:
    """Whether volumes differ too often, on bars whose prices agree, to be corrections."""
    differing, compared = (distance > TOLERANCE).sum(), (~np.isnan(distance)).sum()
    wholesale = differing > max(1, compared / 2) or (distance > 5).sum() > compared / 2
    return bool(differing > MAX_REVISIONS or wholesale)
