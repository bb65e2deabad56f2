"""The steps of a run as Prefect tasks."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import get_run_context
from prefect.runtime import deployment
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.task_runners import ThreadPoolTaskRunner

from kohmap.errors import InputError

from ..steps import Job
from .workers import T, Workers, task_title


class PrefectWorkers(Workers):
    def run(self, title: str, work: Callable[[], T]) -> T:
        result: T = self._task(title, work)()
        return result

    def _on_workers(
        self, step: Callable[[Job], T], jobs: Sequence[Job]
    ) -> Iterator[Callable[[], T]]:
        # Each task waits for a plain worker process, which is spared the import of Prefect.
        pool = self._pool(len(jobs))
        # Spare threads keep the workers fed while other tasks wait for a retry or for the server.
        runner: Any = self.enter_context(ThreadPoolTaskRunner(4 * self._workers(len(jobs))))
        return self._submit(runner, step, jobs, lambda job: pool.submit(step, job).result())

    def _on_dask(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[Callable[[], T]]:
        self._dask_client()  # for its clear errors
        from prefect_dask.task_runners import DaskTaskRunner

        # Without the address of a temporary server, each worker would start one of its own.
        with temporary_settings({PREFECT_API_URL: str(get_run_context().client.api_url)}):
            runner = self.enter_context(DaskTaskRunner(address=self.settings.dask_address))
            return self._submit(runner, step, jobs, step)

    def _submit(
        self, runner: Any, step: Callable[[Job], T], jobs: Sequence[Job], work: Callable[[Job], T]
    ) -> Iterator[Callable[[], T]]:
        tasks = (self._task(task_title(step, job), _bind(work, job)) for job in jobs)
        return iter([runner.submit(one, parameters={}).result for one in tasks])

    def _task(self, title: str, work: Callable[[], T]) -> Task[[], T]:
        # Someone at a terminal would rather hear of a fault than wait minutes for it to pass.
        delays = list(self.settings.retry_delays) if deployment.id else []
        return task(
            name=title.partition(" ")[0],
            task_run_name=lambda: title,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(delays),
            retry_delay_seconds=delays or 0,
            retry_condition_fn=_may_pass,
        )(lambda: work())


def _bind(work: Callable[[Job], T], job: Job) -> Callable[[], T]:
    return lambda: work(job)


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    return not isinstance(state.data, InputError)
