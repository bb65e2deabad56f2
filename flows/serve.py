"""`kohmap serve`: registers the deployments and runs their schedule until it is stopped."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import asyncio
import hashlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.runner.storage import LocalStorage
from prefect.types.entrypoint import EntrypointType

from kohmap.data.store.layout import Store, chain_name

from .pipeline import check_request
from .prefect_flows import backfill, daily
from .runtime.claims import claim, claims_folder, clear_leftovers
from .runtime.connection import check_server, flushing, has_server, using
from .runtime.processes import SERVE_PID
from .runtime.progress import log
from .runtime.schedules import choose_schedules, copy_schedules, parse_cron
from .runtime.server import LocalServer
from .runtime.watchdog import Watchdog
from .steps import Request


def serve(request: Request, cron: Sequence[str], port: int | None) -> None:
    notifier = check_request(request)
    schedules = [parse_cron(text) for text in ([cron] if isinstance(cron, str) else cron)]
    with claim(_name(request)), suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(notifier.watching("serve"))
        server = None
        if has_server():
            check_server()
            stack.enter_context(flushing())
        else:
            # On a temporary server, which runs no scheduler, nothing would ever fire.
            server = stack.enter_context(LocalServer(port))
            log.info("Starting a Prefect server.")
            stack.enter_context(using(server))
            log.info("Prefect's UI is at %s", server.address)
        stack.enter_context(_environment_of_runs())
        asyncio.run(_serve(request, schedules, Watchdog(server, notifier)))
    log.info("Stopped. The next start catches up.")


def _place(request: Request) -> dict[str, Any]:
    """The deployments' name is made from it, so an option that is off must not show."""
    place = {"store": str(request.store), "config": request.config, "symbol": request.symbol}
    return place | ({"members": True} if request.members else {})


def _name(request: Request) -> str:
    """Two stores served through one Prefect server must not take over each other's deployments."""
    title = re.sub(r"\W+", "-", f"{chain_name(request.config)} {request.symbol or ''}".strip())
    return f"{title}-{hashlib.sha256(repr(_place(request)).encode()).hexdigest()[:6]}"


@contextmanager
def _environment_of_runs() -> Iterator[None]:
    """Prefect's runner passes its own on, and reads a run's output as UTF-8."""
    wanted = {SERVE_PID: str(os.getpid()), "PYTHONIOENCODING": "utf-8"}
    earlier = {name: os.environ[name] for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            del os.environ[name]
        os.environ.update(earlier)


async def _serve(request: Request, cron: Sequence[CronSchedule], watchdog: Watchdog) -> None:
    name = _name(request)
    async with get_client() as client:
        await clear_leftovers(client, name, [daily.name, backfill.name])
    found = await _read_daily(name)
    record = claims_folder() / f"{name}.schedule"
    schedules = choose_schedules(cron, found.schedules if found else None, record)
    while True:
        # Pausing would delete the runs that fall due while kohmap is down. The store's locks, not
        # a concurrency limit that could stay held after a crash, keep runs from colliding.
        runner = Runner(name=f"kohmap-{name}", pause_on_shutdown=False, limit=2, query_seconds=2)
        deployments = await _deploy(runner, request, schedules, bool(found and found.paused))
        if await watchdog.run(runner, *deployments):
            return
        if found := await _read_daily(name):
            schedules = copy_schedules(found.schedules)


async def _read_daily(name: str) -> DeploymentResponse | None:
    async with get_client() as client:
        with suppress(ObjectNotFound):
            return await client.read_deployment_by_name(f"{daily.name}/{name}")
    return None


async def _deploy(
    runner: Runner, request: Request, schedules: list[DeploymentScheduleCreate], paused: bool
) -> list[UUID]:
    """Registers both flows and, unless the schedule is paused, starts a run that catches up."""
    name, where = _name(request), _place(request)
    common: dict[str, Any] = {"name": name, "entrypoint_type": EntrypointType.MODULE_PATH}
    parameters = where | {"report": request.report, "lang": request.lang}
    deployments = [
        await daily.ato_deployment(
            schedules=list(schedules), paused=paused, parameters=parameters, **common
        ),
        await backfill.ato_deployment(parameters=where, **common),
    ]
    for deployment in deployments:
        # A run imports from its folder, and the user's may hold a `statistics.py` or the like.
        deployment.storage = LocalStorage(str(claims_folder()))
    # Given the flows themselves, it would use multiprocessing, which runs a user's script again.
    ids = [await runner.aadd_deployment(deployment) for deployment in deployments]
    log.info("Serving %s/%s; Ctrl-C stops.", daily.name, name)
    log.info("Backfills start from %s/%s.", backfill.name, name)
    _log_card_locations(request)
    if not paused and any(schedule.active for schedule in schedules):
        async with get_client() as client:
            await client.create_flow_run_from_deployment(ids[0], name="catch-up")
        log.info("Catching up now.")
    return ids


def _log_card_locations(request: Request) -> None:
    subject = "--group" if request.members else "--symbol"
    given = {"--store": str(request.store), "--config": request.config, subject: request.symbol}
    options = [(name, value) for name, value in given.items() if value]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join(["kohmap", "today", *(word for option in options for word in option)])
    log.info("After a run, today's card is under Artifacts in Prefect's UI, or: %s", command)
    if request.report:
        note = Store.at(request.store).note_path(chain_name(request.config))
        log.info("The note will be at %s", note)
