"""What the templates of the report and of the note share."""

import html
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from kohmap.data.instruments import is_simulated
from kohmap.record import DEFAULT_CHAIN, ChainRecord
from kohmap.version import VERSION

from . import palette
from .blocks import Table
from .language import TEMPLATE_GLOBALS, _
from .links import Links
from .text.units import format_price

_UNBROKEN = re.compile(r"\d{4}-\d\d-\d\d|\(\d+, \d+\)")
_DOTTED = re.compile(r"(?<=[a-z])\.(?=[a-z])")
"""Where a setting's name may break."""


def load_template(path: Path, finalize: Any = None, **names: object) -> Callable[..., str]:
    """The function that renders it. It escapes all text. `heading` is the tag of block titles."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # which is slow to import

    templates = Environment(
        loader=FileSystemLoader([path.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=finalize,
    )
    templates.globals |= {**TEMPLATE_GLOBALS, **names, "palette": palette, "version": VERSION}
    templates.filters |= {"prose": _prose, "body": _body, "day_move": day_move, "rgb": _rgb}
    templates.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return templates.get_template(path.name).render


def tags_of(chains: Sequence[ChainRecord]) -> list[str]:
    """What a reader must know of a page's data and settings."""
    tags = [_("Simulated data")] * any(is_simulated(chain.symbol) for chain in chains)
    if (names := {chain.name for chain in chains}) != {DEFAULT_CHAIN}:
        tags.append(_("Settings: {name}", name=", ".join(sorted(names))))
    return tags


def day_move(chain: ChainRecord) -> str:
    """The last close and its change, as traded."""
    change = _("{change:+.1%} in a day", change=chain.day_change)
    return f"{format_price(chain.closes.item(-1))}; {change}"


def _rgb(colour: str) -> str:
    """As a browser writes a colour in an element's style."""
    return "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:]))


@lru_cache(1024)
def _prose(text: str) -> Markup:
    """Text that breaks neither at the hyphens of a date nor inside a cell's "(16, 1)"."""
    return Markup(_UNBROKEN.sub(r'<span class="whole">\g<0></span>', str(escape(text))))


def _body(table: Table, links: Links | None = None) -> Markup:
    """A table's rows. On a phone, each entry of a wide table is set beside its label."""
    right, lines = set(table.numbers) - set(table.regimes), []
    labels = [html.escape(title) for title in table.header]
    for row, texts in enumerate(table.rows):
        lines.append("<tr>")
        for column, text in enumerate(texts):
            kinds = "number " * (column in right) + "long " * (len(text) > 14)
            kinds += "bold" * ((row, column) in table.bold)
            entry = _entry(text, table.regime(row, column))
            if links and table.symbols and not column:
                entry = f'<a data-to="{links.notes[table.symbols[row]]}">{entry}</a>'
            lines.append(f'<td class="{kinds}" data-label="{labels[column]}">{entry}</td>')
    return Markup("".join(lines))


@lru_cache(4096)
def _entry(text: str, regime: str | None) -> str:
    colour = f' data-regime="{regime}"' if regime else ""
    return f"<span{colour}>{_DOTTED.sub('.<wbr>', html.escape(text))}</span>"
