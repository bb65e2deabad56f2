"""Panels as text for the terminal, and as Markdown."""

import io
import re
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from ..blocks import Facts, Panel, Remark, Sketch, Stroke, Table
from ..names import name_of
from ..palette import INK, REGIME_COLOURS


def to_terminal(*panels: Panel, width: int = 80, colour: bool = False) -> str:
    page = io.StringIO()
    console = Console(file=page, width=width, force_terminal=colour, highlight=False)
    for number, part in enumerate(part for panel in panels for part in _terminal_parts(panel)):
        console.print(*[""] * bool(number), *part, sep="\n")
    return re.sub(r" +$", "", page.getvalue(), flags=re.MULTILINE)


def to_markdown(*panels: Panel) -> str:
    return "\n\n".join(part for panel in panels for part in _markdown_parts(panel) if part)


def _terminal_parts(panel: Panel) -> Iterator[list[RenderableType]]:
    if panel.title:
        yield [Text(panel.title, "bold underline"), *[Text(panel.lead)] * bool(panel.lead)]
    for block in panel.blocks:
        match block:
            case Remark(text, "notice"):
                yield [Text(f"! {text}", "bold")]
            case Remark(text, tone):
                yield [Text(text, "dim" if tone == "caution" else "")]
            case Facts(facts):
                grid = Grid.grid(padding=(0, 2))
                grid.add_column(no_wrap=True)
                for fact in facts:
                    text = Text(fact.text)
                    if fact.regime:
                        style = f"{INK} on {REGIME_COLOURS[fact.regime]}"
                        text.highlight_regex(f"^{re.escape(name_of(fact.regime))}", style)
                    grid.add_row(Text(fact.label, "bold"), text)
                yield [grid]
            case Sketch(lines, key):
                picture = (Text.assemble(*map(_styled, line), no_wrap=True) for line in lines)
                yield [*picture, Text("  ").join(Text.assemble(_styled(part)) for part in key)]
            case Table(title, reading, header, rows) if rows:
                grid, numbers = Grid(box=None, pad_edge=False, collapse_padding=True), block.numbers
                for k, head in enumerate(header):
                    grid.add_column(
                        Text(head), justify="right" if k in numbers else "left", overflow="fold"
                    )
                for r, row in enumerate(rows):
                    grid.add_row(
                        *(Text(x, "bold" * ((r, k) in block.bold)) for k, x in enumerate(row))
                    )
                yield [
                    *[Text(title, "bold")] * bool(title),
                    grid,
                    *[Text(reading, "dim")] * bool(reading),
                ]


def _styled(stroke: Stroke) -> tuple[str, str]:
    if stroke.bold:
        return stroke.text, f"bold white on {INK}"
    return stroke.text, f"{INK} on {stroke.colour}" if stroke.colour else ""


def _markdown_parts(panel: Panel) -> Iterator[str]:
    yield panel.title and f"## {_escape(panel.title)}"
    yield _escape(panel.lead)
    for block in panel.blocks:
        match block:
            case Remark(text, tone):
                yield f"**{_escape(text)}**" if tone == "notice" else _escape(text)
            case Facts(facts):
                yield "\n".join(f"- **{_escape(f.label)}:** {_escape(f.text)}" for f in facts)
            case Sketch(lines, key):
                picture = ("".join(stroke.text for stroke in line).rstrip() for line in lines)
                yield "\n".join(["```", *picture, "```"])
                yield _escape("  ".join(part.text for part in key))
            case Table(title, reading, header, rows) if rows:
                head, *body = ([*map(_escape, row)] for row in (header, *rows))
                rule = ["--:" if k in block.numbers else "---" for k in range(len(head))]
                yield title and f"**{_escape(title)}**"
                yield "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
                yield _escape(reading)


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", lambda match: f"&#{ord(match[0])};", text)
