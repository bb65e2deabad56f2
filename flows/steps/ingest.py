"""Merges bars from files or the source into the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import pandas as pd

from kohmap.data.bars import make_bars
from kohmap.data.breaks.declared import Splits
from kohmap.data.identity import SymbolChooser
from kohmap.data.instruments import UNNAMED, guess_kind, is_simulated
from kohmap.data.merge import Marks, Merge, merge_bars
from kohmap.data.reader import Dropped, Reading, ReadOptions, read_symbols
from kohmap.data.reader.reading import Remarks
from kohmap.data.store.bars import fingerprint_bars, load_marked_bars, to_table
from kohmap.data.store.draft import drafting
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.data.store.manifest import Action, State
from kohmap.errors import InputError, StoreError

from ..settings import Settings
from . import Files, Job, Request
from .declare import Declarations
from .prepare import gather_inputs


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

    @property
    def remarks(self) -> list[str]:
        dropped = (f"dropped {d.rows:,} row(s): {d.reason} ({d.where})" for d in self.dropped)
        return [*self.notes, *dropped]

    def __str__(self) -> str:
        read = f"{self.bars:,} bar{'s' * (self.bars > 1)} from {self.first} to {self.last}"
        none = "no bars read" + f", {self.revised:,} stored one(s) revised" * bool(self.revised)
        head = f"{self.symbol}: {f'{read}: {self.changes}' if self.bars else none}."
        return "\n  ".join([head, *self.remarks])


@dataclass(frozen=True)
class Stored:
    """A symbol whose bars are ready."""

    symbol: str
    ingested: Ingested | None
    """None if nothing was read."""
    jobs: list[Job]


def store_bars(request: Request, settings: Settings, plan: "PendingBars", alone: bool) -> Stored:
    """A run's only symbol is stored only if a model can use it. Among others, it can wait."""
    series = plan.series
    jobs = prepare_jobs(request, settings, plan) if alone else make_jobs(request, settings, series)
    return Stored(series.symbol, plan.save(request.prefect_run), jobs)


def make_jobs(request: Request, settings: Settings, series: SeriesStore) -> list[Job]:
    limit = settings.source_of(series.symbol).stale_after_days
    return [Job(request, series, name, model, limit) for name, model in settings.models.items()]


def prepare_jobs(request: Request, settings: Settings, plan: "PendingBars") -> list[Job]:
    """With the inputs of the first that can use the merged bars. Raises if none can."""
    jobs, errors = make_jobs(request, settings, plan.series), []
    for number, job in enumerate(jobs):
        try:
            jobs[number] = replace(
                job, inputs=gather_inputs(job, plan.merge.bars, plan.marks.reference)
            )
            return jobs
        except InputError as error:
            errors.append(error)
    # The remarks may tell why a long file has given few bars.
    raise InputError("\n  ".join([str(errors[0]), *plan.summary().remarks])) from errors[0]


def plan_files(
    store: Store, stored: Sequence[str], files: Files, symbol: str | None, settings: Settings
) -> dict[str, Callable[[], "PendingBars"]]:
    """For each instrument in the files: a function that reads and merges it, and writes nothing."""
    readers = read_symbols(files.paths, ReadOptions(symbol, files.date_format, files.columns))
    if files.splits and len(readers) > 1:
        raise InputError("A split is one instrument's, and there are several. Add --symbol.")
    declarations = Declarations.read(files, settings).among(len(readers))
    chooser = None if symbol else SymbolChooser(store, stored, settings.symbols, files.mode)
    owners = {name: name for name in readers}

    def plan(name: str) -> PendingBars:
        reading = readers[name]()
        series = store.series(chooser.choose(reading) if chooser else name)
        if (owner := owners.setdefault(series.symbol, name)) != name:
            raise InputError(
                f"These bars and those named {owner} both seem to be {series.symbol}'s. To read "
                f"them as one series, add --symbol {series.symbol}."
            )
        reading = replace(reading, unfinished=reading.unfinished or files.unfinished)
        return plan_merge(series, reading, declarations, settings)

    return {name: partial(plan, name) for name in readers}


def plan_declared(
    series: SeriesStore, declarations: Declarations, settings: Settings
) -> "PendingBars":
    """For declaring the splits, dividends or kind of bars that are already stored."""
    return plan_merge(series, Reading(series.symbol, make_bars([], {})), declarations, settings)


def plan_merge(
    series: SeriesStore,
    reading: Reading,
    declarations: Declarations,
    settings: Settings,
    listed: Splits | None = None,
) -> "PendingBars":
    """Finds every reason to refuse the reading. `listed` are the exchange's splits."""
    state = series.state()
    if series.symbol in settings.baskets and not state.bars:
        raise _refuse_basket(series.symbol)
    declared = {**settings.splits.get(series.symbol, {}), **declarations.files.splits}
    marks = Marks(reading.unfinished, declared, listed or {})
    return PendingBars.make(series, state, reading, declarations, marks)


def _refuse_basket(symbol: str) -> InputError:
    return InputError(
        f"{symbol} is a basket, so its bars, splits and dividends are its members'. Nothing was "
        "stored. Choose another --symbol, or leave it out to read the members' files."
    )


@dataclass(frozen=True)
class PendingBars:
    """A reading merged, in memory, with the bars that were stored in `state`."""

    series: SeriesStore
    state: State
    reading: Reading
    declarations: Declarations
    marks: Marks
    merge: Merge
    remarks: Remarks
    """On the declarations."""

    @classmethod
    def make(
        cls,
        series: SeriesStore,
        state: State,
        reading: Reading,
        declarations: Declarations,
        marks: Marks,
    ) -> "PendingBars":
        if state.reference.basket:
            raise _refuse_basket(series.symbol)
        mode, remarks = declarations.files.mode, Remarks()
        reference = declarations.apply(series.symbol, state.reference, remarks)
        is_new = (
            bool(declarations.files.dividends) or reference.dividends != state.reference.dividends
        )
        marks = replace(marks, reference=reference, is_new_list=is_new)
        try:
            stored = load_marked_bars(series, state)
        except StoreError:
            if mode != "replace":  # which is the way to rebuild damaged bars
                raise
            stored = make_bars([], {})
        try:
            merge = merge_bars(stored, reading.bars, mode, marks, series.symbol)
        except InputError as error:
            raise InputError(f"{series.symbol}: {error}") from error
        return cls(series, state, reading, declarations, marks, merge, remarks)

    @property
    def has_changes(self) -> bool:
        return self.merge.first_change is not None or self.marks.reference != self.state.reference

    def save(self, prefect_run: str | None = None) -> Ingested:
        if not self.has_changes:
            return self.summary()
        with drafting(self.series) as draft:
            plan, before = self, draft.before
            if (before.bars, before.reference) != (self.state.bars, self.state.reference):
                # Another writer came first.
                plan = PendingBars.make(
                    self.series, before, self.reading, self.declarations, self.marks
                )
            summary, bars = plan.summary(), plan.merge.bars
            state, changes = replace(before, reference=plan.marks.reference), []
            if plan.merge.first_change is not None:
                shared = int(bars.index.searchsorted(pd.Timestamp(plan.merge.first_change)))
                pieces = draft.add_table("bars", to_table(bars), before.bars, shared)
                state = replace(state, bars=pieces, bars_fingerprint=fingerprint_bars(bars))
                changes.append(f"bars: {summary.changes}")
            if state.reference.dividends != before.reference.dividends:
                changes.append(f"dividends: {len(state.reference.dividends):,} listed")
            if state.reference.kind != before.reference.kind:
                changes.append(f"kind: {state.reference.kind}")
            if changes:
                draft.commit(Action("ingest", "; ".join(changes), prefect_run=prefect_run), state)
        return summary

    def summary(self) -> Ingested:
        reading, merge, symbol = self.reading, self.merge, self.series.symbol
        dates = reading.bars.index
        first, last = (dates[0].date(), dates[-1].date()) if len(dates) else (None, None)
        counts = (merge.added, merge.revised, merge.unchanged)
        notes = (*reading.notes, *self.remarks.notes, *merge.notes)
        is_guessed = not (self.state.bars or self.marks.reference.kind or is_simulated(symbol))
        if symbol == UNNAMED and not self.state.bars:
            notes += ("nothing says which instrument this is: --symbol gives bars a name",)
        elif is_guessed and guess_kind(symbol) == "other":
            notes += ("it is taken for neither a share nor an index: --kind says otherwise",)
        dropped = (*reading.dropped, *self.remarks.dropped.values())
        return Ingested(symbol, len(dates), first, last, *counts, dropped, notes)
