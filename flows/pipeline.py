"""A whole run: bars, snapshots, reports, cards, notifications and the note, in that order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from kohmap.data.reader.reading import list_some
from kohmap.data.store.archive import Store
from kohmap.errors import InputError, KohmapError, explain_each
from kohmap.views.card import Card
from kohmap.views.language import ENGLISH, choose_language

from .intake import Intake
from .runtime.progress import log
from .runtime.stages import Stages
from .runtime.workers import Stage, Workers
from .settings import Settings, load_settings
from .steps import Job, Request
from .steps.announce import Announcement, WrittenNote, announce, is_note_due, write_note
from .steps.fetch import (
    find_unfilled,
    make_jobs,
)
from .steps.ingest import Ingested
from .steps.notify import Notifier
from .steps.report import refresh_report
from .steps.train import Updated, update_chain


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
        outcome = _Pipeline(
            replace(request, lang=notifier.lang), settings, Stages(workers), notifier
        ).execute()
    notifier.failures(outcome.failures)
    outcome.raise_failures()
    return outcome


def check_request(request: Request) -> Notifier:
    """Raises what the run would raise for its settings and files, and writes nothing."""
    settings, notifier = _set_up(request)
    if request.files.paths:
        with notifier.watching():
            Intake(request, settings, Stages(Workers(settings.run))).plan_files(request.files)
    return notifier


def _set_up(request: Request) -> tuple[Settings, Notifier]:
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        return settings, replace(notifier, lang=choose_language(request.lang or settings.lang))


@dataclass(frozen=True)
class _Pipeline:
    request: Request
    settings: Settings
    stages: Stages
    notifier: Notifier

    def execute(self) -> Outcome:
        request, stages = self.request, self.stages
        intake = Intake(request, self.settings, stages)
        jobs = [job for one in intake.take() for job in make_jobs(request, self.settings, one)]
        jobs = [replace(job, alone=len(jobs) == 1) for job in jobs]

        prepared = [replace(job, inputs=intake.prepared.get(str(job))) for job in jobs]
        updated = stages.as_a_task_each(update_chain, prepared)
        jobs = [job for job in jobs if str(job) not in stages.failures]
        if request.report:
            stages.as_a_task_each(refresh_report, jobs)
        cards = []
        if request.kind == "daily":
            cards = self._announce(jobs)
        else:
            updated = [self._name_unfilled(one) for one in updated]
        return Outcome(intake.ingested, updated, cards, stages.failures, self.notifier.lang)

    def _announce(self, jobs: Sequence[Job]) -> list[Card]:
        """The note reads every symbol, so one worker starts on it while the others make cards."""
        request, notifier = self.request, self.notifier
        sends_note = self.settings.send_note and notifier.targets and not request.end
        parts: dict[str, Callable[[], Announcement | WrittenNote | None]] = {}
        if jobs and (request.report or sends_note):
            parts["the note"] = partial(write_note, request)
        parts |= {str(job): partial(announce, job, bool(notifier.targets)) for job in jobs}
        inputs = {"store": request.store, "as_of": request.end}
        stage = Stage("cards", list_some(list(map(str, jobs)), 3), inputs)
        results = self.stages.as_one_task(stage, parts)

        announcements = [result for result in results if isinstance(result, Announcement)]
        cards = [announcement.card for announcement in announcements]
        messages = [message for announcement in announcements for message in announcement.news]
        for note in (result for result in results if isinstance(result, WrittenNote)):
            log.info("Note: %s", note.message.attachment)
            if sends_note and cards and is_note_due(note.day, cards, self.settings):
                messages.append(note.message)
        for message in messages:
            notifier.send(message)
        return cards

    def _name_unfilled(self, updated: Updated) -> Updated:
        request, symbol = self.request, updated.symbol
        spans = find_unfilled(Store.at(request.store).archive(symbol), request.start, request.end)
        if not spans:
            return updated
        note = (
            f"Not filled, for lack of bars: {', '.join(f'{a} to {b}' for a, b in spans)}. If "
            f"{symbol} traded then, give a file that has them, or let `kohmap run` download them."
        )
        log.warning("%s (%s): %s", symbol, updated.chain, note)
        return replace(updated, notes=(*updated.notes, note))
