"""Refreshes the store's own pages: each chain's note and report, and those of several symbols.

A page ends in a stamp of what it was drawn from, and is left alone while that stays the same.
File times would not do, since a copy of the store has others.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from kohmap.data.store.groups import group_names
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.errors import InputError
from kohmap.model.evaluation.memo import Memo
from kohmap.record import ChainRecord, Selection, SettingsCheck
from kohmap.version import VERSION
from kohmap.views.card import Card, make_card
from kohmap.views.cell import Cells
from kohmap.views.desk import Desk, read_desk, symbol_desk
from kohmap.views.language import current_language, use_language
from kohmap.views.note.page import Note, chain_of, draw_note
from kohmap.views.notices import stale_notices
from kohmap.views.summary import Summary

from ..runtime.progress import log
from ..site import links_of, save_library, save_page, symbol_links, update_links
from . import Job


@dataclass(frozen=True)
class Reported:
    path: Path

    def __str__(self) -> str:
        return f"Report: {self.path}"


@dataclass(frozen=True)
class Noted:
    note: Note
    path: Path

    def __str__(self) -> str:
        return f"Note: {self.path}"


@dataclass(frozen=True)
class _OpenedOnce(Selection):
    """A symbol is on the front page and on its groups', and is read once for all of them."""

    opened: dict[str | None, ChainRecord] = field(default_factory=dict)

    def open(self) -> ChainRecord:
        if self.symbol not in self.opened:
            self.opened[self.symbol] = super().open()
        return self.opened[self.symbol]


def refresh_report(job: Job) -> Reported:
    with use_language(job.request.lang):
        return Reported(write_symbol_pages(job.series, job.chain, job.card))


def write_symbol_pages(
    series: SeriesStore, name: str, card: Card | None = None, check: SettingsCheck | None = None
) -> Path:
    """Writes the chain's latest note and report, and gives the path of the report.

    The report keeps, for the next day's, the colours of past maps and the baselines' past fits.
    """
    path = series.report_path(name)
    chain = replace(ChainRecord.open(series, series.state(), name), settings_check=check)
    links = symbol_links(path, series, name)
    save_library(series.store)
    drawn_from = chain.identity, chain.status, check, links
    # A report works out its own age, so only the note depends on the clock.
    stale = stale_notices(chain.symbol, chain.status.last_stored, chain.stale_after_days)
    stamp, note_stamp, before = _stamp(drawn_from), _stamp((drawn_from, stale)), _read(path)
    if before.endswith(stamp) and _read(series.note_path(name)).endswith(note_stamp):
        return path
    chain.by_bar.load(*chain.by_bar.names)
    cells = Cells(chain)
    card = card if card and card.date == chain.date else make_card(chain, cells)
    write_symbol_note(series, chain, card, note_stamp)
    if not before.endswith(stamp):
        from kohmap.views.report.page import report_page  # which imports pandas

        memo = Memo.from_page(before)
        page = report_page(chain, card, links=links, memo=memo, cells=cells)
        save_page(path, b"".join([page, memo.to_comments(), stamp]))
    return path


def write_symbol_note(
    series: SeriesStore, chain: ChainRecord, card: Card, stamp: bytes = b""
) -> None:
    """It keeps, for the notes of several symbols, whether the chain lacks skill."""
    path, memo = series.note_path(chain.name), Memo()
    note = draw_note(symbol_desk(chain, card, memo), symbol_links(path, series, chain.name))
    save_page(path, note.html.encode() + memo.to_comments() + stamp)


def read_note_desk(selection: Selection, as_of: date | None, days: Sequence[Summary] = ()) -> Desk:
    """With what the symbols' own notes keep."""

    def memo_of(chain: ChainRecord) -> Memo:
        return Memo.from_page(_read(selection.store.series(chain.symbol).note_path(chain.name)))

    return read_desk(selection, as_of, days, memo_of=memo_of)


def write_note(selection: Selection, days: Sequence[Summary] = ()) -> Noted:
    """Writes what `kohmap note` would, and beside it the note of each group with that chain."""
    store = selection.store
    selection = _OpenedOnce(store, config=selection.config)
    try:
        noted = write_desk_note(store, read_note_desk(selection, None, days))
        outdated = set(store.group_notes(noted.note.chain))
        for name in group_names(store):
            try:
                if selection.covers(name):
                    desk = read_note_desk(selection.choose_group(name), None, days)
                    outdated.discard(write_desk_note(store, desk).path)
            except InputError as error:
                log.warning("The group %s has no page. %s", name, error)
        for path in outdated:
            path.unlink(missing_ok=True)
    finally:
        update_links(store)
    return noted


def write_desk_note(store: Store, desk: Desk) -> Noted:
    """The front page, or a group's."""
    chain, chains = chain_of(desk), {one.day.symbol: one.chain.name for one in desk.everyone}
    path = store.note_path(chain, desk.group.name if desk.group else "")
    note = draw_note(desk, links_of(path, store, chain, group_names(store), chains))
    if not _read(path).endswith(stamp := _stamp(note)):
        save_page(path, note.html.encode() + stamp)
    return Noted(note, path)


def _stamp(drawn_from: object) -> bytes:
    text = json.dumps([drawn_from, VERSION, current_language()], default=_plain)
    return f"<!-- {hashlib.sha256(text.encode()).hexdigest()} -->\n".encode()


def _plain(value: object) -> object:
    """As JSON can hold it. `repr` would leave out the middle of a long array."""
    if is_dataclass(value):
        return [type(value).__name__, *(getattr(value, one.name) for one in fields(value))]
    return value.tobytes().hex() if isinstance(value, np.ndarray) else repr(value)


def _read(page: Path) -> bytes:
    return page.read_bytes() if page.is_file() else b""
