"""Runs a stage over a run's symbols, so that the failure of one stops no other."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kohmap.errors import InputError, KohmapError, SourceError

from ..steps import Job
from .progress import log
from .workers import Stage, T, Workers

_UNANSWERED = 3
"""Failed downloads in a row after which the exchange is taken to be down."""


@dataclass(frozen=True)
class Stages:
    workers: Workers
    failures: dict[str, Exception] = field(default_factory=dict)
    """By symbol, or by symbol and chain."""

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        self.failures.pop(name, None)
        try:
            yield
        except Exception as error:
            self.failures[name] = error

    def as_a_task_each(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> list[T]:
        # The longest first, so that the workers finish together.
        jobs, results = sorted(jobs, key=_length, reverse=True), []
        for job, result in zip(jobs, self.workers.each(step, jobs), strict=True):
            with self.guard(str(job)):
                results.append(result())
                log.info("%s", results[-1])
        return results

    def as_one_task(
        self, stage: Stage, parts: Mapping[str, Callable[[], T]], downloads: Container[str] = ()
    ) -> list[T]:
        """For parts that each take less than a task does. They go to the local workers, except
        `downloads`, which are made one by one. A new try takes up only those that have failed."""
        done: dict[str, T] = {}

        def attempt() -> None:
            results = {
                name: part if name in downloads else self.workers.start(part)
                for name, part in parts.items()
                if name not in done
            }
            unanswered = 0
            for name, result in results.items():
                with self.guard(name):
                    if unanswered >= _UNANSWERED and name in downloads:
                        raise SourceError("Not tried: the exchange failed for those before it.")
                    done[name] = result()
                if name in downloads:
                    is_down = isinstance(self.failures.get(name), SourceError)
                    unanswered = unanswered + 1 if is_down else 0
            if errors := [self.failures[name] for name in parts if name not in done]:
                raise min(errors, key=lambda error: isinstance(error, InputError))

        try:
            if parts:
                self.workers.run(stage, attempt)
        except Exception as error:
            if error not in self.failures.values():
                raise
        return [done[name] for name in parts if name in done]


def _length(job: Job) -> int:
    try:
        return sum(piece.rows for piece in job.series.state().bars)
    except KohmapError:  # the job itself will report it
        return 0
