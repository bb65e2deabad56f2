"""A Prefect server on 127.0.0.1 that lives as long as its parent."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import Self

from kohmap.errors import InputError, KohmapError

from .processes import serve_parent, set_up_process

HOST = "127.0.0.1"
_USUAL_PORT = 4200
_START_SECONDS = 180


class LocalServer:
    """With no port given, Prefect's usual one is taken if it is free.

    A `temporary` server has no scheduler and no UI, like the one that Prefect would start itself.
    """

    def __init__(self, port: int | None, temporary: bool = False) -> None:
        try:
            self._port = _free_port(_USUAL_PORT if port is None else port)
        except OSError as error:
            if port is not None:
                raise InputError(f"Port {port} is taken. Choose another --port.") from error
            self._port = _free_port(0)
        self.address = f"http://{HOST}:{self._port}"
        self.api_url = f"{self.address}/api"
        self._temporary = temporary

    def __enter__(self) -> Self:
        """Starts the process. It takes some seconds to answer: see `wait`."""
        role = "temporary" if self._temporary else "lasting"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._port), str(os.getpid()), role],
            env=os.environ | {"PREFECT_API_URL": self.api_url},
            # Apart, so that Ctrl-C does not reach it while runs still report to it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
        self._kill()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.alive and time.monotonic() < deadline:
            connection = HTTPConnection(HOST, self._port, timeout=5)
            with suppress(OSError, HTTPException), closing(connection):
                connection.request("GET", "/api/health")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.05)
        raise KohmapError(
            "The Prefect server did not start. `prefect server start` shows why; or set "
            "PREFECT_API_URL to a server of your own."
        )

    def restart(self) -> None:
        self._kill()
        self.__enter__().wait()

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()


@contextmanager
def local_server(port: int | None) -> Iterator[str]:
    """Yields the address, once the server answers."""
    with LocalServer(port) as server:
        server.wait()
        yield server.address


def _free_port(port: int) -> int:
    with socket.create_server((HOST, port)) as probe:
        return int(probe.getsockname()[1])


def _run_server(port: int, parent: int, temporary: bool) -> None:
    serve_parent(parent)
    set_up_process()
    import uvicorn
    from prefect.server.api.server import create_app

    from kohmap.flows.runtime.database import lock_before_reading

    lock_before_reading()
    app = create_app(ephemeral=temporary, final=True)
    uvicorn.run(app, host=HOST, port=port, log_level="error")


if __name__ == "__main__":
    _run_server(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "temporary")
