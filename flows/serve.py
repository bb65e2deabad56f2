"""`kohmap serve`: registers the deployments and runs their schedule until it is stopped."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import asyncio
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect import get_client
from prefect.runner import Runner
from prefect.runner.storage import LocalStorage
from prefect.schedules import Cron, Schedule
from prefect.server.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType

from kohmap.data.store.layout import chain_name
from kohmap.errors import InputError

from .pipeline import check_request
from .prefect_flows import backfill, daily
from .runtime.claims import claim, claims_folder, clear_leftovers
from .runtime.connection import check_server, has_server, using
from .runtime.processes import SERVE_PID
from .runtime.progress import log
from .runtime.server import LocalServer
from .runtime.watchdog import Watchdog
from .steps import Request

TIMEZONE = "Europe/Moscow"
# An index's close is published at about 20:00, and the whole day's results at about midnight.
# Each has a second run in case it is late, the last before trading opens at 06:50. Some trading
# days fall on weekends.
DEFAULT_CRON = ("5,45 20 * * *", "15 0,6 * * *")


def serve(request: Request, cron: Sequence[str], port: int | None) -> None:
    notifier = check_request(request)
    schedules = [_schedule(text) for text in ([cron] if isinstance(cron, str) else cron)]
    schedules = schedules or [_schedule(text) for text in DEFAULT_CRON]
    with claim(_name(request)), suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(notifier.watching("serve"))
        server = None
        if has_server():
            check_server()
        else:
            # On a temporary server, which runs no scheduler, nothing would ever fire.
            server = stack.enter_context(LocalServer(port))
            log.info("Starting a Prefect server.")
            stack.enter_context(using(server))
            log.info("Prefect's UI is at %s", server.address)
        stack.enter_context(_environment_of_runs())
        asyncio.run(_serve(request, schedules, Watchdog(server, notifier)))
    log.info("Stopped. The next start catches up.")


def _schedule(text: str) -> Schedule:
    try:
        schedule = Cron(text, timezone=TIMEZONE)
    except ValueError as error:
        raise InputError(
            f"--cron {text!r} is not a cron expression. Give minute, hour, day, month and weekday "
            "in Moscow time, in quotes, such as '5 20 * * *'."
        ) from error
    _next_time(schedule)
    return schedule


def _next_time(schedule: Schedule) -> datetime:
    """By the code that the server's scheduler uses."""
    with suppress(ValueError, IndexError):
        dates = CronSchedule(cron=str(schedule.cron), timezone=TIMEZONE).get_dates(n=1)
        return asyncio.run(dates)[0].astimezone(ZoneInfo(TIMEZONE))
    raise InputError(
        f"--cron {schedule.cron!r} names a date that never comes. Its fields are minute, hour, "
        "day, month and weekday."
    )


def _place(request: Request) -> dict[str, Any]:
    return {"store": str(request.store), "config": request.config, "symbol": request.symbol}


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


async def _serve(request: Request, schedules: list[Schedule], watchdog: Watchdog) -> None:
    name = _name(request)
    while True:
        async with get_client() as client:
            await clear_leftovers(client, name, [daily.name, backfill.name])
        # Pausing would delete the runs that fall due while kohmap is down. The store's locks, not
        # a concurrency limit that could stay held after a crash, keep runs from colliding.
        runner = Runner(name=f"kohmap-{name}", pause_on_shutdown=False, limit=2, query_seconds=2)
        deployments = await _deploy(runner, request, schedules)
        if await watchdog.run(runner, *deployments):
            return


async def _deploy(runner: Runner, request: Request, schedules: list[Schedule]) -> list[UUID]:
    """Registers both flows and starts a run that catches up."""
    name, where = _name(request), _place(request)
    common: dict[str, Any] = {"name": name, "entrypoint_type": EntrypointType.MODULE_PATH}
    parameters = where | {"report": request.report, "lang": request.lang}
    deployments = [
        await daily.ato_deployment(schedules=list(schedules), parameters=parameters, **common),
        await backfill.ato_deployment(parameters=where, **common),
    ]
    for deployment in deployments:
        # A run imports from its folder, and the user's may hold a `statistics.py` or the like.
        deployment.storage = LocalStorage(str(claims_folder()))
    # Given the flows themselves, it would use multiprocessing, which runs a user's script again.
    ids = [await runner.aadd_deployment(deployment) for deployment in deployments]
    async with get_client() as client:
        await client.create_flow_run_from_deployment(ids[0], name="catch-up")
    times = " and ".join(repr(schedule.cron) for schedule in schedules)
    first = await asyncio.to_thread(lambda: min(map(_next_time, schedules)))
    log.info("Serving %s/%s at %s, Moscow time.", daily.name, name, times)
    log.info("Backfills start from %s/%s.", backfill.name, name)
    log.info("Catching up now. The next run is at %s; Ctrl-C stops.", f"{first:%Y-%m-%d %H:%M}")
    return ids
