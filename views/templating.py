"""What the templates of the report and of the note share."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from kohmap.version import VERSION

from . import palette
from .language import TEMPLATE_GLOBALS

_UNBROKEN = re.compile(r"\d{4}-\d\d-\d\d|\(\d+, \d+\)")
_COLOURS = palette.REGIME_COLOURS | {
    "ink": palette.INK,
    "muted": palette.MUTED,
    "rule": palette.RULE,
    "unknown": palette.UNKNOWN,
    "accent": palette.ACCENT,
    "wash": palette.AMOUNT_COLOURS[0],
}


def environment(folder: Path) -> Environment:
    """It escapes all text. `colours` is the palette as CSS variables."""
    templates = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    colours = " ".join(f"--{name}: {colour};" for name, colour in _COLOURS.items())
    templates.globals |= TEMPLATE_GLOBALS
    templates.globals.update(palette=palette, colours=colours, version=VERSION)
    templates.filters["prose"] = _prose
    templates.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return templates


def _prose(text: str) -> Markup:
    """Text that breaks neither at the hyphens of a date nor inside a cell's "(16, 1)"."""
    return Markup(_UNBROKEN.sub(r'<span class="whole">\g<0></span>', str(escape(text))))
