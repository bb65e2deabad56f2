"""The map, described once. `text/map.py` draws it in characters, `note/map_picture.py` as a
picture, and `report/maps.py` as a chart that takes clicks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise, product
from typing import Self

import numpy as np

from kohmap.model.zones import ZONES, borders

from .card import Card, Visit
from .language import _, ngettext, pgettext
from .names import name_of
from .summary import week_before

Shape = tuple[int, int]


@dataclass(frozen=True)
class Band:
    """The rows or columns that three zones share."""

    name: str
    cells: range


@dataclass(frozen=True)
class ZonedGrid:
    """Row 0 is at the top."""

    shape: Shape
    zoned: bool

    @property
    def axes(self) -> tuple[str, str]:
        """The titles of the rows and of the columns."""
        if self.zoned:
            return _("volatility"), pgettext("axis", "trend")
        return _("row"), _("column")

    @cached_property
    def bands(self) -> tuple[list[Band], list[Band]]:
        """Of the rows, and of the columns. A free map has one of each, without a name."""
        if not self.zoned:
            return [Band("", range(self.shape[0]))], [Band("", range(self.shape[1]))]
        rows, cols = (
            [Band(name, cells) for name, cells in zip(names, thirds, strict=True) if cells]
            for names, thirds in zip(band_names(), self._thirds(), strict=True)
        )
        return rows, cols

    @property
    def zones(self) -> dict[str, tuple[range, ...]]:
        """The rows and the columns of each. A tiny grid has fewer than nine."""
        if not self.zoned:
            return {}
        named = zip(ZONES, product(*self._thirds()), strict=True)
        return {zone: cells for zone, cells in named if all(cells)}

    def _thirds(self) -> list[list[range]]:
        return [
            [range(*ends) for ends in pairwise((0, *firsts, side))]
            for firsts, side in zip(borders(self.shape), self.shape, strict=True)
        ]


@dataclass(frozen=True)
class Place:
    """A symbol's cell, on its own grid."""

    symbol: str
    row: int
    col: int
    shape: Shape
    stale: bool
    weight: float = 0
    major: bool = False
    """Whether it is named before the others."""
    whole: bool = False
    """Whether it is the index or the basket that the others make up."""


@dataclass(frozen=True)
class MarketMap(ZonedGrid):
    """With one symbol's trail, or with the places of several."""

    caption: str
    levels: Sequence[float | None]
    """Each cell's risk level, row by row."""
    shades: str = ""
    """Likewise, the initial of each cell's regime, or a space."""
    trail: Sequence[Visit] = ()
    places: Sequence[Place] = ()

    @classmethod
    def of(cls, card: Card) -> Self:
        shape, trail = (len(card.grid), len(card.grid[0])), card.trail
        caption = f"{trail_caption(len(trail), card.date)} {colour_caption()}"
        return cls(shape, bool(card.zone), caption, card.levels, "".join(card.grid), trail)


def dated_days(trail: Sequence[Visit]) -> list[int]:
    """Which of a trail's days have their dates written beside them, the most wanted first."""
    return [len(trail) - 1, 0, week_before(np.array([one.date for one in trail], "datetime64[D]"))]


def band_names() -> tuple[tuple[str, str, str], tuple[str, str, str]]:
    """From the first row down, and from the first column across."""
    return (
        (pgettext("rows", "quiet"), pgettext("rows", "ordinary"), pgettext("rows", "turbulent")),
        (name_of("fall"), name_of("range"), name_of("rise")),
    )


def colour_caption() -> str:
    return _(
        "A cell's colour is the regime that followed the days in and around it, each judged by "
        "the thresholds of its own time."
    )


def trail_caption(days: int, last: date) -> str:
    return ngettext(
        "The trail is the last {n:,} trading day, on the map of {day}.",
        "The trail is the last {n:,} trading days, on the map of {day}.",
        days,
        day=last,
    )
