"""Merges bars from files or the source into the store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from kohmap.data.bars import make_bars
from kohmap.data.merge import Merge, MergeMode, merge_bars
from kohmap.data.reader import Dropped, Reading, ReadOptions, read_bars, read_symbols
from kohmap.data.source import SourceSettings
from kohmap.data.store.archive import SIMULATED, Archive, Store
from kohmap.data.store.bars import fingerprint_bars, load_bars, to_table
from kohmap.data.store.draft import drafting, shared_rows
from kohmap.data.store.records import Action, State
from kohmap.errors import InputError, StoreError

from . import Files


@dataclass(frozen=True)
class Ingested:
    """What was understood, and what it changed."""

    symbol: str
    bars: int
    first: date | None
    last: date | None
    added: int
    revised: int
    unchanged: int
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]

    @property
    def changes(self) -> str:
        return f"{self.added:,} added, {self.revised:,} revised, {self.unchanged:,} unchanged"

    def __str__(self) -> str:
        span = f" from {self.first} to {self.last}" if self.bars else ""
        dropped = (f"dropped {d.rows:,} row(s): {d.reason} ({d.where})" for d in self.dropped)
        head = f"{self.symbol}: {self.bars:,} bars{span}: {self.changes}."
        return "\n  ".join([head, *self.notes, *dropped])


def read_files(
    store: Store, files: Files, symbol: str | None, listed: Sequence[str]
) -> list[Reading]:
    """Each reading has a symbol: `symbol`, the ticker, the only one listed, or the store's."""
    unnamed = listed[0] if len(listed) == 1 else store.default_symbol(for_new_bars=True)
    options = ReadOptions(symbol, files.date_format, files.columns)
    return [
        replace(reading, symbol=reading.symbol or unnamed)
        for reading in read_symbols(files.paths, options)
    ]


def read_source(archive: Archive, source: SourceSettings, siblings: frozenset[str]) -> Reading:
    """If the source serves `siblings` too, its rows or files must name this symbol."""
    if source.path:
        formats = (source.date_format, source.columns)
        options = ReadOptions(archive.symbol, *formats, bool(siblings), siblings)
        return read_bars([Path(source.path)], options)
    if archive.symbol == SIMULATED:
        raise InputError(
            f"{SIMULATED} is the demo's market, which the exchange does not have. "
            "Give a file, or a real --symbol."
        )
    from kohmap.data.exchange import download_bars  # only a download should pay for httpx

    return download_bars(archive.symbol, load_bars(archive, archive.state()), source)


def plan_merges(store: Store, readings: Sequence[Reading], mode: MergeMode) -> list["PendingBars"]:
    """Finds every reason to refuse the readings, and writes nothing."""
    archives = [store.archive(reading.symbol or "") for reading in readings]
    return [
        PendingBars.make(a, a.state(), r, mode) for a, r in zip(archives, readings, strict=True)
    ]


@dataclass(frozen=True)
class PendingBars:
    """A reading merged, in memory, with the bars that were stored in `state`."""

    archive: Archive
    state: State
    reading: Reading
    mode: MergeMode
    stored: pd.DataFrame
    merge: Merge

    @classmethod
    def make(
        cls, archive: Archive, state: State, reading: Reading, mode: MergeMode
    ) -> "PendingBars":
        try:
            stored = load_bars(archive, state)
        except StoreError:
            if mode != "replace":  # which is the way to rebuild damaged bars
                raise
            stored = make_bars([], {})
        try:
            merge = merge_bars(stored, reading.bars, mode)
        except InputError as error:
            raise InputError(f"{archive.symbol}: {error}") from error
        return cls(archive, state, reading, mode, stored, merge)

    def save(self, prefect_run: str | None = None) -> Ingested:
        if self.merge.first_change is None:
            return self._summary()
        with drafting(self.archive) as draft:
            plan = self
            if draft.before.bars != self.state.bars:  # another writer came first
                plan = PendingBars.make(self.archive, draft.before, self.reading, self.mode)
            summary, bars = plan._summary(), plan.merge.bars
            if plan.merge.first_change is not None:
                table = to_table(bars)
                shared = shared_rows(to_table(plan.stored), table)
                pieces = draft.add_table("bars", table, draft.before.bars, shared)
                action = Action("ingest", f"bars: {summary.changes}", prefect_run=prefect_run)
                draft.publish(action, State(pieces, fingerprint_bars(bars), draft.before.chains))
        return summary

    def _summary(self) -> Ingested:
        reading, merge = self.reading, self.merge
        dates = reading.bars.index
        first, last = (dates[0].date(), dates[-1].date()) if len(dates) else (None, None)
        counts = (merge.added, merge.revised, merge.unchanged)
        removed = f"{merge.removed:,} stored bars were removed; earlier runs still have them"
        notes = (*reading.notes, *merge.notes, *[removed] * bool(merge.removed))
        symbol = self.archive.symbol
        return Ingested(symbol, len(dates), first, last, *counts, reading.dropped, notes)
