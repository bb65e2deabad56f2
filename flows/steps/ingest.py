"""Merges bars from files or the source into the store."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NoReturn

import pandas as pd

from kohmap.data.bars import make_bars
from kohmap.data.breaks.declared import Splits
from kohmap.data.identity import SymbolChooser
from kohmap.data.instruments import UNNAMED, guess_kind, is_simulated
from kohmap.data.merge import Marks, Merge, merge_bars
from kohmap.data.reader import Dropped, Reading, ReadOptions, read_symbols
from kohmap.data.reader.paths import Start
from kohmap.data.reader.reading import Remarks
from kohmap.data.store.bars import add_bars, fingerprint_bars, load_marked_bars
from kohmap.data.store.draft import drafting
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.data.store.manifest import Action, State
from kohmap.errors import InputError, StoreError

from ..settings import Settings
from . import Files, Job, Request
from .declare import Declarations, Declared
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
        return [*self.notes, *map(str, self.dropped)]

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


Plan = Callable[[], "PendingBars"]
"""Reads and merges one symbol's bars, in any process, and writes nothing."""


def store_bars(
    plan: Plan, prefect_run: str | None, prepare: Callable[[PendingBars], list[Job]] | None = None
) -> Stored:
    """With `prepare`, the bars are stored only if it can make their jobs. Else they have none."""
    pending = plan()
    jobs = prepare(pending) if prepare else []
    return Stored(pending.series.symbol, pending.save(prefect_run), jobs)


def make_jobs(request: Request, settings: Settings, series: SeriesStore) -> list[Job]:
    request = replace(request, files=Files())  # or each job would carry every symbol's path
    limit = settings.source_of(series.symbol).stale_after_days
    return [Job(request, series, name, model, limit) for name, model in settings.models.items()]


def prepare_jobs(request: Request, settings: Settings, plan: PendingBars) -> list[Job]:
    """With the inputs of the first that can use the merged bars. Raises if none can."""
    jobs, errors = make_jobs(request, settings, plan.series), []
    if plan.state.chains and not plan.has_changes:  # the chains may have nothing to compute
        return jobs
    bars = plan.merge.bars
    for number, job in enumerate(jobs):
        try:
            inputs = gather_inputs(job, bars, plan.marks.reference, fingerprint_bars(bars))
            jobs[number] = replace(job, inputs=inputs)
            return jobs
        except InputError as error:
            errors.append(error)
    # The remarks may tell why a long file has given few bars.
    raise InputError("\n  ".join([str(errors[0]), *plan.summary().remarks])) from errors[0]


def plan_files(
    store: Store, files: Files, symbol: str | None, settings: Settings, start: Start | None = None
) -> dict[str, Plan]:
    """For each instrument in the files, by its name there."""
    found = read_symbols(files.paths, ReadOptions(symbol, files.date_format, files.columns), start)
    declarations = Declarations.read(files, settings).among(len(found))
    chooser = SymbolChooser(store, settings.symbols, files.mode)
    owners = {name: name for name in found}

    def plan(name: str) -> Plan:
        if symbol or found[name].has_ticker or chooser.knows(name):
            return partial(_plan_read, declarations.of(store.series(name)), found[name].read)
        reading = found[name].read()  # whose bars must tell
        series = store.series(chooser.choose(reading))
        if (owner := owners.setdefault(series.symbol, name)) != name:
            raise InputError(
                f"These bars and those named {owner} both seem to be {series.symbol}'s. To read "
                f"them as one series, add --symbol {series.symbol}."
            )
        return partial(plan_merge, declarations.of(series), reading)

    plans = {}
    for name in found:
        try:
            plans[name] = plan(name)
        except InputError as error:
            plans[name] = partial(_refuse, error)
    return plans


def _plan_read(declared: Declared, read: Callable[[], Reading]) -> PendingBars:
    return plan_merge(declared, read())


def _refuse(error: InputError) -> NoReturn:
    raise error


def plan_declared(declared: Declared) -> PendingBars:
    """For declaring the splits, dividends or kind of bars that are already stored."""
    return plan_merge(declared, Reading(declared.series.symbol, make_bars([], {})))


def plan_merge(declared: Declared, reading: Reading, listed: Splits | None = None) -> PendingBars:
    """Finds every reason to refuse the reading. `listed` are the exchange's splits."""
    series, files, remarks = declared.series, declared.files, Remarks()
    state = series.state()
    if state.reference.basket or (declared.is_basket and not state.bars):
        raise InputError(
            f"{series.symbol} is a basket, so its bars, splits and dividends are its members'. "
            "Nothing was stored. Choose another --symbol, or leave it out to read the members' "
            "files."
        )
    reference = declared.apply(state.reference, remarks)
    is_new = bool(files.dividends) or reference.dividends != state.reference.dividends
    unfinished = reading.unfinished or files.unfinished
    marks = Marks(unfinished, files.splits, listed or {}, reference, is_new)
    try:
        stored = load_marked_bars(series, state)
    except StoreError:
        if files.mode != "replace":  # which is the way to rebuild damaged bars
            raise
        stored = make_bars([], {})
    try:
        merge = merge_bars(stored, reading.bars, files.mode, marks, series.symbol)
    except InputError as error:
        raise InputError(f"{series.symbol}: {error}") from error
    return PendingBars(declared, state, reading, marks, merge, remarks)


@dataclass(frozen=True)
class PendingBars:
    """A reading merged, in memory, with the bars that were stored in `state`."""

    declared: Declared
    state: State
    reading: Reading
    marks: Marks
    merge: Merge
    remarks: Remarks
    """On the declarations."""

    @property
    def series(self) -> SeriesStore:
        return self.declared.series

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
                plan = plan_merge(self.declared, self.reading, self.marks.listed)
            summary, bars, reference = plan.summary(), plan.merge.bars, plan.marks.reference
            state, changes = before, []
            if plan.merge.first_change is not None:
                shared = int(bars.index.searchsorted(pd.Timestamp(plan.merge.first_change)))
                state = add_bars(draft, bars, shared)
                changes.append(f"bars: {summary.changes}")
            if reference.dividends != before.reference.dividends:
                changes.append(f"dividends: {len(reference.dividends):,} listed")
            if reference.kind != before.reference.kind:
                changes.append(f"kind: {reference.kind}")
            if changes:
                action = Action("ingest", "; ".join(changes), prefect_run=prefect_run)
                draft.commit(action, replace(state, reference=reference))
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
