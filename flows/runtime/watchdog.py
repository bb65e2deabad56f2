"""Watches a schedule while it is served, and says so whenever runs have stopped happening."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from logging import INFO, WARNING
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.schedules import SCHEDULE_TYPES
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner

from kohmap.errors import KohmapError

from ..steps.notify import Notifier
from .claims import end_runs, end_tasks, runs_of
from .progress import log
from .schedules import active_schedules, describe_schedules
from .server import LocalServer

_LOOK_SECONDS = 2
_ANSWER_SECONDS = 20
_STOP_SECONDS = 5
"""How long a stop waits for the server to end the runs. Failing that, the next start does."""
_HUNG_SECONDS = 60
"""The silence after which a server of our own is restarted, and the runner stops asking a user's.
Left alone, the runner would give up some minutes later, with pages of traceback."""
_MOST_RESTARTS = 3
_RESTARTS_WITHIN = 600


@dataclass
class Watchdog:
    server: LocalServer | None
    """None if it is the user's, which can only be waited for."""
    notifier: Notifier
    _restarts: list[float] = field(default_factory=list)
    _silent_since: float | None = None
    _schedules: list[SCHEDULE_TYPES] | None = None
    _crashed: set[UUID] = field(default_factory=set)
    _started: datetime = field(init=False)

    async def run(self, runner: Runner, scheduled: UUID, *others: UUID) -> bool:
        """Whether the runner was told to stop. If not, the server is ready for another runner."""
        self._started = datetime.now(UTC)
        await self._tell(None)
        async with get_client() as client:
            deployments = [scheduled, *others]
            look = partial(self._look, client, scheduled, deployments)
            running = asyncio.create_task(runner.start())
            try:
                while not running.done() and (self.server or not self._is_hung()):
                    await look()
                    await asyncio.wait([running], timeout=_LOOK_SECONDS)
            finally:
                running.cancel()
                (end,) = await asyncio.gather(running, return_exceptions=True)
                with suppress(httpx.HTTPError, TimeoutError):
                    await asyncio.wait_for(end_runs(client, deployments), _STOP_SECONDS)
            if end is None:
                return True
            if not self._silent_since:
                self._count_restart(f"Prefect's runner keeps failing ({type(end).__name__})")
            while self._silent_since:
                await asyncio.sleep(_LOOK_SECONDS)
                await look()
            await end_runs(client, deployments)
        return False

    def _is_hung(self) -> bool:
        return bool(self._silent_since and time.monotonic() - self._silent_since > _HUNG_SECONDS)

    async def _look(self, client: PrefectClient, scheduled: UUID, deployments: list[UUID]) -> None:
        # The client tries a dead server again and again, which need not be waited for.
        if self.server is None or self.server.alive:
            with suppress(httpx.HTTPError, TimeoutError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await self._check_runs(client, scheduled, deployments)
                return await self._on_answer()
        return await self._on_silence()

    async def _on_answer(self) -> None:
        if self._silent_since:
            log.info("The Prefect server answers again.")
            await self._tell(None)
        self._silent_since = None

    async def _on_silence(self) -> None:
        if self.server and (self._is_hung() or not self.server.alive):
            self._count_restart("The Prefect server keeps stopping")
            log.warning("The Prefect server has stopped. Starting it again.")
            await asyncio.to_thread(self.server.restart)
            self._silent_since = time.monotonic()
        elif not self._silent_since:
            self._silent_since = time.monotonic()
            await self._tell("The Prefect server does not answer. No run starts until it does.")

    def _count_restart(self, cause: str) -> None:
        now = time.monotonic()
        self._restarts = [now, *(then for then in self._restarts if now - then < _RESTARTS_WITHIN)]
        if len(self._restarts) > _MOST_RESTARTS:
            raise KohmapError(
                f"{cause}, so no more runs will start. Check the machine's memory and disk, and "
                "start `kohmap serve` again."
            )

    async def _check_runs(
        self, client: PrefectClient, scheduled: UUID, deployments: list[UUID]
    ) -> None:
        try:
            deployment = await client.read_deployment(scheduled)
        except ObjectNotFound:
            raise KohmapError(
                "The daily deployment was deleted from the Prefect server, so no more runs will "
                "start. `kohmap serve` registers it again."
            ) from None
        if (schedules := active_schedules(deployment)) != self._schedules:
            self._schedules = schedules
            log.log(INFO if schedules else WARNING, "%s", await describe_schedules(schedules))

        await end_tasks(client, deployments)
        # A run that was killed, as for lack of memory, could not report itself.
        crashed = runs_of(deployments, ["CRASHED"], start_time={"after_": self._started})
        for run in await client.read_flow_runs(**crashed):
            if run.id not in self._crashed:
                self._crashed.add(run.id)
                await self._tell(f"The run {run.name} crashed. {run.state and run.state.message}")

    async def _tell(self, trouble: str | None) -> None:
        """None says that the last trouble has passed, so that it is told if it comes back."""
        if trouble:
            log.warning("%s", trouble)
        failures = {"serve": KohmapError(trouble)} if trouble else {}
        await asyncio.to_thread(self.notifier.failures, failures, "serve")
