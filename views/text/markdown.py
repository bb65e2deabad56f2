"""Panels as Markdown, for Prefect's UI."""

import re
from collections.abc import Iterator

from ..blocks import Facts, Panel, Remark, Table
from ..map import MarketMap
from .map import legend, sketch, trail_dates


def to_markdown(*panels: Panel) -> str:
    return "\n\n".join(part for panel in panels for part in _parts(panel) if part)


def _parts(panel: Panel) -> Iterator[str]:
    yield panel.title and f"## {_escape(panel.title)}"
    yield _escape(panel.lead)
    for block in panel.blocks:
        match block:
            case Remark(text, tone):
                yield f"**{_escape(text)}**" if tone == "notice" else _escape(text)
            case Facts(facts, title):
                yield title and f"### {_escape(title)}"
                yield "\n".join(f"- **{_escape(f.label)}:** {_escape(f.text)}" for f in facts)
            case MarketMap():
                yield "\n".join(["```", *(line.plain.rstrip() for line in sketch(block)), "```"])
                yield _escape(legend().plain)
                yield _escape(trail_dates(block.trail))
            case Table(title, caption, header, rows) if rows:
                head, *body = ([*map(_escape, row)] for row in (header, *rows))
                rule = ["--:" if k in block.numbers else "---" for k in range(len(head))]
                yield title and f"**{_escape(title)}**"
                yield "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
                yield _escape(caption)


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", lambda match: f"&#{ord(match[0])};", text)
