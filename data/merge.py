"""Merges new bars into the stored ones, and refuses those that would corrupt the series."""

import shlex
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .bars import COLUMNS, BarArrays
from .breaks.adjust import describe_break, find_breaks
from .breaks.declared import Splits, place_splits
from .breaks.ex_days import describe_dividends
from .breaks.jumps import LEAST_JUMP, Jump, describe_move, sizes, traded_bars
from .instruments import NO_REFERENCE, ReferenceData

MAX_BARS = 100_000
MAX_REVISIONS = 20
TOLERANCE = 1e-6
"""Relative, so that it absorbs float32 noise at any price."""

# The median difference of closes. Vendors of one instrument stay far below the first figure,
# and no correction of a few bars reaches the second.
_OTHER_INSTRUMENT = 0.05
_NO_CORRECTION = 0.5
_MOST_BREAKS = 3
"""The latest are described, and the others counted."""
_CLOSE, _VOLUME = COLUMNS.index("close"), COLUMNS.index("volume")

MergeMode = Literal["merge", "replace", "append"]


@dataclass(frozen=True)
class Marks:
    """What is known of the new bars beyond their values."""

    unfinished: tuple[date, ...] = ()
    declared: Splits = field(default_factory=dict)
    """The user's splits, which may concern stored bars too."""
    listed: Splits = field(default_factory=dict)
    """The exchange's."""
    reference: ReferenceData = NO_REFERENCE
    is_new_list: bool = False
    """Whether all its dividends are to be accounted for, and not only those of the new bars."""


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
    old, marks, notes = BarArrays.of(stored), marks or Marks(), list[str]()
    offered = _leave_out_unfinished(old, BarArrays.of(new), marks, notes)
    bars = _merge_values(old, offered, mode, marks, notes)
    if len(bars) > MAX_BARS:
        raise InputError(
            f"These bars would make {len(bars):,} days in one series; the limit is {MAX_BARS:,}."
        )
    bars = place_splits(bars, marks.declared, marks.listed, notes)

    kept, changed = _rows_of(old, bars.dates), np.ones(len(bars), bool)
    changed[kept] = _differ(bars[kept], old)
    try:
        notes += _check_breaks(bars, changed, old, symbol, marks)
    except InputError as error:
        remove = f"`kohmap remove --symbol {shlex.quote(symbol)}`"
        anew = f" To store the file in place of the whole series, run {remove} first."
        raise InputError(f"{error}{anew * (mode == 'replace')} Nothing was stored.") from error

    notes += [
        f"the bar of {day} is provisional until a file has the whole day"
        for day in bars.dates[bars.provisional][-3:]
    ]
    return Merge(
        bars=bars.to_frame(),
        added=len(bars) - len(old),
        revised=int(changed[kept].sum()),
        unchanged=int((~changed[_rows_of(offered, bars.dates)]).sum()),
        first_change=bars.day(int(changed.argmax())) if changed.any() else None,
        notes=tuple(notes),
    )


def _rows_of(some: BarArrays, dates: NDArray[np.datetime64]) -> NDArray[np.intp]:
    """Where some bars lie among dates that include theirs."""
    return dates.view(np.int64).searchsorted(some.dates.view(np.int64))


def _leave_out_unfinished(
    stored: BarArrays, new: BarArrays, marks: Marks, notes: list[str]
) -> BarArrays:
    """Those that would replace a finished day, or stand alone among finished ones."""
    if not (marks.unfinished and stored and new):
        return new
    is_finished = np.isin(new.dates, stored.dates[~stored.provisional])
    is_finished[-1] |= new.dates[-1] < stored.dates[-1]
    left_out = is_finished & np.isin(new.dates, np.array(marks.unfinished, "datetime64[D]"))
    if left_out.any():
        notes.append(
            f"left out {left_out.sum():,} unfinished day(s), from {new.dates[left_out][0]}: the "
            "store has the whole day, or later ones"
        )
    return new[~left_out]


def _spread(bars: BarArrays, dates: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """A row for each date, with the `COLUMNS` and both marks. NaN where there is no bar."""
    table, rows = np.full((len(dates), len(COLUMNS) + 2), np.nan, order="F"), _rows_of(bars, dates)
    for column, values in zip(table.T, [*vars(bars).values()][1:], strict=True):
        column[rows] = values
    return table


def _merge_values(
    stored: BarArrays, new: BarArrays, mode: MergeMode, marks: Marks, notes: list[str]
) -> BarArrays:
    both = np.sort(np.concatenate([stored.dates, new.dates]).view(np.int64), kind="stable")
    dates = both[np.diff(both, prepend=both[:1] - 1) > 0].view("datetime64[D]")
    table, offered = _spread(stored, dates), _spread(new, dates)[:, :-2]
    old, split, provisional = table[:, :-2], table[:, -2], table[:, -1] == 1
    is_offered = ~np.isnan(offered[:, _CLOSE])
    old[provisional & is_offered] = np.nan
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
        if _volumes_are_unlike(distance[:, _VOLUME][shared & ~repriced]):
            take[shared, _VOLUME] = False
            notes.append("volumes are in other units or rounded otherwise: stored ones were kept")
    if mode == "replace" and shared.any():
        gap = np.median(distance[shared, _CLOSE])
        if gap > _OTHER_INSTRUMENT:
            notes.append(
                f"the new closes differ by {_format_distance(gap)} at the median; any stored bars "
                "outside the file were kept, and `kohmap remove` withdraws them"
            )

    # An open, a high and a low belong to their close, and would contradict another one.
    reclosed = take[:, _CLOSE] & was_stored
    take[reclosed, :_CLOSE] = True
    merged = np.where(take, offered, old)
    if cleared := int((np.isnan(merged) & ~np.isnan(old)).any(axis=1).sum()):
        notes.append(f"{cleared:,} bar(s) got a new close, so their old open, high and low went")
    # What was said of a bar does not hold for quite another close.
    split = np.where(take[:, _CLOSE] & (distance[:, _CLOSE] > _NO_CORRECTION), np.nan, split)
    provisional = provisional & ~is_offered
    if is_offered[-1:].any() and dates.item(-1) in marks.unfinished:
        provisional[-1] = True
    opened, high, low, close, volume = merged.T
    return BarArrays(dates, opened, high, low, close, volume, split, provisional)


def _differ(bars: BarArrays, others: BarArrays) -> NDArray[np.bool_]:
    differ = np.zeros(len(bars), dtype=bool)
    for ours, theirs in zip(vars(bars).values(), vars(others).values(), strict=True):
        differ |= (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return differ


def _check_breaks(
    bars: BarArrays, changed: NDArray[np.bool_], stored: BarArrays, symbol: str, marks: Marks
) -> list[str]:
    """Refuses what only the user can settle, and says what the model makes of the changed bars."""
    traded = traded_bars(bars)
    new = changed[_rows_of(traded, bars.dates)]
    jumps, placed = find_breaks(traded, symbol, marks.reference, new)
    jumps = [j for j in jumps if j.kind != "dividend" and new[j.bar - 1 : j.bar + 1].any()]
    for jump in jumps:
        _refuse_other_units(traded, jump, stored)
    notes = [describe_break(traded, jump) for jump in jumps if jump.kind]
    if (earlier := len(notes) - _MOST_BREAKS) > 0:
        notes = [*notes[earlier:], f"there are {earlier:,} earlier jump(s) or hole(s) too"]
    notes += describe_dividends([p for p in placed if marks.is_new_list or (p.bar and new[p.bar])])
    if idle := int(changed.sum() - new.sum()):
        notes.append(
            f"{idle:,} bar(s) repeat the close before with no volume or range: the model skips them"
        )
    return notes


def _refuse_other_units(bars: BarArrays, jump: Jump, stored: BarArrays) -> None:
    """A jump that a revision makes is where the file's units end, and the store's begin."""
    pair = bars[jump.bar - 1 : jump.bar + 1]
    _, ours, theirs = np.intersect1d(pair.dates, stored.dates, return_indices=True)
    revisions = sizes(pair.close[ours] / stored.close[theirs])
    if jump.kind != "hole" and np.isnan(pair.split[1]) and (revisions >= LEAST_JUMP).any():
        raise InputError(
            f"With the new bars, {describe_move(bars, jump.bar)}, which looks like a wrong unit or "
            "decimal point. Correct the file. If its vendor has adjusted it for a split, give the "
            "whole history, or choose --append. If this is the split, add --split "
            f"{pair.day(1)}=NEW:OLD."
        )


def _refuse_other_source(
    dates: NDArray[np.datetime64], distance: NDArray[np.float64], shared: int
) -> None:
    """Takes the dates whose prices would be revised, and how far each value would move."""
    far_off = len(dates) >= 3 and np.median(distance[:, _CLOSE]) > _NO_CORRECTION
    if len(dates) <= MAX_REVISIONS and not far_off:
        return
    closes_differ = distance[:, _CLOSE] > TOLERANCE
    if closes_differ.any():
        what, gaps, days = "closes", distance[closes_differ, _CLOSE], dates[closes_differ]
    else:
        what, gaps, days = "opens, highs or lows", np.nanmax(distance[:, :_CLOSE], axis=1), dates
    worst = days[int(gaps.argmax())]
    raise InputError(
        f"The new bars would revise {len(dates):,} of the {shared:,} stored bars that they "
        f"overlap: {len(gaps):,} {what} differ, by {_format_distance(np.median(gaps))} at the "
        f"median and up to {_format_distance(gaps.max())} (on {worst}). They seem to "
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
