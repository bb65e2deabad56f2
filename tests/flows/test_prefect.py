"""The flows and their deployments, against real Prefect servers."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from pathlib import Path
from urllib.request import getproxies_environment

import pytest

import kohmap
from kohmap.data.store.layout import Store
from kohmap.flows.prefect_flows import backfill, call_flow, daily
from kohmap.flows.runtime import prefect_defaults
from kohmap.flows.runtime.connection import flushing
from kohmap.flows.runtime.progress import log
from kohmap.flows.runtime.schedules import DEFAULT_CRON
from kohmap.flows.steps import Files, Request
from tests.flows.services import UI_BLANKS, find, finish, last_snapshot, of_flow_run, running
from tests.stores import KOHMAP, day, snapshots, wait_for

PREFECT = [sys.executable, "-P", "-m", "prefect"]


def test_the_daily_flow_has_a_task_for_each_stage_and_the_card(prefect_server, bars, tmp_path):
    card = kohmap.run(bars, store=tmp_path / "flow", symbol="<B>", direct=False).card
    assert card == kohmap.run(bars, store=tmp_path / "direct", symbol="<B>", report=False).card
    assert snapshots(tmp_path / "flow") == snapshots(tmp_path / "direct")

    (run,) = {run.prefect_run for run in kohmap.open(tmp_path / "flow").runs()}
    assert prefect_server.get(f"/flow_runs/{run}").json()["state_type"] == "COMPLETED"
    wait_for(lambda: len(of_flow_run(prefect_server, "task_runs", run)) == 4, "the tasks")
    tasks = {task["name"]: task for task in of_flow_run(prefect_server, "task_runs", run)}
    stages = [f"{name} <B> (default)" for name in ("update-chain", "refresh-report", "cards")]
    assert tasks.keys() == {"ingest <B>", *stages}
    assert len({task["task_key"] for task in tasks.values()}) == 4
    training = tasks[stages[0]]
    assert training["task_inputs"].keys() == {"symbol", "inputs"}

    def logged():
        logs = of_flow_run(prefect_server, "logs", run)
        return " ".join(line["message"] for line in logs if line["task_run_id"] == training["id"])

    wait_for(lambda: f"store: {tmp_path / 'flow'}" in logged(), "the task's inputs")
    (artifact,) = of_flow_run(prefect_server, "artifacts", run)
    assert f"({card.row}, {card.col})" in artifact["data"]
    assert "<B>" not in artifact["data"]


def test_each_chain_has_its_own_latest_card_which_a_past_day_leaves_alone(
    prefect_server, bars, tmp_path
):
    config = tmp_path / "desk.toml"
    config.write_text(
        'preset = "short"\n[variants."год"]\n[variants."век"]\n[run]\nworkers = 1', "utf-8"
    )
    options = {"store": tmp_path, "symbol": "KEYS", "config": config, "report": False}
    kohmap.run(bars[:140], direct=False, **options)
    kohmap.run(bars[:140], direct=False, as_of=day(bars, 130), **options)
    latest = find(prefect_server, "artifacts/latest", artifacts={"key": {"like_": "card-keys"}})
    assert len(latest) == 3
    assert "card-keys-desk" in {artifact["key"] for artifact in latest}
    assert all(f"on {day(bars, 139)}" in artifact["data"] for artifact in latest)
    past = [
        a
        for a in find(prefect_server, "artifacts")
        if str(a["data"]).startswith("## KEYS") and not a["key"]
    ]
    assert [a["description"] for a in past] == [f"The card as of {day(bars, 130)}"] * 3


def test_a_message_from_a_steps_own_thread_reaches_the_run(
    prefect_server, bars, tmp_path, monkeypatch, recwarn
):
    def compile_in_a_thread(job):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(log.info, "Compiling").result()

    monkeypatch.setattr("kohmap.flows.pipeline.refresh_report", compile_in_a_thread)
    kohmap.run(bars[:140], store=tmp_path, symbol="A", config="short", direct=False)
    assert not [warning for warning in recwarn if "flow run id" in str(warning.message)]
    run = kohmap.open(tmp_path).runs()[-1].prefect_run
    wait_for(lambda: "Compiling" in str(of_flow_run(prefect_server, "logs", run)), "the message")


@pytest.mark.parametrize(("flow", "dates"), [(daily, ["as_of"]), (backfill, ["start", "end"])])
def test_a_form_begins_with_its_dates_and_explains_every_field(flow, dates):
    fields = flow.parameters.properties
    assert sorted(fields, key=lambda name: fields[name]["position"])[: len(dates)] == dates
    assert all(field["description"] for field in fields.values())


def test_the_flows_can_be_called_with_no_dates(prefect_server, bars, tmp_path):
    bars[:130].to_csv(tmp_path / "imoex.csv")
    where = (str(tmp_path / "store"), "short", None, [str(tmp_path / "imoex.csv")])
    assert str(backfill(*where).updated[0].last) == day(bars, 129)
    assert str(daily(*where, report=False).card.date) == day(bars, 129)


@pytest.fixture
def requested(prefect_server, monkeypatch, tmp_path):
    """Calls a flow, and gives the request that it made of its parameters."""
    requests = []
    monkeypatch.setattr("kohmap.flows.prefect_flows._execute", requests.append)

    def call(flow, **parameters):
        flow(str(tmp_path), **parameters)
        return requests.pop()

    with flushing():
        yield call


@pytest.mark.parametrize(
    ("first", "splits"),
    [
        (" 03.11.2003\n", "03.11.2003=100, 2004-01-05 = 1:2\n"),
        ("2003-11-03", {"2003-11-03": 100, "2004-01-05": "1:2"}),
        (date(2003, 11, 3), {date(2003, 11, 3): 100, date(2004, 1, 5): 0.5}),
    ],
)
def test_dates_and_splits_may_be_text_or_objects(requested, first, splits):
    request = requested(backfill, start=first, splits=splits, unfinished=[first])
    assert (request.start, request.end) == (date(2003, 11, 3), None)
    assert request.files.unfinished == (date(2003, 11, 3),)
    assert request.files.splits == {date(2003, 11, 3): 100, date(2004, 1, 5): 0.5}


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("daily", {"report": True, "lang": "ru"}),
        ("backfill", {"start": date(2003, 1, 3), "rebuild": True}),
    ],
)
def test_a_flow_makes_the_request_that_it_was_called_for(
    requested, monkeypatch, tmp_path, kind, own
):
    monkeypatch.setattr("kohmap.flows.prefect_flows._execute", (made := []).append)
    last, listed = date(2003, 11, 3), str(tmp_path / "list.csv")
    files = Files((tmp_path,), "%d/%m/%y", "close=2", "append", {last: 2}, (last,), listed, "index")
    request = Request(kind, tmp_path, "short", "A", files, end=last, members=True, **own)
    call_flow(request)
    assert replace(made[0], prefect_run=None) == request


def test_a_blank_field_is_not_given(requested):
    texts = ["config", "symbol", "as_of", "date_format", "columns", "splits", "lang", "dividends"]
    blank = requested(daily, files=[""], unfinished=[" "], **dict.fromkeys(texts, " "))
    assert blank == Request("daily", blank.store, report=True, prefect_run=blank.prefect_run)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"as_of": "31.11.2003"}, "'31.11.2003' is not a date"),
        ({"unfinished": ["soon"]}, "'soon' is not a date"),
        ({"splits": "2003-11-03"}, "The split on 2003-11-03 has the ratio ''"),
    ],
)
def test_a_bad_date_or_split_fails_the_run(requested, parameters, message):
    with pytest.raises(kohmap.InputError, match=message):
        requested(daily, **parameters)


@pytest.mark.parametrize("flow", [daily, backfill])
def test_a_form_has_text_boxes_for_dates_and_splits(flow):
    fields = flow.parameters.properties
    assert '"format"' not in json.dumps(fields)  # which would bring up the date picker
    for name in fields.keys() & {"as_of", "start", "end", "splits"}:
        assert (fields[name]["type"][0], fields[name]["default"]) == ("string", "")


def test_with_no_server_the_command_works_quietly_and_stays_on_this_machine(bars, tmp_path):
    bars.to_csv(tmp_path / "imoex.csv")
    # Loaded by the command and by the temporary server alike.
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def watch(event, details):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo'):\n"
        "        host = details[1][0] if event == 'socket.connect' else details[0]\n"
        f"        with open({str(tmp_path / 'hosts')!r}, 'a') as hosts: print(host, file=hosts)\n"
        "        if host != '127.0.0.1': raise OSError('not loopback')\n"
        "sys.addaudithook(watch)\n"
        # A proxy in the settings of Windows or macOS, which count only if no variable is set.
        "import urllib.request as web\n"
        "system = {'http': 'http://127.0.0.1:9'}\n"
        "web.getproxies = lambda: web.getproxies_environment() or dict(system)\n"
    )
    bare = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "DO_NOT"))}
    environment = bare | {"PREFECT_HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    environment = {k: v for k, v in environment.items() if not k.lower().endswith("_proxy")}
    command = [*KOHMAP, "run", "imoex.csv", "--no-report", "--json"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert json.loads(result.stdout)["date"] == day(bars, -1)
    assert len(result.stderr.splitlines()) <= 5, result.stderr
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}
    assert kohmap.open(tmp_path / "kohmap-store").runs()[-1].prefect_run


@pytest.mark.parametrize(
    ("variables", "exempt"),
    [
        ({}, ""),
        ({"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "bank.example"}, "bank.example,"),
    ],
)
def test_the_proxy_still_serves_other_hosts(monkeypatch, variables, exempt):
    system = {"https": "http://127.0.0.1:9"}
    monkeypatch.setattr(os, "environ", dict(variables))
    monkeypatch.setattr(
        "urllib.request.getproxies", lambda: getproxies_environment() or dict(system)
    )
    runpy.run_path(prefect_defaults.__file__)
    assert getproxies_environment() == system | {"no": f"{exempt}127.0.0.1,localhost"}


def test_prefect_yaml_runs_on_a_worker_and_retries_only_passing_faults(
    prefect_server, bars, tmp_path
):
    project, store, config = tmp_path / "project", tmp_path / "store", tmp_path / "desk.toml"
    project.mkdir()
    shutil.copy(Path(__file__).parents[2] / "deployments" / "prefect.yaml", project)
    config.write_text('[sources.IMOEX]\npath = "bars.csv"\n[run]\nretry_delays = [0.1, 0.1]')
    bars.to_csv(tmp_path / "bars.csv")
    worker = "worker start --pool kohmap --type process --install-policy never"
    polling = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1"}

    def tries(run):
        def ended():
            tasks = of_flow_run(prefect_server, "task_runs", run["id"])
            return [task["run_count"] for task in tasks if task["state_type"] == "FAILED"]

        return wait_for(ended, "the failed task")

    with running([*PREFECT, *worker.split()], tmp_path / "log", cwd=tmp_path, env=polling):
        wait_for(lambda: prefect_server.get("/work_pools/kohmap").is_success, "the pool")
        paths = os.environ | {"KOHMAP_STORE": str(store), "KOHMAP_CONFIG": str(config)}
        subprocess.run(
            [*PREFECT, "--no-prompt", "deploy", "--all"], cwd=project, env=paths, check=True
        )
        shutil.rmtree(project)
        deployments = {d["name"]: d for d in find(prefect_server, "deployments")}
        daily, backfill = deployments["daily"], deployments["backfill"]
        assert backfill["parameter_openapi_schema"]["properties"]["start"]["position"] < 0
        assert {one["schedule"]["cron"] for one in daily["schedules"]} == set(DEFAULT_CRON)
        assert daily["parameters"] == {"store": str(store), "config": str(config)}

        dates = {"start": f"{bars.index[600]:%d.%m.%Y}", "end": day(bars, 602)}
        run = finish(prefect_server, backfill, splits={day(bars, 9): 1}, **dates)
        assert run["state_type"] == "COMPLETED"
        assert list(snapshots(store)) == [day(bars, row) for row in (600, 601, 602)]

        (store / "symbols/IMOEX/locks/chain-desk").unlink(missing_ok=True)
        (store / "symbols/IMOEX/locks/chain-desk").mkdir()
        assert tries(finish(prefect_server, daily)) == [3]
        (store / "symbols/IMOEX/locks/chain-desk").rmdir()
        typed = shutil.copy(config, tmp_path / "typed.toml")
        assert tries(finish(prefect_server, daily, as_of="2001-01-01")) == [1]
        finish(prefect_server, backfill, config=str(typed), end=day(bars, 125))
        assert max(snapshots(store, config="typed")) == day(bars, 125)
        kohmap.remove(store=store, config="typed")

        assert finish(prefect_server, daily, **UI_BLANKS)["state_type"] == "COMPLETED"
        assert last_snapshot(store) == day(bars, -1)
        assert list(Store.at(store).series("IMOEX").state().chains) == ["desk"]
