"""The daily deployment's schedules: which ones a start of `serve` keeps, and how they are shown."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import SCHEDULE_TYPES, CronSchedule, IntervalSchedule
from prefect.server.schemas import schedules as scheduler
from pydantic import TypeAdapter

from kohmap.errors import InputError

from .progress import log

TIMEZONE = "Europe/Moscow"
# An index's close is published at about 20:00, and the whole day's results at about midnight.
# Each has a second run in case it is late, the last before trading opens at 06:50. Some trading
# days fall on weekends.
DEFAULT_CRON = ("5,45 20 * * *", "15 0,6 * * *")

_SERVER_SCHEDULE: TypeAdapter[scheduler.SCHEDULE_TYPES] = TypeAdapter(scheduler.SCHEDULE_TYPES)


def parse_cron(text: str) -> CronSchedule:
    try:
        schedule = CronSchedule(cron=text, timezone=TIMEZONE)
    except ValueError as error:
        raise InputError(
            f"--cron {text!r} is not a cron expression. Give minute, hour, day, month and weekday "
            "in Moscow time, in quotes, such as '5 20 * * *'."
        ) from error
    if not asyncio.run(_next_time([schedule])):
        raise InputError(
            f"--cron {text!r} names a date that never comes. Its fields are minute, hour, "
            "day, month and weekday."
        )
    return schedule


def choose_schedules(
    cron: Sequence[CronSchedule], found: Sequence[DeploymentSchedule] | None, record: Path
) -> list[DeploymentScheduleCreate]:
    """Those of `--cron`, else the deployment's if someone has changed them, else the default.

    `found` is None for a new deployment. The file `record` holds what `serve` itself last chose,
    which tells a change in the UI from an earlier `--cron`.
    """
    default = [CronSchedule(cron=text, timezone=TIMEZONE) for text in DEFAULT_CRON]
    kept = copy_schedules(found or ())
    recorded = record.read_text("utf-8") if record.exists() else _as_text(_create(default))
    if not cron and found is not None and _as_text(kept) != recorded:
        log.info("Keeping the schedule as it stands in Prefect's UI. --cron replaces it.")
        return kept
    record.write_text(_as_text(_create(cron or default)), "utf-8")
    # With --cron in a service's command, a reboot must not undo a pause.
    return _create(cron or default, paused=[one.schedule for one in kept if not one.active])


def _create(
    cron: Sequence[CronSchedule], paused: Sequence[object] = ()
) -> list[DeploymentScheduleCreate]:
    return [DeploymentScheduleCreate(schedule=one, active=one not in paused) for one in cron]


def copy_schedules(schedules: Sequence[DeploymentSchedule]) -> list[DeploymentScheduleCreate]:
    fields = set(DeploymentScheduleCreate.model_fields)
    return [DeploymentScheduleCreate(**one.model_dump(include=fields)) for one in schedules]


def active_schedules(deployment: DeploymentResponse) -> list[SCHEDULE_TYPES]:
    active = [one.schedule for one in deployment.schedules if one.active and not deployment.paused]
    return sorted(filter(None, active), key=_describe)


async def describe_schedules(schedules: Sequence[SCHEDULE_TYPES]) -> str:
    if not (first := await _next_time(schedules)):
        return "The schedule is paused or empty. No run starts until that changes in Prefect's UI."
    times = " and ".join(map(_describe, schedules))
    return f"The schedule is {times}. The next run is at {first:%Y-%m-%d %H:%M}, Moscow time."


def _describe(schedule: SCHEDULE_TYPES) -> str:
    if isinstance(schedule, IntervalSchedule):
        return f"every {schedule.interval}"
    rule = getattr(schedule, "cron", None) or getattr(schedule, "rrule", None)
    zone = getattr(schedule, "timezone", None) or "UTC"
    return repr(rule) if zone == TIMEZONE else f"{rule!r} ({zone})"


def _as_text(schedules: Sequence[DeploymentScheduleCreate]) -> str:
    fields = {"schedule", "active", "parameters"}
    return "\n".join(sorted(one.model_dump_json(include=fields) for one in schedules))


async def _next_time(schedules: Sequence[SCHEDULE_TYPES]) -> datetime | None:
    """By the code that the server's scheduler uses."""
    times: list[datetime] = []
    for schedule in schedules:
        with suppress(ValueError):
            times += await _SERVER_SCHEDULE.validate_python(schedule.model_dump()).get_dates(n=1)
    return min(times).astimezone(ZoneInfo(TIMEZONE)) if times else None
