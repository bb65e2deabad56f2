"""A whole run: bars, snapshots, reports, cards and notifications, in that order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import pandas as pd

from kohmap.data.source import SourceSettings
from kohmap.data.store.archive import Archive, Store
from kohmap.data.store.chain import open_chain
from kohmap.errors import InputError, KohmapError, SourceError, explain_each
from kohmap.views.card import Card, make_card
from kohmap.views.notices import stale_notices

from .runtime.progress import log
from .runtime.workers import Workers
from .settings import Settings, load_settings
from .steps import Job, Request
from .steps.ingest import Ingested, PendingBars, plan_merges, read_files, read_source
from .steps.notify import Notifier
from .steps.prepare import Inputs, gather_inputs
from .steps.report import refresh_report
from .steps.train import Updated, update_chain

T = TypeVar("T")
_UNANSWERED = 3
"""Failed downloads in a row after which the exchange is taken to be down."""


@dataclass(frozen=True)
class Outcome:
    ingested: list[Ingested] = field(default_factory=list)
    updated: list[Updated] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    """A backfill makes none."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """By symbol, or by symbol and chain."""

    @property
    def card(self) -> Card:
        """The first card, which for one symbol and one model is the only one."""
        return self.cards[0]

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """Notes a part's failure, which must not stop the other parts."""
        self.failures.pop(name, None)
        try:
            yield
        except Exception as error:
            self.failures[name] = error

    def raise_failures(self) -> None:
        if len(self.failures) == 1 and not self.updated:
            raise next(iter(self.failures.values()))
        if self.failures:
            raise PartialFailure(self)


class PartialFailure(KohmapError):
    """Some symbols or variants failed. `outcome` has the others, which are complete."""

    def __init__(self, outcome: Outcome) -> None:
        failures = outcome.failures
        super().__init__(f"{len(failures)} part(s) of the run failed:\n{explain_each(failures)}")
        self.outcome = outcome
        if all(isinstance(error, InputError) for error in failures.values()):
            self.exit_code = InputError.exit_code


def execute(request: Request, make_workers: Callable[..., Workers] = Workers) -> Outcome:
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        with make_workers(settings.run) as workers:
            outcome = _Pipeline(request, settings, workers, notifier).execute()
    notifier.failures(outcome.failures)
    outcome.raise_failures()
    return outcome


def check_request(request: Request) -> None:
    """Raises what the run would raise for its settings and files, and writes nothing."""
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        if request.files.paths:
            _Pipeline(request, settings, Workers(settings.run), notifier).plan_files()


@dataclass(frozen=True)
class _Pipeline:
    request: Request
    settings: Settings
    workers: Workers
    notifier: Notifier
    outcome: Outcome = field(default_factory=Outcome)
    prepared: dict[str, Inputs] = field(default_factory=dict)

    def execute(self) -> Outcome:
        request, outcome, store = self.request, self.outcome, Store.at(self.request.store)
        if request.files.paths:
            symbols = self.workers.run("ingest", self._ingest_files)
        else:
            symbols = self._ingest_source(store)
        jobs = [job for symbol in symbols for job in self._jobs(store.archive(symbol))]
        jobs = [
            replace(job, alone=len(jobs) == 1, inputs=self.prepared.get(str(job))) for job in jobs
        ]

        outcome.updated.extend(self._in_parallel(update_chain, jobs))
        jobs = [replace(job, inputs=None) for job in jobs if str(job) not in outcome.failures]
        if request.report:
            self._in_parallel(refresh_report, jobs)
        if request.kind == "daily":
            cards = {str(job): partial(self._announce, job) for job in jobs}
            outcome.cards.extend(self._in_turn("cards", cards))
        return outcome

    def plan_files(self) -> list[PendingBars]:
        request, store = self.request, Store.at(self.request.store)
        readings = read_files(store, request.files, request.symbol, self.settings.symbols)
        plans = plan_merges(store, readings, request.files.mode)
        # Among several symbols, one whose history is too short fails alone, in its own job.
        if len(plans) == 1:
            self._check_bars(plans[0].archive, plans[0].merge.bars)
        return plans

    def _ingest_files(self) -> list[str]:
        return [self._save(plan).symbol for plan in self.plan_files()]

    def _ingest_source(self, store: Store) -> list[str]:
        """The symbols whose bars are ready. Second series come first, since features need them."""
        request, settings = self.request, self.settings
        named = [request.symbol] if request.symbol else list(settings.symbols)
        named = named or [store.default_symbol(for_new_bars=request.kind == "daily")]
        self.workers.expect(len(named) * len(settings.models))
        archives = [store.archive(symbol) for symbol in (*settings.other_symbols, *named)]
        if request.kind == "backfill":
            # It replays stored bars, and turns to a source only to start from nothing.
            has_source = settings.source != SourceSettings()
            archives = [archive for archive in archives if has_source and not archive.steps()]
        self._in_turn("ingest", {a.symbol: partial(self._fetch, a) for a in archives})
        return [symbol for symbol in named if symbol not in self.outcome.failures]

    def _fetch(self, archive: Archive) -> Ingested:
        symbol, others = archive.symbol, self.settings.other_symbols
        siblings = frozenset({*self.settings.symbols, *others} - {symbol})
        reading = replace(read_source(archive, self.settings.source, siblings), symbol=symbol)
        (plan,) = plan_merges(archive.store, [reading], self.request.files.mode)
        if plan.merge.first_change and symbol not in others:
            self._check_bars(archive, plan.merge.bars)
        return self._save(plan)

    def _check_bars(self, archive: Archive, bars: pd.DataFrame) -> None:
        """Bars that none of the models could use are refused before they are stored."""
        errors = []
        for job in self._jobs(archive):
            try:
                self.prepared[str(job)] = gather_inputs(job, bars)
            except InputError as error:
                errors.append(error)
            else:
                return
        raise errors[0]

    def _save(self, plan: PendingBars) -> Ingested:
        ingested = plan.save(self.request.prefect_run)
        log.info("%s", ingested)
        self.outcome.ingested.append(ingested)
        return ingested

    def _announce(self, job: Job) -> Card:
        archive, end = job.archive, job.request.end
        chain = open_chain(archive, archive.state(), job.chain).as_of(end)
        stale = [] if end else stale_notices(archive.symbol, chain.day().date, job.stale_after_days)
        self.notifier.news(job, stale)
        return make_card(chain, stale)

    def _jobs(self, archive: Archive) -> list[Job]:
        limit, models = self.settings.source.stale_after_days, self.settings.models.items()
        return [Job(self.request, archive, name, model, limit) for name, model in models]

    def _in_parallel(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> list[T]:
        # The longest first, so that the workers finish together.
        jobs, results = sorted(jobs, key=_length, reverse=True), []
        for job, result in zip(jobs, self.workers.each(step, jobs), strict=True):
            with self.outcome.guard(str(job)):
                results.append(result())
                log.info("%s", results[-1])
        return results

    def _in_turn(self, title: str, parts: Mapping[str, Callable[[], T]]) -> list[T]:
        """One step for all parts, since each takes less than a task does. If it is tried again,
        it takes up only the parts that have failed."""
        done: dict[str, T] = {}
        failures = self.outcome.failures

        def attempt() -> None:
            unanswered = 0
            for name in [name for name in parts if name not in done]:
                with self.outcome.guard(name):
                    if unanswered >= _UNANSWERED:
                        raise SourceError("Not tried: the exchange failed for those before it.")
                    done[name] = parts[name]()
                unanswered = unanswered + 1 if isinstance(failures.get(name), SourceError) else 0
            if errors := [failures[name] for name in parts if name not in done]:
                raise min(errors, key=lambda error: isinstance(error, InputError))

        try:
            if parts:
                self.workers.run(title, attempt)
        except Exception as error:
            if error not in failures.values():
                raise
        return [done[name] for name in parts if name in done]


def _length(job: Job) -> int:
    try:
        return sum(piece.rows for piece in job.archive.state().bars)
    except KohmapError:  # the job itself will report it
        return 0
