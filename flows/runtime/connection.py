"""Points Prefect's client at a server: the user's, or one that kohmap starts."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from kohmap.errors import KohmapError

from .server import LocalServer


def has_server() -> bool:
    """Whether the user named one, in the environment or in a profile."""
    return bool(get_current_settings().api.url)


def check_server() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            address = client.api_url.copy_with(userinfo=b"")
            raise KohmapError(
                f"The Prefect server at {address} does not answer. Start it, or unset "
                "PREFECT_API_URL; `run` and `backfill` also work without one, with --direct."
            ) from error


@contextmanager
def using(server: LocalServer) -> Iterator[None]:
    server.wait()
    with temporary_settings({PREFECT_API_URL: server.api_url}), flushing():
        yield


@contextmanager
def flushing() -> Iterator[None]:
    """Logs and events are sent in the background, and must arrive before the server stops.

    Otherwise Prefect tries to send them for a minute as the process exits.
    """
    try:
        yield
    finally:
        APILogWorker.drain_all()
        EventsWorker.drain_all()
