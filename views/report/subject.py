"""What every panel of the report starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

from kohmap.data.store.chain import ChainView

from ..card import Card
from ..cell import Cells
from .events import Event


@dataclass(frozen=True)
class Subject:
    chain: ChainView
    card: Card
    cells: Cells
    events: Sequence[Event] | None
    """Those known on the chain's last day, oldest first; None if the user gave none."""
