"""A whole run: bars, snapshots, reports, cards and notifications, in that order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import pandas as pd

from kohmap.data.exchange import SourceSettings
from kohmap.data.store.archive import Archive, Store
from kohmap.errors import InputError, KohmapError, SourceError, explain_each
from kohmap.flows.ingest import Ingested, Plan, plan_merges, read_files, read_source
from kohmap.flows.inputs import gather_inputs
from kohmap.flows.notify import Notifier
from kohmap.flows.progress import log
from kohmap.flows.request import Job, Request
from kohmap.flows.settings import Settings, load_settings
from kohmap.flows.stages import Stages
from kohmap.flows.update import Updated, update_chain
from kohmap.views.card import Card, make_card
from kohmap.views.chain import open_chain
from kohmap.views.notices import stale_notice

T = TypeVar("T")
_UNANSWERED = 3
"""Failed downloads in a row after which the exchange is taken to be down."""


@dataclass(frozen=True)
class Outcome:
    """What a run did. A backfill makes no cards."""

    ingested: list[Ingested] = field(default_factory=list)
    updated: list[Updated] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    failures: dict[str, Exception] = field(default_factory=dict)
    """By symbol, or by symbol and chain."""

    @property
    def card(self) -> Card:
        """The first card, which for one symbol and one model is the only one."""
        return self.cards[0]


class PartialFailure(KohmapError):
    """Some symbols or variants failed. `outcome` has the others, which are complete."""

    def __init__(self, outcome: Outcome) -> None:
        failures = outcome.failures
        super().__init__(f"{len(failures)} part(s) of the run failed:\n{explain_each(failures)}")
        self.outcome = outcome
        if all(isinstance(error, InputError) for error in failures.values()):
            self.exit_code = InputError.exit_code


def execute(request: Request, make_stages: Callable[..., Stages] = Stages) -> Outcome:
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        with make_stages(settings.run) as stages:
            outcome = _Run(request, settings, stages, notifier).execute()
    notifier.failures(outcome.failures)
    if len(outcome.failures) == 1 and not outcome.updated:
        raise next(iter(outcome.failures.values()))
    if outcome.failures:
        raise PartialFailure(outcome)
    return outcome


def check_request(request: Request) -> None:
    """Raises what the run would raise for its settings and files, and writes nothing."""
    with Notifier.from_environment(request).watching():
        settings = load_settings(request.config)
        if request.files.paths:
            _plan_files(request, settings)


@dataclass(frozen=True)
class _Run:
    request: Request
    settings: Settings
    stages: Stages
    notifier: Notifier
    outcome: Outcome = field(default_factory=Outcome)

    def execute(self) -> Outcome:
        request, outcome = self.request, self.outcome
        store = Store.at(request.store)
        symbols = self._ingest_files() if request.files.paths else self._ingest_source(store)
        jobs = [
            job
            for symbol in symbols
            for job in _jobs(request, self.settings, store.archive(symbol))
        ]
        jobs = [replace(job, alone=len(jobs) == 1) for job in jobs]

        for updated in self._each(update_chain, jobs):
            log.info("%s", updated)
            outcome.updated.append(updated)
        jobs = [job for job in jobs if str(job) not in outcome.failures]
        if request.report:
            for path in self._each(refresh_report, jobs):
                log.info("Report: %s", path)
        for job in jobs if request.kind == "daily" else ():
            with self._guard(str(job)):
                card = self.stages.call(show_card, str(job), job, self.settings.source)
                outcome.cards.append(card)
                self.notifier.news(job, self.settings.source.stale_after_days)
        return outcome

    def _ingest_files(self) -> list[str]:
        return self._report(self.stages.call(ingest_files, "files", self.request, self.settings))

    def _ingest_source(self, store: Store) -> list[str]:
        """The symbols whose bars are ready. Second series come first, since features need them."""
        request, settings = self.request, self.settings
        named = [request.symbol] if request.symbol else settings.symbols or [store.default_symbol()]
        has_source, failures = settings.source != SourceSettings(), self.outcome.failures
        self.stages.expect(len(named) * len(settings.models))
        unanswered = 0
        for symbol in dict.fromkeys([*settings.other_symbols, *named]):
            with self._guard(symbol):
                archive = store.archive(symbol)
                # A backfill replays stored bars; it turns to a source only to start from nothing.
                if request.kind == "backfill" and (archive.steps() or not has_source):
                    continue
                if unanswered >= _UNANSWERED:
                    raise SourceError("Not tried, since the exchange failed for those before it.")
                self._report(self.stages.call(ingest_source, symbol, request, settings, archive))
            unanswered = unanswered + 1 if isinstance(failures.get(symbol), SourceError) else 0
        return [symbol for symbol in named if symbol not in failures]

    def _report(self, ingested: Sequence[Ingested]) -> list[str]:
        for summary in ingested:
            log.info("%s", summary)
        self.outcome.ingested.extend(ingested)
        return [summary.symbol for summary in ingested]

    def _each(self, stage: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[T]:
        # The longest first, so that the workers finish together.
        jobs = sorted(jobs, key=_length, reverse=True) if len(jobs) > 1 else jobs
        for job, result in zip(jobs, self.stages.each(stage, jobs), strict=True):
            with self._guard(str(job)):
                yield result()

    @contextmanager
    def _guard(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever stops one symbol must not stop the others
            self.outcome.failures[name] = error


def ingest_files(request: Request, settings: Settings) -> list[Ingested]:
    return [plan.publish(request.prefect_run) for plan in _plan_files(request, settings)]


def ingest_source(request: Request, settings: Settings, archive: Archive) -> list[Ingested]:
    symbol, others = archive.symbol, settings.other_symbols
    siblings = frozenset({*settings.symbols, *others} - {symbol})
    reading = replace(read_source(archive, settings.source, siblings), symbol=symbol)
    check = None if symbol in others else partial(_check_bars, request, settings)
    plans = plan_merges(archive.store, [reading], request.files.mode, check)
    return [plan.publish(request.prefect_run) for plan in plans]


def refresh_report(job: Job) -> str:
    """Writes the chain's latest report, unless the one there is newer than the last step."""
    archive = job.archive
    path, last_step = archive.report_path(job.chain), archive.runs / archive.steps()[-1]
    if not path.exists() or path.stat().st_mtime_ns <= last_step.stat().st_mtime_ns:
        from kohmap.data.store.draft import replace_file
        from kohmap.views.report.page import render_report

        replace_file(path, render_report(open_chain(archive, archive.state(), job.chain)).encode())
    return str(path)


def show_card(job: Job, source: SourceSettings) -> Card:
    chain = open_chain(job.archive, job.archive.state(), job.chain).as_of(job.request.end)
    stale = job.request.end is None and stale_notice(chain, source.stale_after_days)
    return make_card(chain, [stale] if stale else [])


def _jobs(request: Request, settings: Settings, archive: Archive) -> list[Job]:
    return [Job(request, archive, chain, model) for chain, model in settings.models.items()]


def _length(job: Job) -> int:
    try:
        return sum(piece.rows for piece in job.archive.state().bars)
    except KohmapError:  # the job itself will report it
        return 0


def _plan_files(request: Request, settings: Settings) -> list[Plan]:
    store = Store.at(request.store)
    readings = read_files(store, request.files, request.symbol, settings.symbols)
    # Among several symbols, one whose history is too short fails alone, in its own job.
    check = partial(_check_bars, request, settings) if len(readings) == 1 else None
    return plan_merges(store, readings, request.files.mode, check)


def _check_bars(request: Request, settings: Settings, archive: Archive, bars: pd.DataFrame) -> None:
    """Bars that none of the models could use are refused before they are stored."""
    errors = []
    for job in _jobs(request, settings, archive):
        try:
            gather_inputs(job, bars)
        except InputError as error:
            errors.append(error)
        else:
            return
    raise errors[0]
