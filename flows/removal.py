"""Withdraws something from the store, and from the store's pages too."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kohmap.data.store.layout import DEFAULT_CHAIN
from kohmap.data.store.removal import Removal
from kohmap.errors import InputError
from kohmap.record import Selection
from kohmap.views.language import use_language

from .steps.pages import write_note, write_report


@dataclass(frozen=True)
class RemovalWithPages(Removal):
    def carry_out(self) -> None:
        """The pages go first, so that no fault leaves one that shows what is gone."""
        series, store, names = self.series, self.series.store, self.chains or self.state.chains
        reports = {name: _take_down(series.report_path(name)) for name in names}
        notes = {name: _take_down(store.note_path(name)) for name in {*names, DEFAULT_CHAIN}}
        for page in (page for name in notes for page in store.group_notes(name)):
            page.unlink()
        super().carry_out()
        # The snapshots after withdrawn bars rest on them, until a run computes those again.
        if self.rows and self.rows.stop < sum(piece.rows for piece in self.state.bars):
            return
        for name in series.state().chains:
            if lang := reports.get(name):
                with use_language(lang):
                    write_report(series, name)
        for name, lang in notes.items():
            if lang:
                with use_language(lang), suppress(InputError):  # no symbol may be left to show
                    write_note(Selection(store, config=None if name == DEFAULT_CHAIN else name))


def _take_down(page: Path) -> str | None:
    """Deletes a page if there is one, and gives its language."""
    if not page.is_file():
        return None
    found = re.search(rb'<html lang="([\w-]+)"', page.read_bytes())
    page.unlink()
    return found[1].decode() if found else None
