"""What every panel of the report starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kohmap.model.zones import ZONES
from kohmap.record import ChainRecord, Ints

from ..card import Card
from ..cell import Cells
from ..names import name_of
from ..zones import zones_of_days
from .events import Event
from .maps import MapDrawer


@dataclass(frozen=True)
class Subject:
    chain: ChainRecord
    card: Card
    cells: Cells
    grid: MapDrawer
    events: Sequence[Event] | None
    """Oldest first; None if the user gave none."""

    def location(self, day: int) -> str:
        """A training day's cell on the last map, and its zone if the map has zones."""
        cell = "({},\N{NO-BREAK SPACE}{})".format(*self.cells.place(self.cells.of_day[day]))
        return f"{name_of(ZONES[self._zones[day]])} {cell}" if self.cells.anchored else cell

    @cached_property
    def _zones(self) -> Ints:
        return zones_of_days(self.cells)
