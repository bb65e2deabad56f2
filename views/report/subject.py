"""What every panel of the report starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

from kohmap.model.evaluation.memo import Memo
from kohmap.model.zones import ZONES
from kohmap.record import ChainRecord

from ..card import Card
from ..cell import Cells
from ..language import _
from ..names import name_of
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
    memo: Memo

    def location(self, day: int) -> str:
        """A training day's cell on the last map, and its zone if the map has zones."""
        number = self.cells.of_day[day]
        cell = "({},\N{NO-BREAK SPACE}{})".format(*self.cells.place(number))
        if (drawn := self.cells.zones[number]) is None:
            return cell
        named = ZONES[self.cells.day_zones[day]]
        place = f"{name_of(named)} {cell}"
        if named == drawn:
            return place
        return _("{place}, drawn in {zone}", place=place, zone=name_of(drawn))

    def explained(self, caption: str) -> str:
        """The caption of a table of `location`s."""
        if not self.cells.anchored:
            return caption
        return f"{caption} " + _(
            "The zone is the one named at the time. The day may be drawn in another, since a zone "
            "holds until the market is clear of its border, and the map has learned since."
        )
