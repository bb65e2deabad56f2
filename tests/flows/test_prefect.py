"""The flows and their deployments, against real Prefect servers."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
from prefect.client.base import PrefectHttpxSyncClient

import kohmap
from kohmap.data.store.archive import Store
from tests.stores import KOHMAP, day, snapshots, wait_for

PREFECT = [sys.executable, "-P", "-m", "prefect"]


def find(server, kind, **filters):
    return server.post(f"/{kind}/filter", json=filters).raise_for_status().json()


def of_flow_run(server, kind, run):
    key = {"artifacts": {"flow_run_id": {"any_": [run]}}} if kind == "artifacts" else {}
    return find(server, kind, **key or {"flow_runs": {"id": {"any_": [run]}}})


def finish(server, deployment, **parameters):
    """Starts a run of a deployment and waits for its end."""
    started = server.post(
        f"/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters}
    )
    path = f"/flow_runs/{started.raise_for_status().json()['id']}"
    ended = ("COMPLETED", "FAILED", "CRASHED")
    wait_for(lambda: server.get(path).json()["state_type"] in ended, "the flow run")
    return server.get(path).json()


def last_snapshot(store):
    if any(archive.state().chains for archive in Store.at(store).archives()):
        return str(kohmap.open(store).today().date)
    return None


@contextmanager
def running(command, log, stop=signal.SIGINT, **options):
    """Runs a service, then stops it and checks that none of its processes is left."""
    with log.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        family = [process, *process.children(recursive=True)]
        process.send_signal(stop)
        left = [p for p in psutil.wait_procs(family, 60)[1] if p.status() != psutil.STATUS_ZOMBIE]
        for survivor in left:
            survivor.kill()
        print(log.read_text())
    assert not left


def test_the_daily_flow_has_a_task_for_each_stage_and_the_card(prefect_server, bars, tmp_path):
    card = kohmap.run(bars, store=tmp_path / "flow", symbol="<B>", direct=False).card
    assert card == kohmap.run(bars, store=tmp_path / "direct", symbol="<B>", report=False).card
    assert snapshots(tmp_path / "flow") == snapshots(tmp_path / "direct")

    (run,) = {run.prefect_run for run in kohmap.open(tmp_path / "flow").runs()}
    assert prefect_server.get(f"/flow_runs/{run}").json()["state_type"] == "COMPLETED"
    wait_for(lambda: len(of_flow_run(prefect_server, "task_runs", run)) == 4, "the tasks")
    tasks = {task["name"].split()[0] for task in of_flow_run(prefect_server, "task_runs", run)}
    assert tasks == {"ingest", "update-chain", "refresh-report", "cards"}
    (artifact,) = of_flow_run(prefect_server, "artifacts", run)
    assert f"({card.row}, {card.col})" in artifact["data"]
    assert "<B>" not in artifact["data"]


def test_with_no_server_the_command_works_quietly_and_stays_on_this_machine(bars, tmp_path):
    bars.to_csv(tmp_path / "bars.csv")
    # Loaded by the command and by the temporary server alike.
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def watch(event, details):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo'):\n"
        "        host = details[1][0] if event == 'socket.connect' else details[0]\n"
        f"        with open({str(tmp_path / 'hosts')!r}, 'a') as hosts: print(host, file=hosts)\n"
        "        if host != '127.0.0.1': raise OSError('not loopback')\n"
        "sys.addaudithook(watch)\n"
    )
    bare = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "DO_NOT"))}
    environment = bare | {"PREFECT_HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    environment |= {"HTTP_PROXY": "http://127.0.0.1:9", "no_proxy": ""}  # nothing listens there
    command = [*KOHMAP, "run", "bars.csv", "--no-report", "--json"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert json.loads(result.stdout)["date"] == day(bars, -1)
    assert len(result.stderr.splitlines()) <= 5, result.stderr
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}
    assert kohmap.open(tmp_path / "kohmap-store").runs()[-1].prefect_run


def test_serve_fires_its_schedule_stops_cleanly_and_catches_up(bars, tmp_path):
    source, store, log = tmp_path / "bars.csv", tmp_path / "kohmap-store", tmp_path / "log"
    (tmp_path / "desk.toml").write_text('[source]\npath = "bars.csv"')
    bars[:690].to_csv(source)
    command = [*KOHMAP, "serve", "--config", "desk.toml", "--port", "0", "--no-report"]
    options = {"cwd": tmp_path, "env": os.environ | {"PREFECT_HOME": str(tmp_path / "home")}}

    with running([*command, "--cron", "* * * * * */20"], log, **options) as process:
        address = wait_for(lambda: re.search(r"UI is at (\S+)", log.read_text()), "the UI")[1]
        assert "<html" in httpx.get(address, follow_redirects=True).text
        wait_for(lambda: last_snapshot(store) == day(bars, 689), "the catch-up")
        bars[:691].to_csv(tmp_path / "next.csv")
        (tmp_path / "next.csv").replace(source)
        wait_for(lambda: last_snapshot(store) == day(bars, 690), "a scheduled run")
        run = httpx.get(f"{address}/api/flow_runs/{kohmap.open(store).runs()[-1].prefect_run}")
        assert run.json()["auto_scheduled"]
        assert run.json()["parameters"]["store"] == str(store)
        family = {member.pid for member in (process, *process.children(recursive=True))}
        listening = [
            connection.laddr.ip
            for connection in psutil.net_connections()
            if connection.status == "LISTEN" and connection.pid in family
        ]
        assert set(listening) == {"127.0.0.1"}
    assert "Traceback" not in log.read_text()
    assert process.returncode == 0

    bars[:694].to_csv(source)
    with running(command, log, signal.SIGTERM, **options) as process:
        wait_for(lambda: last_snapshot(store) == day(bars, 693), "the three bars")
        address = re.search(r"UI is at (\S+)", log.read_text())[1]
        with PrefectHttpxSyncClient(base_url=f"{address}/api") as server:
            deployments = {
                d["entrypoint"].rpartition(".")[2]: d for d in find(server, "deployments")
            }
        assert {"start", "end"} <= deployments["backfill"]["parameter_openapi_schema"][
            "properties"
        ].keys()
        schedules = {
            (s["schedule"]["cron"], s["schedule"]["timezone"])
            for s in deployments["daily"]["schedules"]
        }
        assert schedules == {("30 19 * * *", "Europe/Moscow"), ("30 7 * * *", "Europe/Moscow")}
    assert process.returncode == 0
    kohmap.backfill(bars[:694], store=tmp_path / "whole")
    assert snapshots(store) == snapshots(tmp_path / "whole")


def test_prefect_yaml_runs_on_a_worker_and_retries_only_passing_faults(
    prefect_server, bars, tmp_path
):
    project, store, config = tmp_path / "project", tmp_path / "store", tmp_path / "desk.toml"
    project.mkdir()
    shutil.copy(Path(__file__).parents[2] / "deployments" / "prefect.yaml", project)
    config.write_text('[source]\npath = "bars.csv"\n[run]\nretry_delays = [0.1, 0.1]')
    bars.to_csv(tmp_path / "bars.csv")
    worker = [
        "worker",
        "start",
        "--pool",
        "kohmap",
        "--type",
        "process",
        "--install-policy",
        "never",
    ]
    polling = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1"}

    def tries(run):
        def ended():
            tasks = of_flow_run(prefect_server, "task_runs", run["id"])
            return [task["run_count"] for task in tasks if task["state_type"] == "FAILED"]

        return wait_for(ended, "the failed task")

    with running([*PREFECT, *worker], tmp_path / "log", cwd=tmp_path, env=polling):
        wait_for(lambda: prefect_server.get("/work_pools/kohmap").is_success, "the pool")
        paths = os.environ | {"KOHMAP_STORE": str(store), "KOHMAP_CONFIG": str(config)}
        subprocess.run(
            [*PREFECT, "--no-prompt", "deploy", "--all"], cwd=project, env=paths, check=True
        )
        shutil.rmtree(project)
        deployments = {d["name"]: d for d in find(prefect_server, "deployments")}
        daily, backfill = deployments["daily"], deployments["backfill"]
        assert daily["parameters"] == {"store": str(store), "config": str(config)}

        run = finish(prefect_server, backfill, start=day(bars, 600), end=day(bars, 602))
        assert run["state_type"] == "COMPLETED"
        assert list(snapshots(store)) == [day(bars, row) for row in (600, 601, 602)]

        (store / "symbols/IMOEX/locks/chain-desk").unlink(missing_ok=True)
        (store / "symbols/IMOEX/locks/chain-desk").mkdir()
        assert tries(finish(prefect_server, daily)) == [3]
        (store / "symbols/IMOEX/locks/chain-desk").rmdir()
        assert tries(finish(prefect_server, daily, as_of="2001-01-01")) == [1]

        assert finish(prefect_server, daily)["state_type"] == "COMPLETED"
        assert last_snapshot(store) == day(bars, -1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--cron", "at dawn"], "not a cron expression"), (["--config", "no.toml"], "no settings")],
)
def test_serve_refuses_bad_input_before_it_starts_anything(cli, arguments, message):
    result = cli("serve", *arguments)
    assert result.code == 2
    assert message in result.err
    assert "Starting" not in result.err
