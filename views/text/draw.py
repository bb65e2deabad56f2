"""Panels as text for the terminal, and as Markdown.

rich would add a fifth to the time of `kohmap today`, so the terminal's text is wrapped by textwrap.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap

from click import style, unstyle

from ..blocks import Facts, Panel, Remark, Sketch, Table, TextRun
from ..names import name_of
from ..palette import INK, REGIME_COLOURS


def to_terminal(*panels: Panel, width: int = 80, colour: bool = False) -> str:
    parts = ("\n".join(part) for panel in panels for part in _terminal_parts(panel, width))
    text = "\n\n".join(parts) + "\n"
    return re.sub(r" +$", "", text if colour else unstyle(text), flags=re.MULTILINE)


def to_markdown(*panels: Panel) -> str:
    return "\n\n".join(part for panel in panels for part in _markdown_parts(panel) if part)


def _terminal_parts(panel: Panel, width: int) -> Iterator[list[str]]:
    def lines(text: str, bold: bool | None = None, dim: bool | None = None) -> list[str]:
        return [style(line, bold=bold, dim=dim) for line in _wrapped(text, width)]

    if panel.title:
        yield lines(panel.title, bold=True) + lines(panel.lead)
    for block in panel.blocks:
        match block:
            case Remark(text, "notice"):
                yield lines(f"! {text}", bold=True)
            case Remark(text, tone):
                yield lines(text, dim=tone == "caution")
            case Facts():
                yield list(_fact_lines(block, width))
            case Sketch(picture, key):
                yield [
                    *("".join(map(_paint, line)) for line in picture),
                    "  ".join(map(_paint, key)),
                ]
            case Table(title, caption, rows=rows) if rows:
                yield [
                    *lines(title, bold=True),
                    *_table_lines(block, width),
                    *lines(caption, dim=True),
                ]


def _fact_lines(facts: Facts, width: int) -> Iterator[str]:
    margin = max(len(fact.label) for fact in facts.rows) + 2
    for fact in facts.rows:
        text = f"\n{'':{margin}}".join(_wrapped(fact.text, width - margin))
        if fact.regime:
            name = name_of(fact.regime)
            text = text.replace(name, _paint(TextRun(name, REGIME_COLOURS[fact.regime])), 1)
        yield style(fact.label.ljust(margin), bold=True) + text


def _table_lines(table: Table, width: int) -> Iterator[str]:
    gap, sizes = _fit(table, width)
    numbers = table.numbers
    for number, row in enumerate((table.header, *table.rows), -1):
        for entries in zip_longest(*map(_wrapped, row, sizes), fillvalue=""):
            set_out = []
            for column, (entry, size) in enumerate(zip(entries, sizes, strict=True)):
                entry = entry.rjust(size) if column in numbers else entry.ljust(size)
                bold = number < 0 or (number, column) in table.bold
                set_out.append(style(entry, bold=True) if bold else entry)
            yield (" " * gap).join(set_out)


def _fit(table: Table, width: int) -> tuple[int, list[int]]:
    """The gap and the columns' sizes. What is too wide loses its gaps first, then has its header
    and its longest entries wrapped, and only then has words broken."""
    columns = list(zip(table.header, *table.rows, strict=True))
    sizes = [max(1, *map(len, column)) for column in columns]
    if sum(sizes) + 2 * (len(sizes) - 1) <= width:
        return 2, sizes
    words = [max(map(len, " ".join(column).split()), default=1) for column in columns]
    bodies = [max(word, *map(len, column[1:])) for word, column in zip(words, columns, strict=True)]
    for least in (bodies, words, [1] * len(sizes)):
        while sum(sizes) + len(sizes) - 1 > width and sizes != least:
            spare = [size - floor for size, floor in zip(sizes, least, strict=True)]
            sizes[spare.index(max(spare))] -= 1
    return 1, sizes


def _wrapped(text: str, width: int) -> Sequence[str]:
    # A user's label may hold control characters, which a terminal would obey.
    text = text if text.isprintable() else re.sub(r"[\0-\x1f\x7f-\x9f]", " ", text)
    if 0 < len(text) <= width:
        return [text]
    return wrap(text, max(width, 1), break_on_hyphens=False)


def _paint(part: TextRun) -> str:
    if part.bold:
        return style(part.text, _nearest("#FFFFFF"), _nearest(INK), bold=True)
    if part.colour:
        return style(part.text, _nearest(INK), _nearest(part.colour))
    return part.text


def _nearest(colour: str) -> int:
    """In the 6 × 6 × 6 cube of a terminal's 256 colours, since not all terminals have more."""
    red, green, blue = (max(part >= 48, (part - 35) // 40) for part in bytes.fromhex(colour[1:]))
    return 16 + 36 * red + 6 * green + blue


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
                picture = ("".join(part.text for part in line).rstrip() for line in lines)
                yield "\n".join(["```", *picture, "```"])
                yield _escape("  ".join(part.text for part in key))
            case Table(title, caption, header, rows) if rows:
                head, *body = ([*map(_escape, row)] for row in (header, *rows))
                rule = ["--:" if k in block.numbers else "---" for k in range(len(head))]
                yield title and f"**{_escape(title)}**"
                yield "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
                yield _escape(caption)


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", lambda match: f"&#{ord(match[0])};", text)
