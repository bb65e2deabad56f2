"""The nine zones: how much of its time the market spends in each, and what comes next."""

import datetime
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kohmap.model.zones import ZONES
from kohmap.record import UNMATURED

from .cell import Cells
from .past import Followed, episode_starts, median_of


@dataclass(frozen=True)
class Zone:
    zone: str
    days: int
    share: float
    visits: int
    """Unbroken stays, the present one included."""
    usual_stay: float | None
    """The median of the visits that have ended, in trading days."""
    went_next: dict[str, int]
    """How many visits ended in each other zone, the most first."""
    followed: Followed
    """It counts episodes, each by its first day. Visits less than a horizon apart are one."""
    median_change: float | None
    """Of the price over the horizon after those days."""


@dataclass(frozen=True)
class Zones:
    symbol: str
    start: datetime.date
    date: datetime.date
    horizon: int
    zone: str | None
    """The last day's."""
    zones: tuple[Zone, ...]
    """Row by row. A free map has none."""


def zone_statistics(cells: Cells) -> Zones:
    chain = cells.chain
    zones = tuple(_zone(cells, k) for k in range(len(ZONES))) if cells.anchored else ()
    span, last = (cells.dates.item(0), cells.snapshot.date), chain.by_day["zone"][-1]
    return Zones(chain.symbol, *span, chain.horizon, last, zones)


def _zone(cells: Cells, number: int) -> Zone:
    of_day = cells.day_zones
    days = np.flatnonzero(of_day == number)
    edges = np.flatnonzero(np.diff(of_day == number, prepend=False))
    entered, left = edges[::2], edges[1::2]
    firsts = days[episode_starts(days, cells.chain.horizon)]
    matured = firsts[cells.regimes[firsts] != UNMATURED]
    return Zone(
        ZONES[number],
        days=len(days),
        share=len(days) / len(of_day),
        visits=len(entered),
        usual_stay=median_of(left - entered[: len(left)]),
        went_next=dict(Counter(ZONES[k] for k in of_day[left].tolist()).most_common()),
        followed=cells.after_days(firsts),
        median_change=median_of(cells.chain.changes[cells.snapshot.bars][matured]),
    )
