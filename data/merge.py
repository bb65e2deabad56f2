"""Merges new bars into the stored ones, and refuses those that would corrupt the series."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .bars import COLUMNS, make_bars
from .jumps import describe_jump, find_jumps, find_round_trips

MAX_BARS = 100_000
MAX_REVISIONS = 20
TOLERANCE = 1e-6
"""Relative, so that it absorbs float32 noise at any price."""

# The median difference of closes. Vendors of one instrument stay far below the first figure,
# and no correction of a few bars reaches the second.
_OTHER_INSTRUMENT = 0.05
_NO_CORRECTION = 0.5
_CLOSE, _VOLUME = COLUMNS.index("close"), COLUMNS.index("volume")

MergeMode = Literal["merge", "replace", "append"]


@dataclass(frozen=True)
class Merge:
    """The merged bars. `added`, `revised` and `unchanged` add up to the number of new bars."""

    bars: pd.DataFrame
    added: int
    revised: int
    unchanged: int
    first_change: date | None
    removed: int = 0
    """Stored bars left out, which happens only when another instrument replaces them."""
    notes: tuple[str, ...] = ()


def merge_bars(stored: pd.DataFrame, new: pd.DataFrame, mode: MergeMode = "merge") -> Merge:
    """The stored bars with the new ones.

    `merge` takes new dates, fills missing values and revises up to `MAX_REVISIONS` bars.
    `append` takes new dates only. `replace` revises any number of bars; where the new bars are
    plainly another instrument's, it keeps nothing of the stored ones.
    """
    stored = make_bars([], {}) if stored.empty else stored
    dates = stored.index.union(new.index)
    if len(dates) > MAX_BARS:
        raise InputError(
            f"These bars would make {len(dates):,} days in one series; the limit is {MAX_BARS:,}."
        )
    old, offered = (bars.reindex(dates, columns=COLUMNS).to_numpy(float) for bars in (stored, new))
    was_stored, is_offered = ~np.isnan(old[:, _CLOSE]), ~np.isnan(offered[:, _CLOSE])
    shared = was_stored & is_offered
    # NaN where either side lacks the value, so only values that both sides have can conflict.
    distance = np.maximum(old / offered, offered / old) - 1
    conflicts = distance > TOLERANCE
    repriced = conflicts[:, :_VOLUME].any(axis=1)
    missing = np.isnan(old) & ~np.isnan(offered)

    notes = []
    if mode == "append":
        take = missing & ~was_stored[:, None]
        if repriced.any():
            notes.append(f"{repriced.sum():,} bars differ from the stored ones, which were kept")
    else:
        take = missing | conflicts
    if mode == "merge":
        _refuse_other_source(dates[repriced], distance[repriced], int(shared.sum()))
        if _volumes_are_unlike(distance[shared & ~repriced, _VOLUME]):
            take[shared, _VOLUME] = False
            notes.append("volumes are in other units or rounded otherwise: stored ones were kept")

    merged = np.where(take, offered, old)
    close = pd.Series(merged[:, _CLOSE], dates)
    joins = _jumps_at_joins(close, new["close"], take[:, _CLOSE])
    if mode == "replace" and (
        joins or (shared.any() and np.median(distance[shared, _CLOSE]) > _OTHER_INSTRUMENT)
    ):
        take = missing | conflicts | (np.isnan(offered) & ~np.isnan(old))
        merged = np.where(take, offered, old)
        close, joins = new["close"], []
        notes.append("the new bars are another instrument's, so none of the stored ones was kept")
    _refuse_jumps(close, dates[take[:, _CLOSE]], joins, check_ends=mode != "replace")

    changed, kept = take.any(axis=1), ~np.isnan(merged[:, _CLOSE])
    return Merge(
        bars=make_bars(dates[kept], dict(zip(COLUMNS, merged[kept].T, strict=True))),
        added=int((~was_stored).sum()),
        revised=int((shared & changed).sum()),
        unchanged=int((shared & ~changed).sum()),
        first_change=dates[changed][0].date() if changed.any() else None,
        removed=int((~kept).sum()),
        notes=tuple(notes),
    )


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
        f"overlap: {len(sizes):,} {what} differ, by {100 * np.median(sizes):.3g}% at the median "
        f"and up to {100 * sizes.max():.3g}% (on {worst:%Y-%m-%d}). They seem to "
        "come from another vendor or instrument, so nothing was stored. Choose --append to take "
        "only the new dates, --replace to prefer the new prices (the old bars stay readable), or "
        "another --symbol."
    )


def _volumes_are_unlike(distance: NDArray[np.float64]) -> bool:
    """Whether volumes differ too often, on bars whose prices agree, to be corrections."""
    differing, compared = (distance > TOLERANCE).sum(), (~np.isnan(distance)).sum()
    wholesale = differing > max(1, compared / 2) or (distance > 5).sum() > compared / 2
    return bool(differing > MAX_REVISIONS or wholesale)


def _jumps_at_joins(
    close: "pd.Series[float]", offered: "pd.Series[float]", taken: NDArray[np.bool_]
) -> list[int]:
    """Jumps between a new and a stored close. One that the new bars show too is a split."""
    shown = offered.index[find_jumps(offered)]
    return [
        i for i in find_jumps(close) if taken[i - 1] != taken[i] and close.index[i] not in shown
    ]


def _refuse_jumps(
    close: "pd.Series[float]", taken: pd.Index, joins: list[int], check_ends: bool
) -> None:
    def is_new(first: int, last: int) -> bool:
        return bool(close.index[first : last + 1].isin(taken).any())

    trips = [away for away, back in find_round_trips(close) if is_new(away - 1, back)]
    if trips or joins:
        raise InputError(
            f"With the new bars, {describe_jump(close, (trips or joins)[0])}. Nothing was stored. "
            "Correct the file, or give another --symbol if this is another instrument."
        )
    # The first and the last bar have no neighbour that could show the way back.
    ends = [i for i in find_jumps(close) if i in (1, len(close) - 1) and is_new(i - 1, i)]
    if ends and check_ends:
        raise InputError(
            f"At the end of the series {describe_jump(close, ends[0])}. Nothing was stored. "
            "Correct the file. A real split is accepted once a second bar confirms it, or with "
            "--replace."
        )
