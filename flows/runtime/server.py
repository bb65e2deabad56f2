"""A Prefect server with its scheduler and UI, on 127.0.0.1, that lives as long as its parent."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from kohmap.errors import InputError, KohmapError

from .processes import serve_parent
from .progress import log

HOST = "127.0.0.1"
_USUAL_PORT = 4200
_START_SECONDS = 180


@contextmanager
def local_server(port: int | None) -> Iterator[str]:
    """Yields the address. With no port given, Prefect's usual one is taken if it is free."""
    try:
        port = _free_port(_USUAL_PORT if port is None else port)
    except OSError as error:
        if port is not None:
            raise InputError(f"Port {port} is taken. Choose another --port.") from error
        port = _free_port(0)
    address = f"http://{HOST}:{port}"
    log.info("Starting a Prefect server.")
    command = [sys.executable, "-P", "-m", __name__, str(port), str(os.getpid())]
    environment = os.environ | {"PREFECT_API_URL": f"{address}/api"}
    # In its own session, so that Ctrl-C does not reach it while runs still report to it.
    server = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        _wait_for(server, address)
        yield address
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(15)
        server.kill()
        server.wait()


def _free_port(port: int) -> int:
    with socket.create_server((HOST, port)) as probe:
        return int(probe.getsockname()[1])


def _wait_for(server: subprocess.Popen[bytes], address: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                client.get(f"{address}/api/health")
                return
            time.sleep(0.2)
    raise KohmapError(
        "The Prefect server did not start. `prefect server start` shows why; or set "
        "PREFECT_API_URL to a server of your own."
    )


if __name__ == "__main__":
    import uvicorn

    serve_parent(int(sys.argv[2]))
    factory = "prefect.server.api.server:create_app"
    uvicorn.run(factory, factory=True, host=HOST, port=int(sys.argv[1]), log_level="error")
