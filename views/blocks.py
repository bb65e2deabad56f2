"""What a page is made of. Panels and tables also print in the terminal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rich.console import Group, RenderableType
from rich.text import Text

from .text.tables import plain_table

Spec = dict[str, Any]
"""Part of a plotly figure. Plotly's own classes take longer to check one than the page takes."""
Width = Literal["tile", "half", "full"]
_NUMBER = re.compile(r"$|[+-]?\d[\d,.]*(e[+-]\d+)?%?( to |$)")


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    reading: str
    """How to read it."""
    traces: list[Spec]
    layout: Spec
    width: Width = "full"
    height: int = 280
    """In pixels. A map has an `aspect` instead."""
    aspect: float | None = None
    key: Sequence[tuple[str, str]] = ()
    """Its legend: a mark's class in page.css, and what the mark means."""


@dataclass(frozen=True)
class Table:
    title: str
    reading: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    width: Width = "half"
    regimes: Sequence[int] = ()
    """The columns that name regimes, and so carry their colours."""

    @property
    def numbers(self) -> list[int]:
        """The columns of numbers, which are set to the right."""
        columns = range(1, len(self.header))
        return [k for k in columns if all(_NUMBER.match(row[k]) for row in self.rows)]

    def __rich__(self) -> RenderableType:
        return Group(Text(self.title, "bold"), plain_table(self.header, self.rows))


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    lead: str
    """What the panel finds, in a sentence or two."""
    blocks: Sequence[Figure | Table] = ()
    template: str = "panel.html"
    values: dict[str, Any] = field(default_factory=dict)
    """For a template of its own."""

    def __rich__(self) -> RenderableType:
        tables = (Group("", b) for b in self.blocks if isinstance(b, Table) and b.rows)
        return Group(Text(self.title, "bold underline"), Text(self.lead), *tables)
