"""Refreshes the store's morning note, once for all of a run's symbols."""

from pathlib import Path

from kohmap.data.store.draft import replace_file
from kohmap.data.store.layout import Store
from kohmap.views.language import use_language
from kohmap.views.note.page import Note, make_note
from kohmap.views.note.paths import latest_path
from kohmap.views.reading import with_chain

from . import Request


def refresh_note(request: Request) -> tuple[Note, Path] | None:
    """Writes what `kohmap note` would. None if no symbol has the chain yet."""
    store = Store.at(request.store)
    if not (all_series := with_chain(store.all_series(), request.config)):
        return None
    with use_language(request.lang):
        note = make_note(all_series, request.config)
    path, page = latest_path(store, note), note.html.encode()
    if not (path.exists() and path.read_bytes() == page):
        replace_file(path, page)
    return note, path
