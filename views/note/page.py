"""A store's note: read, described and drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment

from kohmap.data.instruments import DEFAULT_SYMBOL
from kohmap.errors import NoSnapshotError
from kohmap.record import DEFAULT_CHAIN, ChainRecord

from ..blocks import Panel, Remark
from ..card import Card, make_card
from ..desk import Desk
from ..language import _
from ..links import Links
from ..names import name_of
from ..summary import why_left_out
from ..templating import environment, tags_of
from ..text.card import caution
from ..text.units import percent
from .desk import describe_desk
from .map_picture import picture
from .one_symbol import describe_symbol
from .timeline import chart

_LONGEST_TEXT = 900
"""In characters. Pushover, the briefest of the services, takes 1,024."""


@dataclass(frozen=True)
class Note:
    date: date
    """The latest of its symbols' days."""
    symbols: tuple[str, ...]
    chain: str
    title: str
    text: str
    """A few lines for a message."""
    html: str = field(repr=False)


def draw_note(desk: Desk, links: Links | None = None) -> Note:
    """Of one symbol or of several, by how many can be read. A store's own page has `links`."""
    chains, first = [one.chain for one in desk.everyone], desk.everyone[0].day
    if len(chains) > 1:
        page, brief = describe_desk(desk)
    else:
        card = first if isinstance(first, Card) else make_card(chains[0])
        page, brief = describe_symbol(chains[0], card)
    page = replace(page, blocks=[*(Remark(text, "notice") for text in _absent(desk)), *page.blocks])
    notices = [one.text for one in page.blocks if isinstance(one, Remark) and one.tone == "notice"]
    symbols, day = tuple(sorted(one.symbol for one in chains)), desk.date
    text = _shortened([*tags_of(chains), *notices, *brief])
    html = _render(page, day, chains, _quoted(desk), links)
    return Note(day, symbols, chain_of(desk), _title(page, day), text, html)


def symbol_note(chain: ChainRecord, card: Card, links: Links) -> str:
    """The page beside a symbol's report in the store."""
    return _render(describe_symbol(chain, card)[0], card.date, [chain], chain, links)


def chain_of(desk: Desk) -> str:
    """The name of its symbols' chain; if they differ, the default."""
    names = {one.chain.name for one in desk.everyone}
    return names.pop() if len(names) == 1 else DEFAULT_CHAIN


def _title(page: Panel, day: date) -> str:
    return _("{title} ({day})", title=page.title, day=day)


def _render(
    page: Panel,
    day: date,
    chains: Sequence[ChainRecord],
    quoted: ChainRecord | None,
    links: Links | None,
) -> str:
    values = {"title": _title(page, day), "tags": tags_of(chains), "caution": caution().text}
    template = _templates().get_template("note.html")
    return template.render(values, page=page, day=day, quoted=quoted, links=links)


def _quoted(desk: Desk) -> ChainRecord | None:
    """The symbol whose move of that day heads the page: the only one, the group's own, or IMOEX."""
    if len(desk.everyone) == 1:
        return desk.everyone[0].chain
    lead = desk.whole or next(
        (one for one in desk.members if one.day.symbol == DEFAULT_SYMBOL), None
    )
    return lead.chain if lead and lead.day.date == desk.date else None


def _absent(desk: Desk) -> list[str]:
    """One that began later was unknown on that day, so it is named only if it was chosen."""
    waiting = {name: why for name, why in desk.errors.items() if isinstance(why, NoSnapshotError)}
    texts = [*why_left_out(waiting, desk.missing)] if desk.chosen else []
    if unread := ", ".join(name for name in desk.errors if name not in waiting):
        texts.append(_("Could not be read: {symbols}. `kohmap today` says why.", symbols=unread))
    return texts


def _shortened(lines: Sequence[str]) -> str:
    text = "\n".join(lines).strip()
    if len(text) <= _LONGEST_TEXT:
        return text
    return text[: _LONGEST_TEXT - 2].rsplit("\n", 1)[0] + "\n…"


@cache
def _templates() -> Environment:
    templates = environment(Path(__file__).with_name("templates"), heading="h2")
    templates.globals.update(name_of=name_of, percent=percent, picture=picture, chart=chart)
    templates.finalize = _coordinate
    return templates


def _coordinate(value: object) -> object:
    """Figures reach a template as text, so a float is a length, and a tenth is fine enough."""
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value
