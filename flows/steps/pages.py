"""Refreshes the store's own pages: each chain's report, and the notes of all and of each group."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kohmap.data.store.draft import replace_file
from kohmap.data.store.groups import group_names
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import InputError
from kohmap.record import ChainRecord, Selection
from kohmap.version import VERSION
from kohmap.views.card import Card
from kohmap.views.language import current_language, use_language
from kohmap.views.note.page import Note, make_note

from ..runtime.progress import log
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


def refresh_report(job: Job) -> Reported:
    with use_language(job.request.lang):
        return Reported(write_report(job.series, job.chain, job.card))


def write_report(series: SeriesStore, name: str, card: Card | None = None) -> Path:
    """Writes the chain's latest report, unless the one there was drawn from the same.

    The page itself says what it was drawn from, since a copy of the store has other file times.
    """
    path, state = series.report_path(name), series.state()
    chain = ChainRecord.open(series, state, name)
    drawn_from = repr((state.chains[name], chain.status, VERSION, current_language())).encode()
    stamp = f"<!-- {hashlib.sha256(drawn_from).hexdigest()} -->\n".encode()
    if not (path.is_file() and _ends_with(path, stamp)):
        from kohmap.views.report.page import report_page  # which imports scikit-learn

        is_its_card = card is not None and card.date == chain.date
        replace_file(path, report_page(chain, card if is_its_card else None) + stamp)
    return path


def write_note(selection: Selection, cards: Sequence[Card] = ()) -> Noted:
    """Writes what `kohmap note` would, and beside it the note of each group that can be read."""
    noted, store = _write_note(selection, cards), selection.store
    outdated = set(store.group_notes(noted.note.chain))
    for name in group_names(store):
        try:
            outdated.discard(_write_note(selection.choose_group(name), cards).path)
        except InputError as error:
            log.warning("The group %s has no page. %s", name, error)
    for path in outdated:
        path.unlink(missing_ok=True)
    return noted


def _write_note(selection: Selection, cards: Sequence[Card]) -> Noted:
    note, group = make_note(selection, cards=cards), selection.group.name if selection.group else ""
    path, page = selection.store.note_path(note.chain, group), note.html.encode()
    if not (path.is_file() and path.read_bytes() == page):
        replace_file(path, page)
    return Noted(note, path)


def _ends_with(path: Path, end: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(end)))
        return file.read() == end
