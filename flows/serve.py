"""`kohmap serve`: registers the deployments and runs their schedule until it is stopped."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import asyncio
import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from prefect import get_client
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from kohmap.data.store.chain import chain_name
from kohmap.errors import InputError

from .pipeline import check_request
from .prefect_flows import backfill, check_server, daily
from .runtime.progress import log
from .runtime.server import local_server
from .steps import Request

TIMEZONE = "Europe/Moscow"
# The index closes at 18:50, but its history can be published after midnight. Some trading days
# fall on weekends.
DEFAULT_CRON = ("30 19 * * *", "30 7 * * *")


def serve(request: Request, cron: Sequence[str], port: int | None) -> None:
    check_request(request)
    schedules = [_schedule(text) for text in cron or DEFAULT_CRON]
    with ExitStack() as stack:
        if get_current_settings().api.url:
            check_server()
        else:
            # On a temporary server, which runs no scheduler, nothing would ever fire.
            address = stack.enter_context(local_server(port))
            stack.enter_context(temporary_settings({PREFECT_API_URL: f"{address}/api"}))
            os.environ["PREFECT_API_URL"] = f"{address}/api"
            log.info("Prefect's UI is at %s", address)
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(request, schedules))
    log.info("Stopped. The next start catches up.")


def _schedule(text: str) -> Schedule:
    try:
        return Cron(text, timezone=TIMEZONE)
    except ValueError as error:
        raise InputError(
            f"--cron {text!r} is not a cron expression. Give minute, hour, day, month and weekday "
            "in Moscow time, in quotes, such as '30 19 * * *'."
        ) from error


async def _serve(request: Request, schedules: list[Schedule]) -> None:
    where = {"store": str(request.store), "config": request.config, "symbol": request.symbol}
    # Two stores served through one Prefect server must not take over each other's deployments.
    title = re.sub(r"\W+", "-", f"{chain_name(request.config)} {request.symbol or ''}".strip())
    name = f"{title}-{hashlib.sha256(repr(where).encode()).hexdigest()[:6]}"
    common: dict[str, Any] = {"name": name, "entrypoint_type": EntrypointType.MODULE_PATH}

    # Pausing would delete the runs that fall due while kohmap is down. The store's locks, not a
    # concurrency limit that could stay held after a crash, keep runs from colliding.
    runner = Runner(name=f"kohmap-{name}", pause_on_shutdown=False, limit=2, query_seconds=5)
    parameters = where | {"report": request.report}
    scheduled = await runner.aadd_flow(daily, schedules=schedules, parameters=parameters, **common)
    await runner.aadd_flow(backfill, parameters=where, **common)
    async with get_client() as client:
        await client.create_flow_run_from_deployment(scheduled, name="catch-up")
    times = " and ".join(repr(schedule.cron) for schedule in schedules)
    log.info("Serving %s/%s at %s, %s time.", daily.name, name, times, TIMEZONE)
    log.info("Backfills start from %s/%s. Catching up now; Ctrl-C stops.", backfill.name, name)
    await runner.start()
