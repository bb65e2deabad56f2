"""Breadth: how the members of a group are spread over the nine zones, day by day."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError, NoSnapshotError
from kohmap.model.zones import ZONES
from kohmap.record import ChainRecord, Floats, Ints, Selection
from kohmap.record.columns import Columns

from .language import _
from .notices import outdated_notices
from .summary import why_left_out

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ZoneHistory:
    """The days on which one symbol had a zone, in order."""

    dates: NDArray[np.datetime64]
    zones: Ints
    lasts_for: int = 0
    """For how many calendar days a zone stands when no snapshot follows it."""

    @classmethod
    def of(cls, days: Columns, lasts_for: int = 0) -> Self:
        dates, zones = days["date"], days.numbers("zone", ZONES)
        return cls(dates[zones >= 0], zones[zones >= 0], lasts_for)


@dataclass(frozen=True)
class Breadth:
    dates: NDArray[np.datetime64]
    """Those on which any member has a zone."""
    counts: Ints
    """Of the members, with a column for each of `ZONES`."""
    notices: Sequence[str] = ()

    @classmethod
    def count(cls, histories: Sequence[ZoneHistory]) -> Self:
        every = np.concatenate([one.dates for one in histories])
        dates = every.min() + np.flatnonzero(np.bincount((every - every.min()).astype(int)))
        counts = np.zeros((len(dates), len(ZONES)), np.int64)
        for one in histories:
            latest = one.dates.searchsorted(dates, "right") - 1
            stands = (latest >= 0) & ((dates - one.dates[latest]).astype(int) <= one.lasts_for)
            counts[stands, one.zones[latest[stands]]] += 1
        return cls(dates, counts)

    @classmethod
    def standing(cls, chains: Sequence[ChainRecord], start: np.datetime64) -> Self:
        """As the pages count: a member that did not trade keeps its zone until that is stale."""
        histories = []
        for chain in chains:
            # No more snapshots than days lie after the start, so older ones are left unread.
            span = chain.by_day.row(-1, ["date"])["date"] - start.item()
            days = chain.by_day.part(-max(0, span.days) - 2)
            histories.append(ZoneHistory.of(days, chain.stale_after_days))
        every = cls.count(histories)
        return cls(every.dates[every.dates >= start], every.counts[every.dates >= start])

    @property
    def members(self) -> Ints:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def shares(self) -> Floats:
        return self.counts / self.members[:, None]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        dates = pd.DatetimeIndex(self.dates.astype("datetime64[ms]"), name="date")
        frame = pd.DataFrame(self.shares, dates, [*ZONES])
        frame.insert(0, "members", self.members)
        return frame

    def to_csv(self) -> str:
        """What the frame gives, in less time than it takes to import pandas."""
        days = zip(self.dates.tolist(), self.members.tolist(), self.shares.tolist(), strict=True)
        rows = [("date", "members", *ZONES), *((day, n, *shares) for day, n, shares in days)]
        return "".join(",".join(map(str, row)) + "\n" for row in rows)


def read_breadth(selection: Selection, as_of: date | None, as_published: bool) -> Breadth:
    """A count of the long table's rows: a member without a snapshot on a day is not in it."""

    def read(chain: ChainRecord) -> tuple[str, ZoneHistory, list[str]]:
        chain = chain.as_of(as_of)
        days = chain.by_day
        if as_published:
            days = Columns.of(chain.published.sort_by("date"))
            last = np.datetime64(as_of or date.max)
            days = days.part(0, int(days["date"].searchsorted(last, "right")))
        return chain.symbol, ZoneHistory.of(days), outdated_notices(chain)

    members = selection.members()
    found, errors = members.read_each(read)
    for error in errors.values():
        if not isinstance(error, NoSnapshotError):
            raise error
    zoned = [history for _symbol, history, _texts in found if len(history.dates)]
    if not zoned:
        raise InputError(
            "Breadth counts zones, and these chains have none: their maps are free "
            "(map.pull = 0), or of format 1. Choose other settings with --config."
        )
    notices = [f"{symbol}: {text}" for symbol, _history, texts in found for text in texts]
    notices += why_left_out(errors, members.missing)
    if free := [symbol for symbol, history, _texts in found if not len(history.dates)]:
        notices.append(no_zones_notice(free))
    return replace(Breadth.count(zoned), notices=notices)


def no_zones_notice(symbols: Sequence[str]) -> str:
    return _(
        "Not in the breadth, as their maps have no zones: {symbols}.", symbols=", ".join(symbols)
    )
