"""The steps of a run as Prefect tasks."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import get_run_context
from prefect.runtime import deployment
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.task_runners import ThreadPoolTaskRunner

from kohmap.errors import InputError, explain

from ..settings import RunSettings
from ..steps import Job
from .progress import log
from .workers import Stage, T, Workers


class PrefectWorkers(Workers):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        self.scheduled = bool(deployment.id)

    def run(self, stage: Stage, work: Callable[[], T]) -> T:
        result: T = self._task(stage, work)(**_parameters(stage))
        return result

    def each(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[Callable[[], T]]:
        if self.settings.dask_address:
            return self._on_dask(step, jobs)
        if not self._executor:
            return (partial(self.run, Stage.of(step, job), partial(step, job)) for job in jobs)
        # Each task waits for a plain worker process, which is spared the import of Prefect.
        # Spare threads keep the workers fed while other tasks wait for a retry or for the server.
        runner: Any = self.enter_context(ThreadPoolTaskRunner(4 * self._workers(len(jobs))))
        return self._submit(runner, step, jobs, lambda job: self.start(partial(step, job))())

    def _on_dask(self, step: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[Callable[[], T]]:
        address = self._dask_client.scheduler.address  # our own connection has clear errors
        from prefect_dask.task_runners import DaskTaskRunner

        # Without the address of a temporary server, each worker would start one of its own.
        with temporary_settings({PREFECT_API_URL: str(get_run_context().client.api_url)}):
            runner = self.enter_context(DaskTaskRunner(address=address))
            return self._submit(runner, step, jobs, step)

    def _submit(
        self, runner: Any, step: Callable[[Job], T], jobs: Sequence[Job], work: Callable[[Job], T]
    ) -> Iterator[Callable[[], T]]:
        futures = []
        for job in jobs:
            stage = Stage.of(step, job)
            futures.append(runner.submit(self._task(stage, partial(work, job)), _parameters(stage)))
        return iter([future.result for future in futures])

    def _task(self, stage: Stage, work: Callable[[], T]) -> Task[..., T]:
        # Someone at a terminal would rather hear of a fault than wait minutes for it to pass.
        delays = list(self.settings.retry_delays) if self.scheduled else []

        def run_stage(symbol: str, inputs: dict[str, str]) -> T:
            # The UI names a task's parameters but does not keep their values.
            listed = "; ".join(f"{name}: {value}" for name, value in inputs.items())
            get_run_logger().info("%s. %s", symbol, listed)
            return work()

        def may_pass(task: Any, task_run: Any, state: Any) -> bool:
            if isinstance(state.data, InputError):
                return False
            delay, cause = delays[task_run.run_count - 1], explain(state.data)
            log.warning("%s failed, and is tried again in %g s. %s", stage, delay, cause)
            return True

        run_stage.__qualname__ = stage.name  # from which Prefect makes the task's key
        return task(
            name=stage.name,
            task_run_name=lambda: str(stage),  # a string would be taken for a template
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(delays),
            retry_delay_seconds=delays or 0,
            retry_condition_fn=may_pass,
        )(run_stage)


def _parameters(stage: Stage) -> dict[str, Any]:
    inputs = {name: str(value) for name, value in stage.inputs.items() if value}
    return {"symbol": stage.subject, "inputs": inputs}
