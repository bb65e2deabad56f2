"""Panels as text for the terminal."""

import io
import re
from collections.abc import Iterator

from rich import table as rich
from rich.console import Console, Group, JustifyMethod, RenderableType
from rich.text import Text

from ..blocks import Facts, Panel, Remark, Table
from ..map import MarketMap
from ..names import name_of
from ..palette import REGIME_COLOURS
from .map import legend, on, sketch, trail_dates


def to_terminal(*panels: Panel, width: int = 80, colour: bool = False) -> str:
    drawn = io.StringIO()
    console = Console(file=drawn, width=width, color_system="256" if colour else None)
    for panel in panels:
        for part in _parts(panel, width):
            console.print(part, crop=False)
            console.line()
    return re.sub(r" +$", "", drawn.getvalue(), flags=re.MULTILINE)[:-1]


def _parts(panel: Panel, width: int) -> Iterator[RenderableType]:
    if panel.title:
        yield _together(_text(panel.title, "bold"), _text(panel.lead))
    for block in panel.blocks:
        match block:
            case Remark(text, "notice"):
                yield _text(f"! {text}", "bold")
            case Remark(text, tone):
                yield _text(text, "dim" if tone == "caution" else "")
            case Facts():
                yield _together(_text(block.title, "bold underline"), _facts(block))
            case MarketMap():
                picture = Text("\n", no_wrap=True, overflow="ignore").join(sketch(block))
                yield _together(picture, legend())
                yield _text(trail_dates(block.trail))
            case Table(title, caption, rows=rows) if rows:
                yield _together(_text(title, "bold"), _table(block, width), _text(caption, "dim"))


def _facts(facts: Facts) -> rich.Table:
    grid = rich.Table.grid(rich.Column(no_wrap=True), rich.Column(overflow="fold"), padding=(0, 2))
    for fact in facts.rows:
        text = _text(fact.text)
        if fact.regime:
            text.highlight_regex(f"^{name_of(fact.regime)}", on(REGIME_COLOURS[fact.regime]))
        grid.add_row(_text(fact.label, "bold"), text)
    return grid


def _table(table: Table, width: int) -> rich.Table:
    """One that is too wide loses its gaps, and then has its header wrapped before its entries."""
    columns, numbers = list(zip(table.header, *table.rows, strict=True)), table.numbers
    is_roomy = sum(max(map(len, column)) + 2 for column in columns) - 2 <= width
    bodies = [max(map(len, [" ", *title.split(), *entries])) for title, *entries in columns]
    drawn = rich.Table.grid(padding=(0, 1 + is_roomy))
    for number, body in enumerate(bodies):
        justify: JustifyMethod = "right" if number in numbers else "left"
        drawn.add_column(justify=justify, overflow="fold", max_width=None if is_roomy else body)
    drawn.add_row(*(_text(title, "bold") for title in table.header))
    rows = [
        [_text(text, "bold" * ((row, column) in table.bold)) for column, text in enumerate(texts)]
        for row, texts in enumerate(table.rows)
    ]
    if sum(bodies) + len(bodies) - 1 <= width:
        # No entry is folded, so a column can be one cell: rich takes a tenth of a millisecond each.
        rows = [[*map(Text("\n").join, zip(*rows, strict=True))]]
    for entries in rows:
        drawn.add_row(*entries)
    return drawn


def _together(*parts: RenderableType) -> Group:
    return Group(*(part for part in parts if not isinstance(part, Text) or part))


def _text(text: str, style: str = "") -> Text:
    # A user's label may hold control characters, which a terminal would obey.
    return Text(re.sub(r"[\0-\x1f\x7f-\x9f]", " ", text), style)
