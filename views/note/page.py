"""What a note says, as a page and as a message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

from kohmap.data.instruments import DEFAULT_SYMBOL
from kohmap.errors import NoSnapshotError
from kohmap.record import DEFAULT_CHAIN

from ..blocks import Panel, Remark
from ..card import Card, make_card
from ..desk import Desk
from ..language import _, current_language, use_language
from ..links import Links
from ..names import name_of
from ..summary import why_left_out
from ..templating import day_move, load_template, tags_of
from ..text.card import caution
from ..text.units import percent
from .desk import describe_desk
from .one_symbol import describe_symbol

_LONGEST_TEXT = 900
"""In characters. Pushover, the briefest of the services, takes 1,024."""


@dataclass(frozen=True)
class Note:
    """All that the page shows. It is drawn only when its `html` is asked for."""

    date: date
    """The latest of its symbols' days."""
    symbols: tuple[str, ...]
    chain: str
    title: str
    text: str
    """A few lines for a message."""
    page: Panel = field(repr=False)
    tags: list[str]
    quote: str
    links: Links | None
    lang: str

    @property
    def html(self) -> str:
        with use_language(self.lang):
            return _template()(vars(self), caution=caution().text)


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
    return Note(
        date=desk.date,
        symbols=tuple(sorted(chain.symbol for chain in chains)),
        chain=chain_of(desk),
        title=_("{title} ({day})", title=page.title, day=desk.date),
        text=_shortened([*tags_of(chains), *notices, *brief]),
        page=page,
        tags=tags_of(chains),
        quote=_quote(desk),
        links=links,
        lang=current_language(),
    )


def chain_of(desk: Desk) -> str:
    """The name of its symbols' chain; if they differ, the default."""
    names = {one.chain.name for one in desk.everyone}
    return names.pop() if len(names) == 1 else DEFAULT_CHAIN


def _quote(desk: Desk) -> str:
    """The day's move that heads the page: that of the only symbol, the group's own, or IMOEX."""
    is_alone = len(desk.members) == 1
    leads = (one for one in desk.members if is_alone or one.day.symbol == DEFAULT_SYMBOL)
    if (lead := desk.whole or next(leads, None)) and lead.day.date == desk.date:
        return f"{lead.day.symbol} {day_move(lead.chain)}"
    return ""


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
def _template() -> Callable[..., str]:
    from .map_picture import picture
    from .timeline import chart

    path = Path(__file__).with_name("templates") / "note.html"
    names = {"name_of": name_of, "percent": percent, "picture": picture, "chart": chart}
    return load_template(path, _coordinate, heading="h2", **names)


def _coordinate(value: object) -> object:
    """Figures reach a template as text, so a float is a length, and a tenth is fine enough."""
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value
