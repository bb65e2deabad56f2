"""`serve`, as real processes. A start takes seconds, so a test follows one through its life."""

import asyncio
import os
import re
import shlex
import signal
import sqlite3
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from prefect.client.base import PrefectHttpxSyncClient
from prefect.logging import get_logger
from prefect.runner import Runner
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_LOGGING_TO_API_BATCH_INTERVAL,
    temporary_settings,
)

import kohmap
from kohmap.flows.runtime.server import LocalServer
from kohmap.flows.runtime.watchdog import Watchdog
from kohmap.flows.steps import Request
from kohmap.flows.steps.notify import Notifier
from tests.flows.services import (
    UI_BLANKS,
    WINDOWS,
    ended,
    find,
    finish,
    last_snapshot,
    running,
    start,
    task_states,
)
from tests.iss_server import IssServer
from tests.stores import KOHMAP, day, snapshots, wait_for

SCRIPT = """
import logging
import kohmap
logging.getLogger("kohmap").addHandler(logging.StreamHandler())
print("the script began", flush=True)
kohmap.serve(config="desk.toml", port=0, report=False, cron=["* * * * * */15"])
"""


def said(log, pattern):
    return wait_for(lambda: re.search(pattern, log.read_text("utf-8")), pattern)


def deployments_of(server, store):
    found = [d for d in find(server, "deployments") if d["parameters"].get("store") == str(store)]
    return {(d["entrypoint"].rpartition(".")[2], d["parameters"]["symbol"]): d for d in found}


def started_by(deployment):
    return {
        "deployments": {"id": {"any_": [deployment["id"]]}},
        "flow_runs": {"start_time": {"is_null_": False}},
    }


def descendants(process, word):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if word in child.cmdline():
                found.append(child)
    return found


def test_a_script_serves_on_schedule_and_outlives_its_own_server(bars, tmp_path):
    source, store, log = tmp_path / "imoex.csv", tmp_path / "kohmap-store", tmp_path / "log"
    (tmp_path / "desk.toml").write_text('symbols = ["IMOEX"]\n[source]\npath = "imoex.csv"')
    (tmp_path / "unguarded.py").write_text(SCRIPT)
    (tmp_path / "pandas.py").write_text("raise SystemExit('a file of the analyst')")
    bars[:690].to_csv(source)
    options = {"cwd": tmp_path, "env": os.environ | {"PREFECT_HOME": str(tmp_path / "home")}}

    with running([sys.executable, "-P", "unguarded.py"], log, signal.SIGTERM, **options) as process:
        wait_for(lambda: last_snapshot(store) == day(bars, 689), "the catch-up")
        family = (process, *process.children(recursive=True))
        listening = [
            connection
            for connection in psutil.net_connections()
            if connection.status == "LISTEN" and connection.pid in {one.pid for one in family}
        ]
        assert listening or WINDOWS  # Wine does not say whose a socket is
        assert all(connection.laddr.ip == "127.0.0.1" for connection in listening)
        address = said(log, r"UI is at (\S+)")[1]
        assert "<html" in httpx.get(address, follow_redirects=True).text

        with PrefectHttpxSyncClient(base_url=f"{address}/api") as server:
            # Prefect prints a traceback for a run that starts while its server is down.
            daily = f"/deployments/{deployments_of(server, store)['daily', None]['id']}"
            server.post(f"{daily}/pause_deployment")
            said(log, "schedule is paused")
            wait_for(lambda: not descendants(process, "prefect.engine"), "the runs to end")
            descendants(process, "kohmap.flows.runtime.server")[-1].kill()
            bars[:693].to_csv(source)
            said(log, "(?s)server has stopped.*answers again")
            server.post(f"{daily}/resume_deployment")
            wait_for(lambda: last_snapshot(store) == day(bars, 692), "a scheduled run")
            run = server.get(f"/flow_runs/{kohmap.open(store).runs()[-1].prefect_run}").json()
        assert run["auto_scheduled"]
    assert log.read_text("utf-8").count("the script began") == 1
    assert "Traceback" not in log.read_text("utf-8")
    assert WINDOWS or process.returncode == 0
    kohmap.backfill(bars[:693], store=tmp_path / "whole", symbol="IMOEX")
    assert snapshots(store) == snapshots(tmp_path / "whole")


def test_serve_says_what_happens_and_clears_up_after_its_own_death(
    prefect_server, inbox, cli, bars, tmp_path
):
    server, store, log = prefect_server, tmp_path / "kohmap-store", tmp_path / "log"
    command = [*KOHMAP, "serve", "--config", "desk.toml", "--no-report"]
    with IssServer({"IMOEX": bars[:680]}) as exchange:
        (tmp_path / "desk.toml").write_text(
            f'[source]\nurl = "{exchange.url}"\npause = 0\nretries = 0\ntimeout = 600\n'
            "stale_after_days = 30000\n[run]\nretry_delays = [0.5]"
        )
        exchange.always = "hang"
        with running(command, log, stop=None) as process:
            wait_for(lambda: exchange.requests, "the catch-up")
            daily = deployments_of(server, store)["daily", None]
            schedules = [one["schedule"] for one in daily["schedules"]]
            assert {(one["cron"], one["timezone"]) for one in schedules} == {
                ("5,45 20 * * *", "Europe/Moscow"),
                ("15 0,6 * * *", "Europe/Moscow"),
            }
            (killed,) = find(server, "flow_runs", **started_by(daily))
            wait_for(lambda: task_states(server, killed) == ["RUNNING"], "the first task")
            descendants(process, "prefect.engine")[-1].kill()
            hanging = start(server, daily)
            server.post(f"/deployments/{daily['id']}/pause_deployment").raise_for_status()
            assert "already runs" in cli(*command[len(KOHMAP) :]).err
            said(log, "run catch-up crashed")
            said(log, "schedule is paused")
            wait_for(lambda: len(exchange.requests) == 2, "the second run")
            wait_for(lambda: task_states(server, killed) == ["CRASHED"], "the first task's end")
            wait_for(lambda: task_states(server, hanging) == ["RUNNING"], "the second task")
        assert inbox.titles == ["kohmap: serve failed"]
        assert server.get(f"/flow_runs/{hanging['id']}").json()["state_type"] == "RUNNING"

        exchange.always, exchange.faults = None, {2: 503}
        with running([*command, "--symbol", "imoex"], log) as process:
            said(log, "ingest IMOEX failed, and is tried again in 0.5 s.*503")
            assert ended(server, hanging)["state_type"] == "CRASHED"
            assert task_states(server, hanging) == ["CRASHED"]
            deployments = deployments_of(server, store)
            assert deployments.keys() == {("daily", "IMOEX"), ("backfill", "IMOEX")}
            wait_for(lambda: last_snapshot(store) == day(bars, 679), "the catch-up")

            exchange.publish("IMOEX", bars)
            backfill = deployments["backfill", "IMOEX"]
            wrong = start(server, backfill, start=day(bars, 690), end=day(bars, 600))
            assert finish(server, backfill, end=day(bars, 690))["state_type"] == "COMPLETED"
            assert max(snapshots(store)) == day(bars, 690)
            message = ended(server, wrong)["state"]["message"]
            assert inbox.titles == ["kohmap: serve failed"]
            assert f"`start` {day(bars, 690)} is after `end`" in message

            card = shlex.split(said(log, "kohmap (today .*)")[1], posix=not WINDOWS)
            assert day(bars, 690) in cli(*card).out

            exchange.always, asked = "hang", len(exchange.requests)
            stopped = start(server, deployments["daily", "IMOEX"], **UI_BLANKS)
            wait_for(lambda: len(exchange.requests) > asked, "a download by the served settings")
            wait_for(lambda: task_states(server, stopped) == ["RUNNING"], "the last task")
    assert "Traceback" not in log.read_text("utf-8")
    if not WINDOWS:
        assert process.returncode == 0
        assert server.get(f"/flow_runs/{stopped['id']}").json()["state_type"] == "CRASHED"
        assert task_states(server, stopped) == ["CRASHED"]


@pytest.fixture
def serve_once(prefect_server, cli, monkeypatch, tmp_path):
    """Starts `serve` with a runner that stops at once. Gives its log and the daily deployment."""

    async def stop(_):
        pass

    def serve(*options, symbol=None):
        result = cli("serve", *options)
        assert result.code == 0, result.err
        return result.err, deployments_of(prefect_server, tmp_path / "kohmap-store")[
            "daily", symbol
        ]

    monkeypatch.setattr(Runner, "start", stop)
    return serve


def edit_schedule(server, deployment, **changes):
    path = f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
    server.patch(path, json=changes).raise_for_status()


def test_a_restart_keeps_the_uis_edits_but_not_an_earlier_cron(prefect_server, serve_once):
    default = "The schedule is '15 0,6 * * *' and '5,45 20 * * *'. The next run is at"
    assert "The schedule is '0 21 * * *'." in serve_once("--cron", "0 21 * * *")[0]
    log, daily = serve_once()
    assert default in log
    assert "Keeping" not in log

    prefect_server.delete(f"/deployments/{daily['id']}/schedules/{daily['schedules'][1]['id']}")
    edited = {"schedule": {"cron": "30 7 * * *", "timezone": "Asia/Omsk"}}
    edit_schedule(prefect_server, daily, parameters=UI_BLANKS | {"lang": "ru"}, **edited)
    hourly = [{"schedule": {"interval": 3600}}]
    prefect_server.post(f"/deployments/{daily['id']}/schedules", json=hourly).raise_for_status()
    for _ in range(2):
        log, daily = serve_once()
        assert "The schedule is '30 7 * * *' (Asia/Omsk) and every 1:00:00." in log
        assert {one["parameters"].get("lang") for one in daily["schedules"]} == {"ru", None}

    assert "The schedule is '0 22 * * *'." in serve_once("--cron", "0 22 * * *")[0]
    assert default in serve_once()[0]


def test_a_new_runner_keeps_an_edit_made_since_the_start(
    prefect_server, serve_once, monkeypatch, tmp_path
):
    async def edit_and_fail(_):
        monkeypatch.setattr(Runner, "start", stop)
        daily = deployments_of(prefect_server, tmp_path / "kohmap-store")["daily", None]
        edit_schedule(prefect_server, daily, schedule={"cron": "30 7 * * *"})
        raise RuntimeError

    stop = Runner.start
    monkeypatch.setattr(Runner, "start", edit_and_fail)
    log, daily = serve_once("--cron", "0 21 * * *")
    assert log.count("Serving") == 2
    assert [one["schedule"]["cron"] for one in daily["schedules"]] == ["30 7 * * *"]


@pytest.mark.parametrize("paused", ["schedule", "deployment"])
def test_a_restart_leaves_a_pause_in_place(prefect_server, serve_once, paused):
    cron = ("--cron", "0 21 * * *")
    _, daily = serve_once(*cron)
    if paused == "schedule":
        edit_schedule(prefect_server, daily, active=False)
    else:
        prefect_server.post(f"/deployments/{daily['id']}/pause_deployment").raise_for_status()
    for options in (cron, ()):
        log, _ = serve_once(*options)
        assert "schedule is paused" in log
        assert "next run" not in log
    runs = find(prefect_server, "flow_runs", deployments={"id": {"any_": [daily["id"]]}})
    assert [run["name"] for run in runs].count("catch-up") == 1


def test_serve_passes_members_on_and_names_the_group(serve_once):
    Path("desk.toml").write_text('[source]\npath = "prices"')
    log, daily = serve_once(
        "--symbol", "IMOEX", "--members", "--config", "desk.toml", symbol="IMOEX"
    )
    assert daily["parameters"]["members"] is True
    assert "--group IMOEX" in log


@pytest.mark.parametrize("config", ["default", "short"])
def test_serve_names_the_note_that_its_runs_write(serve_once, bars, config):
    log, _ = serve_once("--config", config)
    kohmap.run(bars[:520], symbol="IMOEX", config=config)
    assert Path(re.search("note will be at (.*)", log)[1]).is_file()


def test_a_server_that_keeps_stopping_ends_serve_with_a_notification(inbox, cli, monkeypatch):
    monkeypatch.setattr("kohmap.flows.runtime.watchdog._MOST_RESTARTS", 0)
    # With no runs to start, it is over in the time that one server takes.
    monkeypatch.setattr("kohmap.flows.serve._deploy", kill_the_server)
    result = cli("serve", "--port", "0")
    assert result.code == 1
    assert "server keeps stopping" in result.err.splitlines()[-1]
    assert "server keeps stopping" in inbox.messages[0]["message"]


def test_logs_reach_the_server_before_it_stops(cli, monkeypatch):
    """If any were left, Prefect would try the stopped server for a minute as `serve` exits."""
    run = uuid.uuid4()

    async def log_and_stop(*_):
        get_logger("flow_runs").warning("Cut short", extra={"flow_run_id": run})

    monkeypatch.setattr("kohmap.flows.serve._serve", log_and_stop)
    with temporary_settings({PREFECT_LOGGING_TO_API_BATCH_INTERVAL: 600}):
        assert "Stopped." in cli("serve", "--port", "0").err
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"))) as database:
        logged = database.execute("SELECT message FROM log WHERE flow_run_id = ?", [str(run)])
        assert logged.fetchall() == [("Cut short",)]


async def kill_the_server(*_):
    port = httpx.URL(PREFECT_API_URL.value()).port
    descendants(psutil.Process(), str(port))[-1].kill()
    return [uuid.uuid4()]


def test_a_server_of_the_users_that_does_not_answer_is_reported_at_once(inbox, tmp_path):
    async def watch():
        watchdog = Watchdog(None, Notifier.from_environment(Request("daily", tmp_path)))
        watching = asyncio.create_task(watchdog.run(Runner(), uuid.uuid4()))
        await asyncio.to_thread(wait_for, lambda: inbox.messages, "the notification", 40)
        assert not watching.done()
        watching.cancel()

    with temporary_settings({PREFECT_API_URL: LocalServer(0).api_url}):  # never started
        asyncio.run(watch())
    assert "does not answer" in inbox.messages[0]["message"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cron", "at dawn"], "not a cron expression"),
        (["--cron", "0 20 30 2 *"], "never comes"),
        (["--config", "no.toml"], "no settings"),
    ],
)
def test_serve_refuses_bad_input_before_it_starts_anything(cli, arguments, message):
    result = cli("serve", *arguments)
    assert result.code == 2
    assert message in result.err
    assert "Starting" not in result.err
