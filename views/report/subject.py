"""What every panel of the report starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

from kohmap.views.card import Card
from kohmap.views.cell import Cells
from kohmap.views.chain import ChainView
from kohmap.views.report.events import Event


@dataclass(frozen=True)
class Subject:
    chain: ChainView
    card: Card
    cells: Cells
    events: Sequence[Event] | None
    """Those known on the chain's last day, oldest first; None if the user gave none."""
