"""Withdraws something from the store, and from the store's pages too."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kohmap.data.store.groups import GroupRemoval
from kohmap.data.store.layout import DEFAULT_CHAIN, Store, file_name
from kohmap.data.store.manifest import count_rows
from kohmap.data.store.removal import Removal
from kohmap.errors import InputError
from kohmap.record import Selection
from kohmap.views.language import use_language

from .site import language_of, update_links
from .steps.pages import write_note, write_symbol_pages


@dataclass(frozen=True)
class RemovalWithPages(Removal):
    def carry_out(self) -> None:
        """The pages go first, so that no fault leaves one that shows what is gone."""
        series, store, names = self.series, self.series.store, self.chains or self.state.chains
        own = {name: (series.report_path(name), series.note_path(name)) for name in names}
        shared = {
            name: (store.note_path(name), *store.group_notes(name))
            for name in {*names, DEFAULT_CHAIN}
        }
        reports = {name: language_of(*pages) for name, pages in own.items()}
        notes = {name: language_of(*pages) for name, pages in shared.items()}
        _take_down(store, (page for pages in (*own.values(), *shared.values()) for page in pages))
        super().carry_out()
        # The snapshots after withdrawn bars rest on them, until a run computes those again.
        if self.rows and self.rows.stop < count_rows(self.state.bars):
            return
        for name in series.state().chains:
            if lang := reports.get(name):
                with use_language(lang):
                    write_symbol_pages(series, name)
        for name, lang in notes.items():
            if lang:
                with use_language(lang), suppress(InputError):  # no symbol may be left to show
                    write_note(Selection(store, config=None if name == DEFAULT_CHAIN else name))
        update_links(store)


@dataclass(frozen=True)
class GroupRemovalWithPages(GroupRemoval):
    def carry_out(self) -> None:
        store = Store(self.path.parents[1])
        _take_down(store, store.root.glob(f"note*-group-{file_name(self.name)}.html"))
        super().carry_out()


def _take_down(store: Store, pages: Iterable[Path]) -> None:
    for page in [*filter(Path.is_file, pages)]:
        page.unlink()
    update_links(store)
