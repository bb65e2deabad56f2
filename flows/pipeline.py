"""A whole run: bars, snapshots, reports, cards, notifications and the note, in that order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kohmap.data.reader.reading import list_some
from kohmap.data.store.layout import Store
from kohmap.errors import TooFewBarsError
from kohmap.views.card import Card
from kohmap.views.language import choose_language

from .intake import Intake
from .outcome import Outcome
from .runtime.progress import log
from .runtime.stages import Stages
from .runtime.workers import Stage, Workers
from .settings import Settings, load_settings
from .steps import Job, Request
from .steps.announce import Announcement, WrittenNote, announce, is_note_due, write_note
from .steps.fetch import find_unfilled, make_jobs
from .steps.notify import Notifier
from .steps.report import refresh_report
from .steps.train import Updated, Waiting, update_chain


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
            Intake(request, settings, Stages(Workers(settings.run))).check_files()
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
        results = stages.as_a_task_each(update_chain, prepared)
        updated = [result for result in results if isinstance(result, Updated)]
        waiting = [result for result in results if isinstance(result, Waiting)]
        if not updated:
            stages.failures.update((one.job, TooFewBarsError(one.reason)) for one in waiting)
        done = {(one.symbol, one.chain) for one in updated}
        jobs = [job for job in jobs if (job.series.symbol, job.chain) in done]
        if request.report:
            stages.as_a_task_each(refresh_report, jobs)
        cards = []
        if request.kind == "daily":
            cards = self._announce(jobs)
        else:
            updated = [self._name_unfilled(one) for one in updated]
        failures = dict(sorted(stages.failures.items()))
        return Outcome(intake.ingested, updated, cards, failures, self.notifier.lang, waiting)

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
        spans = find_unfilled(Store.at(request.store).series(symbol), request.start, request.end)
        if not spans:
            return updated
        note = (
            f"Not filled, for lack of bars: {', '.join(f'{a} to {b}' for a, b in spans)}. If "
            f"{symbol} traded then, give a file that has them, or let `kohmap run` download them."
        )
        log.warning("%s (%s): %s", symbol, updated.chain, note)
        return replace(updated, notes=(*updated.notes, note))
