"""What a view is made of. It is described once, as panels of blocks that hold plain text.

`text/terminal.py` and `text/markdown.py` draw panels as text, and `templates/blocks.html` draws
their blocks for the note and the report. Each leaves out the blocks that it has no way to show.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .map import MarketMap
from .names import name_of
from .palette import REGIME_COLOURS

Spec = dict[str, Any]
"""Part of a plotly figure. Plotly's own classes take longer to check one than the page takes."""
Width = Literal["tile", "half", "full"]
_NUMBER = re.compile(r"$|[<>+\-−×]?\d(?!\d*-|\d\.\d\d\.\d{4})")


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    traces: list[Spec]
    layout: Spec
    width: Width = "full"
    height: int = 280
    """In pixels. A map has an `aspect` instead."""
    aspect: float | None = None
    key: Sequence[tuple[str, str]] = ()
    """Its legend: a mark's class in page.css, and what the mark means."""

    @property
    def is_painted(self) -> bool:
        """Whether its marks lie on a coloured ground, which stays light on a dark page."""
        return any(one["type"] == "heatmap" or one.get("fill") == "tozeroy" for one in self.traces)


@dataclass(frozen=True)
class Table:
    """Without rows, it is not drawn."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    width: Width = "half"
    regimes: Sequence[int] = ()
    """The columns that name regimes, and so carry their colours."""
    bold: Collection[tuple[int, int]] = ()
    """The row and column of each entry that stands out."""
    symbols: Sequence[str] = ()
    """That of each row. On a store's page, the row's first entry leads to its note."""

    @cached_property
    def numbers(self) -> list[int]:
        """The columns of numbers, which are set to the right."""
        columns = range(1, len(self.header))
        return [k for k in columns if all(_NUMBER.match(row[k]) for row in self.rows)]

    def regime(self, row: int, column: int) -> str | None:
        """The code of the regime that an entry names, in whichever language."""
        codes = REGIME_COLOURS if column in self.regimes else ()
        return next((code for code in codes if name_of(code) == self.rows[row][column]), None)


@dataclass(frozen=True)
class Fact:
    name: str
    """For code to pick it by; never shown."""
    label: str
    text: str
    regime: str | None = None
    """The one whose colour it carries."""

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


@dataclass(frozen=True)
class Facts:
    rows: Sequence[Fact]
    title: str = ""
    """Shown in text only. A page heads them by their panel."""

    def without(self, *names: str) -> "Facts":
        return Facts([fact for fact in self.rows if fact.name not in names], self.title)


@dataclass(frozen=True)
class Remark:
    text: str
    tone: Literal["plain", "notice", "caution"] = "plain"
    """A notice is a warning, and a caution is small print."""


@dataclass(frozen=True)
class Curve:
    name: str
    dates: NDArray[np.datetime64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Timeline:
    """A small chart that needs no scripts: a price, shares by zone, or the one above the other."""

    title: str
    caption: str
    price: Curve | None
    shaded: NDArray[np.bool_] | None = None
    """Some of the price's days."""
    layers: Sequence[Curve] = ()
    """Each is named by its zone, and lies on the one before."""


@dataclass(frozen=True)
class Chances:
    """Of the regimes, as a bar."""

    by_regime: Mapping[str, float]


@dataclass(frozen=True)
class Beside:
    """Two columns, where there is room for them."""

    left: Sequence["Block"]
    right: Sequence["Block"]


@dataclass(frozen=True)
class Panel:
    """A page, or a titled part of one."""

    name: str
    title: str
    lead: str
    """What the panel finds, in a sentence or two."""
    blocks: Sequence["Block"] = ()
    template: str = "panel.html"
    values: dict[str, Any] = field(default_factory=dict)
    """For a template of its own."""


Block = Figure | Table | Facts | Remark | MarketMap | Timeline | Chances | Beside | Panel
