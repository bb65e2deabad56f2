"""Merges bars from files or the source into the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from kohmap.data.bars import make_bars
from kohmap.data.identity import check_source, identify
from kohmap.data.merge import Marks, Merge, MergeMode, merge_bars
from kohmap.data.reader import Dropped, Reading, ReadOptions, read_bars, read_symbols
from kohmap.data.source import SourceSettings
from kohmap.data.store.archive import SIMULATED, UNNAMED, Archive, Store
from kohmap.data.store.bars import fingerprint_bars, load_bars, load_marked_bars, to_table
from kohmap.data.store.draft import drafting
from kohmap.data.store.records import Action, State
from kohmap.errors import InputError, StoreError

from . import Files

SplitsBySymbol = Mapping[str, Mapping[date, float]]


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
        read = f"{self.bars:,} bar{'s' * (self.bars > 1)} from {self.first} to {self.last}"
        none = "no bars read" + f", {self.revised:,} stored one(s) revised" * bool(self.revised)
        dropped = (f"dropped {d.rows:,} row(s): {d.reason} ({d.where})" for d in self.dropped)
        head = f"{self.symbol}: {f'{read}: {self.changes}' if self.bars else none}."
        return "\n  ".join([head, *self.notes, *dropped])


def read_files(
    store: Store, files: Files, symbol: str | None, listed: Sequence[str]
) -> list[Reading]:
    """Each reading has a symbol. `listed` are those in the settings."""
    options = ReadOptions(symbol, files.date_format, files.columns)
    return [
        replace(
            reading,
            symbol=identify(store, reading, files.paths, listed, files.mode),
            unfinished=reading.unfinished or files.unfinished,
        )
        for reading in read_symbols(files.paths, options)
    ]


def read_nothing(archive: Archive) -> Reading:
    """For declaring splits of bars that are already stored."""
    return Reading(archive.symbol, make_bars([], {}))


def read_source(archive: Archive, source: SourceSettings, siblings: frozenset[str]) -> Reading:
    """If the source serves `siblings` too, its rows or files must name this symbol."""
    if source.path:
        formats = (source.date_format, source.columns)
        options = ReadOptions(archive.symbol, *formats, bool(siblings), siblings)
        reading = read_bars([Path(source.path)], options)
        check_source(reading, archive, Path(source.path))
        return reading
    if archive.symbol == UNNAMED:
        raise InputError(
            f"The stored bars came with no name ({UNNAMED}), so there is nothing to ask the "
            "exchange for. Give a file, or a --symbol."
        )
    if archive.symbol == SIMULATED:
        raise InputError(
            f"{SIMULATED} is the demo's market, which the exchange does not have. "
            "Give a file, or a real --symbol."
        )
    from kohmap.data.exchange import download_bars  # only a download should pay for httpx

    return download_bars(archive.symbol, load_bars(archive, archive.state()), source)


def plan_merges(
    store: Store,
    readings: Sequence[Reading],
    files: Files,
    declared: SplitsBySymbol | None = None,
    listed: SplitsBySymbol | None = None,
) -> list["PendingBars"]:
    """Finds every reason to refuse the readings, and writes nothing.

    `declared` are the splits in the settings, and `listed` the exchange's.
    """
    if files.splits and len(readings) > 1:
        raise InputError("A split is one instrument's, and there are several. Add --symbol.")
    plans = []
    for reading in readings:
        archive = store.archive(reading.symbol or "")
        own, exchange = ((given or {}).get(archive.symbol, {}) for given in (declared, listed))
        marks = Marks(reading.unfinished, {**own, **files.splits}, exchange)
        plans.append(PendingBars.make(archive, archive.state(), reading, files.mode, marks))
    return plans


@dataclass(frozen=True)
class PendingBars:
    """A reading merged, in memory, with the bars that were stored in `state`."""

    archive: Archive
    state: State
    reading: Reading
    mode: MergeMode
    marks: Marks
    merge: Merge

    @classmethod
    def make(
        cls, archive: Archive, state: State, reading: Reading, mode: MergeMode, marks: Marks
    ) -> "PendingBars":
        try:
            stored = load_marked_bars(archive, state)
        except StoreError:
            if mode != "replace":  # which is the way to rebuild damaged bars
                raise
            stored = make_bars([], {})
        try:
            merge = merge_bars(stored, reading.bars, mode, marks, archive.symbol)
        except InputError as error:
            raise InputError(f"{archive.symbol}: {error}") from error
        return cls(archive, state, reading, mode, marks, merge)

    def save(self, prefect_run: str | None = None) -> Ingested:
        if self.merge.first_change is None:
            return self._summary()
        with drafting(self.archive) as draft:
            plan, before = self, draft.before
            if before.bars != self.state.bars:  # another writer came first
                plan = PendingBars.make(self.archive, before, self.reading, self.mode, self.marks)
            summary, bars = plan._summary(), plan.merge.bars
            if plan.merge.first_change is not None:
                shared = int(bars.index.searchsorted(pd.Timestamp(plan.merge.first_change)))
                pieces = draft.add_table("bars", to_table(bars), before.bars, shared)
                action = Action("ingest", f"bars: {summary.changes}", prefect_run=prefect_run)
                draft.commit(action, State(pieces, fingerprint_bars(bars), before.chains))
        return summary

    def _summary(self) -> Ingested:
        reading, merge, symbol = self.reading, self.merge, self.archive.symbol
        dates = reading.bars.index
        first, last = (dates[0].date(), dates[-1].date()) if len(dates) else (None, None)
        counts = (merge.added, merge.revised, merge.unchanged)
        notes = (*reading.notes, *merge.notes)
        if symbol == UNNAMED and not self.state.bars:
            notes += ("nothing says which instrument this is: --symbol gives bars a name",)
        return Ingested(symbol, len(dates), first, last, *counts, reading.dropped, notes)
