"""What a basket's stored bars say of its members, up to one day."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.data.instruments import Basket
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Pieces
from kohmap.data.store.schema import member_column

from .columns import Columns


@dataclass(frozen=True, eq=False)
class BasketRecord:
    """Its arrays have a row for each day on which any member traded, and a column for each."""

    symbols: tuple[str, ...]
    is_held: bool
    _bars: Columns

    @classmethod
    def open(cls, series: SeriesStore, bars: Pieces, basket: Basket, last: np.datetime64) -> Self:
        stored = Columns.stored(series, bars, ["date"])
        count = int(stored["date"].searchsorted(last, "right"))
        return cls(tuple(basket.amounts), basket.is_held, stored.part(0, count))

    @property
    def dates(self) -> NDArray[Any]:
        return self._bars["date"]

    @property
    def value(self) -> float | None:
        """Of the holdings at the last close, long and short added up. None for weights."""
        return self._bars["value"].item(-1) if self.is_held else None

    def of_members(self, figure: Literal["weight", "move", "gap", "split"]) -> NDArray[np.float64]:
        """`member_column` explains each."""
        names = [member_column(figure, symbol) for symbol in self.symbols]
        return Columns.of(self._bars.to_arrow(names)).stack(*names)
