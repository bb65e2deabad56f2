"""Runs a stage over a run's symbols, so that the failure of one stops no other."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from queue import SimpleQueue
from threading import Thread

from kohmap.data.reader.reading import list_some
from kohmap.data.store.manifest import count_rows
from kohmap.errors import InputError, KohmapError, SourceError

from ..outcome import Failed, attempt
from ..steps import Job
from .workers import Stage, T, Workers

_MOST_TASKS = 10
"""More jobs share one task, since a task of Prefect's takes longer than a symbol's day."""
_CONNECTIONS = 4
_UNANSWERED = 3
"""Failed downloads in a row after which the exchange is taken to be down."""


def run_jobs(
    workers: Workers,
    step: Callable[[Job], T],
    jobs: Sequence[Job],
    on_result: Callable[[T | Failed], object],
    subject: str = "{}",
) -> list[T | Failed]:
    """The results in the order of the jobs. `subject` says what failed, around the job's name."""
    if not jobs:
        return []
    workers.expect(len(jobs))
    # The longest first, so that the workers finish together.
    named = {subject.format(job): job for job in sorted(jobs, key=_length, reverse=True)}
    if len(jobs) > _MOST_TASKS:
        stage = replace(Stage.of(step, jobs[0]), subject=list_some(list(map(str, jobs)), 3))
        parts = {name: partial(step, job) for name, job in named.items()}
        found = as_one_task(workers, stage, parts, on_result=on_result, start=workers.start_job)
    else:
        found = []
        for name, wait in zip(named, workers.each(step, [*named.values()]), strict=True):
            found.append(attempt(name, wait))
            on_result(found[-1])
    results = dict(zip(named, found, strict=True))
    return [results[subject.format(job)] for job in jobs]


def as_one_task(
    workers: Workers,
    stage: Stage,
    parts: Mapping[str, Callable[[], T]],
    downloads: Container[str] = (),
    on_result: Callable[[T | Failed], object] = lambda _: None,
    start: Callable[[Callable[[], T]], Callable[[], T]] | None = None,
) -> list[T | Failed]:
    """For parts that each take less than a task does. They go to the local workers, except
    `downloads`, which share a few connections. A new try takes up only those that have failed."""
    results: dict[str, T | Failed] = {}
    begin = start or workers.start

    def errors() -> list[Exception]:
        return [result.error for result in results.values() if isinstance(result, Failed)]

    def try_the_rest() -> None:
        rest = [name for name in parts if name not in results or isinstance(results[name], Failed)]
        waits = {name: begin(parts[name]) for name in rest if name not in downloads}
        downloaded = _download({name: parts[name] for name in rest if name in downloads})
        local = ((name, attempt(name, wait)) for name, wait in waits.items())
        for name, result in chain(downloaded, local):
            results[name] = result
            on_result(result)
        if errors():  # which fails the task, so that Prefect shows it and may try again
            raise min(errors(), key=lambda error: isinstance(error, InputError))

    try:
        if parts:
            workers.run(stage, try_the_rest)
    except Exception as error:
        if error not in errors():
            raise
    return [results[name] for name in parts]


def _download(parts: Mapping[str, Callable[[], T]]) -> Iterator[tuple[str, T | Failed]]:
    """Results as they come: from a few threads while the exchange answers, and else one by one."""
    finished: SimpleQueue[tuple[str, T | Failed]] = SimpleQueue()
    waiting, running, unanswered, is_answering = list(parts), 0, 0, False

    def download(name: str) -> None:
        finished.put((name, attempt(name, parts[name])))

    while running or (waiting and unanswered < _UNANSWERED):
        while waiting and is_answering and running < _CONNECTIONS:
            # Ctrl-C would have to wait for a pool's threads. The store outlives any interruption.
            Thread(target=download, args=(waiting.pop(0),), daemon=True).start()
            running += 1
        if running:
            running -= 1
        else:
            download(waiting.pop(0))
        name, result = finished.get()
        is_answering = not (isinstance(result, Failed) and isinstance(result.error, SourceError))
        unanswered = 0 if is_answering else unanswered + 1
        yield name, result
    for name in waiting:
        yield name, Failed(name, SourceError("Not tried: the exchange failed for those before it."))


def _length(job: Job) -> int:
    with suppress(KohmapError):  # the job itself will report it
        return count_rows(job.series.state().bars)
    return 0
