"""A whole run, from top to bottom: bars, snapshots, cards, pages and messages.

Each stage takes what the one before has done, and gives a typed result for each symbol. One that
has failed or is waiting drops out, and the `Outcome` is made of all the results.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from kohmap.data.reader.reading import list_some
from kohmap.data.store.layout import Store
from kohmap.errors import TooFewBarsError
from kohmap.record import Selection
from kohmap.views.language import choose_language, use_language
from kohmap.views.summary import Summary

from .intake import Intake
from .outcome import Failed, Outcome, attempt, only
from .run_log import logging_results
from .runtime.progress import log
from .runtime.stages import as_one_task, run_jobs
from .runtime.workers import Stage, Workers
from .settings import Settings, load_settings
from .steps import Job, Request
from .steps.announce import Announced, announce, note_messages, send_alerts
from .steps.ingest import Stored
from .steps.notify import Notifier
from .steps.pages import Noted, refresh_report, write_note
from .steps.update import Updated, Waiting, update_chain


def execute(request: Request, make_workers: Callable[..., Workers] = Workers) -> Outcome:
    settings, notifier = _set_up(request)
    request = replace(request, lang=notifier.lang)
    with notifier.watching(), make_workers(settings.run) as workers:
        taken = Intake(request, settings, workers).take()
        jobs = [job for one in only(Stored, taken) for job in one.jobs]
        results = _after_intake(jobs, request, settings, workers, notifier)
    outcome = _sum_up(taken, results, notifier.lang)
    notifier.failures(outcome.failures)
    outcome.raise_failures()
    return outcome


def check_request(request: Request) -> Notifier:
    """Raises what the run would raise for its settings and files, and writes nothing."""
    settings, notifier = _set_up(request)
    with notifier.watching():
        Intake(request, settings, Workers(settings.run)).check_files()
    return notifier


def _set_up(request: Request) -> tuple[Settings, Notifier]:
    notifier = Notifier.from_environment(request)
    with notifier.watching():
        settings = load_settings(request.config)
        return settings, replace(notifier, lang=choose_language(request.lang or settings.lang))


def _after_intake(
    jobs: list[Job], request: Request, settings: Settings, workers: Workers, notifier: Notifier
) -> list[object]:
    jobs = [replace(job, alone=len(jobs) == 1) for job in jobs]

    with logging_results("Snapshots", len(jobs)) as on_result:
        trained = run_jobs(workers, update_chain, jobs, on_result)
    results: list[object] = [*trained]
    jobs = [
        replace(job, inputs=None)
        for job, result in zip(jobs, trained, strict=True)
        if isinstance(result, Updated)
    ]
    if request.kind == "backfill" or not jobs:
        return results

    announced = _announce(workers, jobs)
    results += announced
    told = only(Announced, announced)
    if notifier.targets and told:  # before the pages, which take long with many symbols
        results.append(attempt("the alerts", partial(send_alerts, notifier, told, settings.alerts)))
    # The pages are of the latest day, whichever day's cards were asked for.
    days = [] if request.end else [one.day for one in told]

    if request.report:
        if jobs[0].alone and days:
            jobs = [replace(jobs[0], card=told[0].card)]
        with logging_results("Reports", len(jobs)) as on_result:
            results += run_jobs(workers, refresh_report, jobs, on_result, "the report of {}")

    sends_note = settings.send_note and notifier.targets and days
    if request.report or sends_note:
        results.append(noted := attempt("the note", partial(_write_note, request, days)))
        if sends_note and isinstance(noted, Noted):
            for message in note_messages(noted, days, settings):
                notifier.send(message)
    return results


def _sum_up(taken: Sequence[Stored | Failed], later: Sequence[object], lang: str) -> Outcome:
    results = [*taken, *later]
    updated, waiting = only(Updated, results), only(Waiting, results)
    failures = {one.subject: one.error for one in only(Failed, results)}
    if not updated:  # waiting is no failure only among others that ran
        failures |= {one.job: TooFewBarsError(one.reason) for one in waiting}
    ingested = [one.ingested for one in only(Stored, results) if one.ingested]
    told = only(Announced, results)
    several = sum(len(one.jobs) if isinstance(one, Stored) else 1 for one in taken) > 1
    return Outcome(ingested, updated, told, dict(sorted(failures.items())), lang, waiting, several)


def _announce(workers: Workers, jobs: Sequence[Job]) -> list[Announced | Failed]:
    request = jobs[0].request
    inputs = {"store": request.store, "as_of": request.end}
    stage = Stage("cards", list_some(list(map(str, jobs)), 3), inputs)
    return as_one_task(workers, stage, {str(job): partial(announce, job) for job in jobs})


def _write_note(request: Request, days: Sequence[Summary]) -> Noted:
    with use_language(request.lang):
        noted = write_note(Selection(Store.at(request.store), config=request.config), days)
    log.info("%s", noted)
    return noted
