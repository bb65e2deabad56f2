"""A whole run: bars, snapshots, reports, cards and notifications, in that order."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.archive import SIMULATED, Archive, Store
from kohmap.data.store.chain import chain_name
from kohmap.errors import InputError, KohmapError, SourceError, explain_each
from kohmap.views.card import Card
from kohmap.views.language import ENGLISH, choose_language

from .runtime.progress import log
from .runtime.workers import Stage, Workers
from .settings import Settings, load_settings
from .steps import Files, Job, Request
from .steps.announce import announce, is_note_due
from .steps.fetch import (
    ListedSplits,
    check_bars,
    fetch_bars,
    find_unfilled,
    make_jobs,
    with_formats,
)
from .steps.ingest import Ingested, PendingBars, plan_merges, read_files, read_nothing
from .steps.notify import Message, Notifier, digest
from .steps.prepare import Inputs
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
    lang: str = ENGLISH
    """The language of the cards."""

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
    settings, notifier = _set_up(request)
    with notifier.watching(), make_workers(settings.run) as workers:
        outcome = _Pipeline(request, settings, workers, notifier).execute()
    notifier.failures(outcome.failures)
    outcome.raise_failures()
    return outcome


def check_request(request: Request) -> Notifier:
    """Raises what the run would raise for its settings and files, and writes nothing."""
    settings, notifier = _set_up(request)
    if request.files.paths:
        with notifier.watching():
            _Pipeline(request, settings, Workers(settings.run), notifier).plan_files(request.files)
    return notifier


def _set_up(request: Request) -> tuple[Settings, Notifier]:
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        return settings, replace(notifier, lang=choose_language(request.lang or settings.lang))


class _Pipeline:
    def __init__(
        self, request: Request, settings: Settings, workers: Workers, notifier: Notifier
    ) -> None:
        self.request = replace(request, lang=notifier.lang)
        self.settings, self.workers, self.notifier = settings, workers, notifier
        self.store = Store.at(request.store)
        self.outcome = Outcome(lang=notifier.lang)
        self.prepared: dict[str, Inputs] = {}
        self.listed = ListedSplits()

    def execute(self) -> Outcome:
        request, outcome = self.request, self.outcome
        symbols = (
            self._ingest_files(request.files) if request.files.paths else self._ingest_sources()
        )
        jobs = [job for symbol in symbols for job in self._jobs(self.store.archive(symbol))]
        jobs = [
            replace(job, alone=len(jobs) == 1, inputs=self.prepared.get(str(job))) for job in jobs
        ]

        outcome.updated.extend(self._in_parallel(update_chain, jobs))
        jobs = [replace(job, inputs=None) for job in jobs if str(job) not in outcome.failures]
        if request.report:
            self._in_parallel(refresh_report, jobs)
        if request.kind == "daily":
            self._announce(jobs)
            self._refresh_note()
        else:
            self._name_unfilled()
        return outcome

    def plan_files(self, files: Files) -> list[PendingBars]:
        readings = read_files(self.store, files, self.request.symbol, self.settings.symbols)
        plans = plan_merges(self.store, readings, files, self.settings.splits)
        # Among several symbols, one whose history is too short fails alone, in its own job.
        if len(plans) == 1:
            self.prepared |= check_bars(self._jobs(plans[0].archive), plans[0].merge.bars)
        return plans

    def _ingest_files(self, files: Files) -> list[str]:
        request = self.request

        def ingest() -> list[str]:
            return [self._record(plan.save(request.prefect_run)) for plan in self.plan_files(files)]

        subject = request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        return self.workers.run(Stage("ingest", subject, inputs), ingest)

    def _ingest_sources(self) -> list[str]:
        """The symbols whose bars are ready. Second series come first, since features need them."""
        request, settings, others = self.request, self.settings, self.settings.other_symbols
        named = [request.symbol] if request.symbol else list(settings.symbols)
        source = with_formats(settings.source, request.files)
        if source.path and not (named or others):
            stored = set(self.store.symbols()) - {SIMULATED}
            if not stored or (len(stored) > 1 and request.kind == "daily"):
                # Nothing else says which symbols are meant, so the files do.
                files = replace(
                    request.files, date_format=source.date_format, columns=source.columns
                )
                return self._ingest_files(replace(files, paths=(Path(source.path),)))
        named = named or [self.store.default_symbol(for_new_bars=request.kind == "daily")]
        self._check_file_options([*others, *named])
        self.workers.expect(len(named) * len(settings.models))
        for symbols in (others, [symbol for symbol in named if symbol not in others]):
            archives = [self.store.archive(symbol) for symbol in symbols]
            fetched = [archive for archive in archives if self._reads_source(archive)]
            self._fetch(fetched)
            for archive in archives:
                if archive not in fetched:
                    self._declare_splits(archive)
        return [symbol for symbol in named if symbol not in self.outcome.failures]

    def _check_file_options(self, symbols: list[str]) -> None:
        files, paths = self.request.files, [self.settings.source_of(s).path for s in symbols]
        if (files.date_format or files.columns) and not any(paths):
            raise InputError(
                "--date-format and --columns say how to read a file, and there is none to read. "
                "Give a file, or leave them out."
            )
        if files.splits and len(set(symbols)) > 1:
            raise InputError(
                "A split is one instrument's, and this run reads several. Add --symbol, or "
                "declare it under [splits.NAME] in the settings."
            )

    def _reads_source(self, archive: Archive) -> bool:
        """A backfill replays the stored bars, and turns to a source only for what they lack."""
        request, files = self.request, self.request.files
        if request.kind == "daily":
            return True
        # The exchange is a source by default only where a schedule already downloads from it.
        has_source = self.settings.source_of(archive.symbol) != SourceSettings()
        return (has_source or self.workers.scheduled) and bool(
            not archive.has_bars()
            or files.date_format
            or files.columns
            or find_unfilled(archive, request.start, request.end)
        )

    def _fetch(self, archives: list[Archive]) -> None:
        paths = {a.symbol: self.settings.source_of(a.symbol).path for a in archives}
        parts = {
            a.symbol: partial(fetch_bars, self.request, self.settings, a, self.listed)
            for a in archives
        }
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        # The exchange is asked for one symbol at a time.
        downloads = {symbol for symbol, path in paths.items() if not path}
        for fetched in self._as_one_task(
            Stage("ingest", list_some(list(parts), 3), inputs), parts, downloads
        ):
            self._record(fetched.ingested)
            self.prepared |= fetched.prepared

    def _declare_splits(self, archive: Archive) -> None:
        """Of bars that are replayed as they are stored."""
        files, declared = self.request.files, self.settings.splits
        if (files.splits or archive.symbol in declared) and archive.has_bars():
            with self.outcome.guard(archive.symbol):
                (plan,) = plan_merges(self.store, [read_nothing(archive)], files, declared)
                plan.save(self.request.prefect_run)

    def _record(self, ingested: Ingested) -> str:
        log.info("%s", ingested)
        self.outcome.ingested.append(ingested)
        return ingested.symbol

    def _announce(self, jobs: Sequence[Job]) -> None:
        parts = {str(job): partial(announce, job, bool(self.notifier.targets)) for job in jobs}
        inputs = {"store": self.request.store, "as_of": self.request.end}
        for announcement in self._as_one_task(
            Stage("cards", list_some(list(parts), 3), inputs), parts
        ):
            self.outcome.cards.append(announcement.card)
            for message in announcement.news:
                self.notifier.send(message)

    def _refresh_note(self) -> None:
        request, cards = self.request, self.outcome.cards
        sends = self.settings.send_note and self.notifier.targets and not request.end
        if not cards or not (request.report or sends):
            return
        from .steps.note import refresh_note  # only a run that draws pages pays for Jinja

        stage = Stage("note", chain_name(request.config), {"store": request.store})
        with self.outcome.guard("the note"):
            if written := self.workers.run(
                stage, lambda: self.workers.start(partial(refresh_note, request))()
            ):
                note, path = written
                log.info("Note: %s", path)
                if sends and is_note_due(note.date, cards, self.settings):
                    key = f"{note.date}-{digest('note', note.chain)}"
                    self.notifier.send(Message(key, note.title, note.text, path))

    def _name_unfilled(self) -> None:
        request, updated = self.request, self.outcome.updated
        for index, one in enumerate(updated):
            spans = find_unfilled(self.store.archive(one.symbol), request.start, request.end)
            if listed := ", ".join(f"{first} to {last}" for first, last in spans):
                note = (
                    f"Not filled, for lack of bars: {listed}. If {one.symbol} traded then, give a "
                    "file that has them, or let `kohmap run` download them."
                )
                log.warning("%s (%s): %s", one.symbol, one.chain, note)
                updated[index] = replace(one, notes=(*one.notes, note))

    def _jobs(self, archive: Archive) -> list[Job]:
        return make_jobs(self.request, self.settings, archive)

    def _in_parallel(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> list[T]:
        # The longest first, so that the workers finish together.
        jobs, results = sorted(jobs, key=_length, reverse=True), []
        for job, result in zip(jobs, self.workers.each(step, jobs), strict=True):
            with self.outcome.guard(str(job)):
                results.append(result())
                log.info("%s", results[-1])
        return results

    def _as_one_task(
        self, stage: Stage, parts: Mapping[str, Callable[[], T]], downloads: Container[str] = ()
    ) -> list[T]:
        """One task for all parts, since each takes less than a task does. If it is tried again,
        it takes up only the parts that have failed."""
        done: dict[str, T] = {}
        failures = self.outcome.failures

        def attempt() -> None:
            results = {
                name: part if name in downloads else self.workers.start(part)
                for name, part in parts.items()
                if name not in done
            }
            unanswered = 0
            for name, result in results.items():
                with self.outcome.guard(name):
                    if unanswered >= _UNANSWERED and name in downloads:
                        raise SourceError("Not tried: the exchange failed for those before it.")
                    done[name] = result()
                if name in downloads:
                    unanswered = (
                        unanswered + 1 if isinstance(failures.get(name), SourceError) else 0
                    )
            if errors := [failures[name] for name in parts if name not in done]:
                raise min(errors, key=lambda error: isinstance(error, InputError))

        try:
            if parts:
                self.workers.run(stage, attempt)
        except Exception as error:
            if error not in failures.values():
                raise
        return [done[name] for name in parts if name in done]


def _length(job: Job) -> int:
    try:
        return sum(piece.rows for piece in job.archive.state().bars)
    except KohmapError:  # the job itself will report it
        return 0
