"""A store's note: read, described and drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment

from kohmap.data.store.chain import DEFAULT_CHAIN, ChainView, chain_name, open_chain
from kohmap.data.store.layout import SIMULATED, SeriesStore
from kohmap.errors import InputError, NoSnapshotError

from ..blocks import Remark
from ..language import _
from ..names import name_of
from ..reading import noticed_chain
from ..templating import environment
from ..text.card import caution
from ..text.map import axis_titles
from .desk import DESK_COLUMNS, desk_sheet
from .one_symbol import symbol_sheet
from .sheet import Noticed

_LONGEST_TEXT = 900
"""In characters. Pushover, the briefest of the services, takes 1,024."""


@dataclass(frozen=True)
class Note:
    date: date
    """The latest of its symbols' days."""
    symbols: tuple[str, ...]
    chain: str
    """The name of its symbols' chain; if they differ, that of the settings asked for."""
    title: str
    text: str
    """A few lines for a message."""
    html: str = field(repr=False)


def make_note(
    all_series: Sequence[SeriesStore],
    config: str | None = None,
    as_of: date | None = None,
    run: int | None = None,
    notices: Sequence[str] = (),
) -> Note:
    """In the current language. Of one symbol or of a desk, by how many can be read."""

    def whole(chain: ChainView) -> ChainView:
        last = chain.days["date"][-1].as_py()
        return open_chain(chain.series, chain.series.state(run), config).as_of(last)

    chains, unread = _read(all_series, config, as_of, run)
    if len(chains) > 1:
        sheet = desk_sheet(chains, whole)
    else:
        chain, warnings = chains[0]
        sheet = symbol_sheet(whole(chain) if len(all_series) > 1 else chain, warnings)
    if unread:
        text = _(
            "Could not be read: {symbols}. `kohmap today` says why.", symbols=", ".join(unread)
        )
        notices = [*notices, text]
    sheet = replace(sheet, notices=[*(Remark(text, "notice") for text in notices), *sheet.notices])
    symbols = tuple(chain.symbol for chain, _notices in chains)
    names = {chain.name for chain, _notices in chains}
    tags = [_("Simulated data")] * (SIMULATED in symbols)
    if names != {DEFAULT_CHAIN}:
        tags.append(_("Settings: {name}", name=", ".join(sorted(names))))
    title = _("{title} ({day})", title=sheet.title, day=sheet.date)
    template = _templates().get_template("note.html")
    html = template.render(sheet=sheet, title=title, tags=tags, caution=caution().text)
    lines = [*tags, *(notice.text for notice in sheet.notices), *sheet.brief]
    name = names.pop() if len(names) == 1 else chain_name(config)
    return Note(sheet.date, symbols, name, title, _shortened(lines), html)


def _read(
    all_series: Sequence[SeriesStore], config: str | None, as_of: date | None, run: int | None
) -> tuple[list[Noticed], list[str]]:
    """The chains, and the symbols that cannot be read. With no chain, the first one's error."""
    chains: list[Noticed] = []
    errors, columns = {}, DESK_COLUMNS if len(all_series) > 1 else None
    for series in all_series:
        try:
            state = series.state(run)
            chains.append(noticed_chain(series, state, config, as_of, True, columns=columns))
        except InputError as error:
            errors[series.symbol] = error
    if not chains:
        raise next(iter(errors.values()))
    # One that began later was unknown on that day, and the note of that day did not name it.
    return chains, [
        name for name, error in errors.items() if not isinstance(error, NoSnapshotError)
    ]


def _shortened(lines: Sequence[str]) -> str:
    text = "\n".join(lines).strip()
    if len(text) <= _LONGEST_TEXT:
        return text
    return text[: _LONGEST_TEXT - 2].rsplit("\n", 1)[0] + "\n…"


@cache
def _templates() -> Environment:
    templates = environment(Path(__file__).with_name("templates"))
    templates.globals.update(name_of=name_of, axis_titles=axis_titles)
    templates.finalize = _coordinate
    return templates


def _coordinate(value: object) -> object:
    """Figures reach a template as text, so a float is a length, and a tenth is fine enough."""
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value
