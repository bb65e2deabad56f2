"""Starts and stops long-running processes, and reads what a Prefect server knows."""

import os
import signal
import sys
from contextlib import contextmanager, suppress

import psutil

import kohmap
from kohmap.data.store.layout import Store
from tests.stores import wait_for

WINDOWS = sys.platform == "win32"

# A shell's background job ignores Ctrl-C, and the services would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

UI_BLANKS = dict.fromkeys(
    ["as_of", "config", "symbol", "files", "date_format", "columns", "splits", "unfinished", "lang"]
)
"""The parameters that Prefect's UI saves with a schedule whose time is edited."""


def find(server, kind, **filters):
    return server.post(f"/{kind}/filter", json=filters).raise_for_status().json()


def of_flow_run(server, kind, run):
    key = {kind: {"flow_run_id": {"any_": [run]}}} if kind in ("artifacts", "logs") else {}
    return find(server, kind, **key or {"flow_runs": {"id": {"any_": [run]}}})


def task_states(server, run):
    return [task["state_type"] for task in of_flow_run(server, "task_runs", run["id"])]


def start(server, deployment, **parameters):
    path = f"/deployments/{deployment['id']}/create_flow_run"
    return server.post(path, json={"parameters": parameters}).raise_for_status().json()


def ended(server, run):
    path, final = f"/flow_runs/{run['id']}", ("COMPLETED", "FAILED", "CRASHED")
    wait_for(lambda: server.get(path).json()["state_type"] in final, "the flow run")
    return server.get(path).json()


def finish(server, deployment, **parameters):
    """Starts a run of a deployment and waits for its end."""
    return ended(server, start(server, deployment, **parameters))


def last_snapshot(store):
    if any(series.state().chains for series in Store.at(store).all_series()):
        return str(kohmap.open(store).today().date)
    return None


def survivors(processes, seconds=60):
    def living():
        alive = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                alive += [process] * (process.is_running() and process.status() != "zombie")
        return alive

    with suppress(AssertionError):
        wait_for(lambda: not living(), "the processes to end", seconds)
    return living()


@contextmanager
def running(command, log, stop=signal.SIGINT, **options):
    """Runs a service, then stops it and checks that none of its processes is left.

    Windows cannot send one process a Ctrl-C, so there it is always killed.
    """
    options["env"] = options.get("env", os.environ) | {"PYTHONIOENCODING": "utf-8"}
    with log.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        family = [process, *process.children(recursive=True)]
        process.kill() if stop is None or WINDOWS else process.send_signal(stop)
        left = survivors(family)
        for survivor in left:
            survivor.kill()
        process.wait()
        print(log.read_text("utf-8"))
    assert not left
