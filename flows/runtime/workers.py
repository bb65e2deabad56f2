"""Where the steps of a run execute: in this process, in local workers, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from kohcore.threads import thread_count
from kohmap.errors import InputError, KohmapError

from ..settings import RunSettings
from ..steps import Job
from .processes import worker_pool

T = TypeVar("T")


@dataclass(frozen=True)
class Stage:
    """A piece of a run, as Prefect's UI shows it."""

    name: str
    subject: str
    """The symbols, or the symbol and the chain, that it works on."""
    inputs: Mapping[str, object]

    @classmethod
    def of(cls, step: Callable[[Job], object], job: Job) -> "Stage":
        request = job.request
        inputs = {"store": request.store, "settings": request.config}
        dates = {"start": request.start, "end": request.end}
        return cls(step.__name__.replace("_", "-"), str(job), inputs | dates)

    def __str__(self) -> str:
        return f"{self.name} {self.subject}"


class Workers(ExitStack):
    """Runs steps as plain functions. Leaving the `with` block stops any workers."""

    scheduled = False
    """Whether the run is a deployment's, rather than a command's."""

    def __init__(self, settings: RunSettings) -> None:
        super().__init__()
        self.settings = settings
        self._executor: Executor | None = None

    def expect(self, jobs: int) -> None:
        """Starts the local workers, if so many jobs need any."""
        if self._workers(jobs) > 1 and not (self._executor or self.settings.dask_address):
            self._executor = self.enter_context(worker_pool(self._workers(jobs)))
            self._executor.submit(int)

    def run(self, stage: Stage, work: Callable[[], T]) -> T:
        return work()

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """A function that gives the result: from a local worker, if there are any by now."""
        return self._executor.submit(work).result if self._executor else work

    def start_job(self, work: Callable[[], T]) -> Callable[[], T]:
        """Likewise, but from the cluster if there is one."""
        if not self.settings.dask_address:
            return self.start(work)
        wait: Callable[[], T] = self._dask_client.submit(work, pure=False).result
        return wait

    def each(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[Callable[[], T]]:
        """For each job, a function that waits for its result or raises its error."""
        return iter([self.start_job(partial(step, job)) for job in jobs])

    def _workers(self, jobs: int) -> int:
        return min(jobs, self.settings.workers or thread_count())

    @cached_property
    def _dask_client(self) -> Any:
        address = self.settings.dask_address
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "run.dask_address needs Dask: install kohmap with its `dask` extra."
            ) from error
        try:
            return self.enter_context(Client(address, set_as_default=False))  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise KohmapError(
                f"No Dask scheduler answers at {address}. Start it, or remove run.dask_address."
            ) from error
