"""Runs a stage over a run's symbols, so that the failure of one stops no other."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress

from kohmap.errors import InputError, KohmapError, SourceError

from ..outcome import Failed, attempt
from ..steps import Job
from .workers import Stage, T, Workers

_UNANSWERED = 3
"""Failed downloads in a row after which the exchange is taken to be down."""


def as_a_task_each(
    workers: Workers,
    step: Callable[[Job], T],
    jobs: Sequence[Job],
    on_result: Callable[[T], object],
    subject: str = "{}",
) -> list[T | Failed]:
    """The results in the order of the jobs. `subject` says what failed, around the job's name."""
    # The longest first, so that the workers finish together.
    started, results = sorted(jobs, key=_length, reverse=True), {}
    for job, wait in zip(started, workers.each(step, started), strict=True):
        results[str(job)] = result = attempt(subject.format(job), wait)
        if not isinstance(result, Failed):
            on_result(result)
    return [results[str(job)] for job in jobs]


def as_one_task(
    workers: Workers,
    stage: Stage,
    parts: Mapping[str, Callable[[], T]],
    downloads: Container[str] = (),
) -> list[T | Failed]:
    """For parts that each take less than a task does. They go to the local workers, except
    `downloads`, which are made one by one. A new try takes up only those that have failed."""
    results: dict[str, T | Failed] = {}

    def errors() -> list[Exception]:
        return [result.error for result in results.values() if isinstance(result, Failed)]

    def try_the_rest() -> None:
        rest = (name for name in parts if name not in results or isinstance(results[name], Failed))
        waits = {
            name: parts[name] if name in downloads else workers.start(parts[name]) for name in rest
        }
        unanswered = 0
        for name, wait in waits.items():
            if name in downloads and unanswered >= _UNANSWERED:
                error = SourceError("Not tried: the exchange failed for those before it.")
                results[name] = Failed(name, error)
                continue
            results[name] = result = attempt(name, wait)
            if name in downloads:
                is_down = isinstance(result, Failed) and isinstance(result.error, SourceError)
                unanswered = unanswered + 1 if is_down else 0
        if errors():  # which fails the task, so that Prefect shows it and may try again
            raise min(errors(), key=lambda error: isinstance(error, InputError))

    try:
        if parts:
            workers.run(stage, try_the_rest)
    except Exception as error:
        if error not in errors():
            raise
    return list(results.values())


def _length(job: Job) -> int:
    with suppress(KohmapError):  # the job itself will report it
        return sum(piece.rows for piece in job.series.state().bars)
    return 0
