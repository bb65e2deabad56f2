"""Which deployments are being served on this machine, and what those that stopped left behind.

A `serve` holds a lock, named after its deployments, for as long as it lives. The system releases
it however the process ends, which Prefect's server never learns.
"""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import State
from prefect.settings import get_current_settings
from prefect.states import Crashed

from kohmap.errors import InputError

from .progress import log

_CLEARING_SECONDS = 3
"""How long another `serve` may hold a free lock while it clears up."""
_UNFINISHED = ("PENDING", "RUNNING", "CANCELLING")


@contextmanager
def claim(name: str) -> Iterator[None]:
    try:
        held = _lock(name).acquire(_CLEARING_SECONDS)
    except Timeout:
        raise InputError(
            "Another `kohmap serve` already runs with this store and these settings. Stop it first."
        ) from None
    with held:
        _marker(name).touch()
        yield


async def clear_leftovers(client: PrefectClient, own: str, flows: list[str]) -> None:
    """Ends the runs that died with a `serve`, and removes the deployments that none serves."""
    of_flows = filters.FlowFilter.model_validate({"name": {"any_": flows}})
    by_name: dict[str, list[UUID]] = {}
    for deployment in await client.read_deployments(flow_filter=of_flows):
        if _marker(deployment.name).exists():
            by_name.setdefault(deployment.name, []).append(deployment.id)
    for name, deployments in by_name.items():
        if name == own:
            await end_runs(client, deployments)
            continue
        with suppress(Timeout), _lock(name).acquire(0):
            await end_runs(client, deployments)
            for deployment_id in deployments:
                await client.delete_deployment(deployment_id)
            log.info("Removed the deployments %s, which nothing serves any more.", name)


async def end_runs(client: PrefectClient, deployments: Sequence[UUID]) -> None:
    """For deployments whose runs have no process any more."""
    for run in await client.read_flow_runs(**runs_of(deployments, _UNFINISHED)):
        state: State[None] = Crashed(message="It was cut short when `kohmap serve` stopped.")
        await client.set_flow_run_state(run.id, state, force=True)
        log.warning("The run %s was cut short when serve stopped; marked as crashed.", run.name)
    await end_tasks(client, deployments)


async def end_tasks(client: PrefectClient, deployments: Sequence[UUID]) -> None:
    """Only a task's own process reports its end, so the tasks of a killed run would run forever."""
    cut_short = runs_of(deployments, ("CRASHED", "CANCELLED"))
    unfinished = filters.TaskRunFilter.model_validate(_in_state(_UNFINISHED))
    for task in await client.read_task_runs(task_run_filter=unfinished, **cut_short):
        state: State[None] = Crashed(message="Its flow run was cut short.")
        await client.set_task_run_state(task.id, state, force=True)


def runs_of(deployments: Sequence[UUID], states: Sequence[str], **more: object) -> dict[str, Any]:
    """The client's filters for those deployments' flow runs."""
    return {
        "deployment_filter": filters.DeploymentFilter.model_validate({"id": {"any_": deployments}}),
        "flow_run_filter": filters.FlowRunFilter.model_validate(_in_state(states) | more),
    }


def _in_state(states: Sequence[str]) -> dict[str, object]:
    return {"state": {"type": {"any_": states}}}


def claims_folder() -> Path:
    return get_current_settings().home / "kohmap"


def _marker(name: str) -> Path:
    return claims_folder() / f"{name}.served"


def _lock(name: str) -> FileLock:
    return FileLock(_marker(name).with_suffix(".lock"))
