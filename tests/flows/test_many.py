"""Several symbols and variants in one run: serial, on local workers and on Dask."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.outcome import PartialFailure
from tests.flows.services import WINDOWS, of_flow_run, survivors
from tests.stores import KOHMAP, snapshots, wait_for

SYMBOLS = ["AAA", "BBB", "CCC"]


@pytest.fixture
def desk(tmp_path):
    """Writes the settings of a desk whose source is a folder with a file for each symbol."""
    (tmp_path / "incoming").mkdir()
    for seed, symbol in enumerate(SYMBOLS):
        simulate_market(200 + 20 * seed, seed).bars.to_csv(tmp_path / "incoming" / f"{symbol}.csv")

    def write(run, symbols=SYMBOLS):
        (tmp_path / "desk.toml").write_text(
            f'preset = "short"\nsymbols = {json.dumps(symbols)}\n[source]\npath = "incoming"\n'
            f"[run]\n{run}\n[variants.week.regime]\nhorizon = 5"
        )
        return tmp_path / "desk.toml"

    return write


def everything(store):
    chains = [(symbol, chain) for symbol in SYMBOLS for chain in ("desk", "desk.week")]
    return {key: snapshots(store, symbol=key[0], config=key[1]) for key in chains}


@pytest.fixture
def serial(desk, tmp_path):
    outcome = kohmap.run(store=tmp_path / "serial", config=desk("workers = 1"), report=False)
    assert len({(card.symbol, card.close) for card in outcome.cards}) == 3
    return everything(tmp_path / "serial")


@pytest.fixture(scope="module")
def cluster():
    with pytest.importorskip("distributed").LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.mark.parametrize("direct", [True, False])
def test_local_workers_equal_the_serial_result(desk, serial, tmp_path, prefect_server, direct):
    kohmap.run(store=tmp_path / "store", config=desk("workers = 2"), direct=direct)
    assert everything(tmp_path / "store") == serial
    assert len(list(tmp_path.glob("store/symbols/*/report-*.html"))) == 6


@pytest.mark.parametrize("direct", [True, False])
def test_a_dask_cluster_equals_the_serial_result(
    desk, serial, tmp_path, prefect_server, cluster, direct
):
    before = cluster.scheduler.n_tasks
    config = desk(f'dask_address = "{cluster.scheduler_address}"')
    kohmap.run(store=tmp_path / "store", config=config, direct=direct, report=False)
    assert cluster.scheduler.n_tasks - before == 6
    assert everything(tmp_path / "store") == serial


def test_many_jobs_share_one_task_and_still_go_to_the_cluster(
    desk, serial, tmp_path, prefect_server, cluster, monkeypatch
):
    monkeypatch.setattr("kohmap.flows.runtime.stages._MOST_TASKS", 5)
    before, store = cluster.scheduler.n_tasks, tmp_path / "store"
    config = desk(f'dask_address = "{cluster.scheduler_address}"')
    kohmap.backfill(store=store, config=config, direct=False)
    assert cluster.scheduler.n_tasks - before == 6
    assert everything(store) == serial
    run = kohmap.open(store, symbol="AAA", config="desk").runs()[-1].prefect_run
    wait_for(lambda: len(of_flow_run(prefect_server, "task_runs", run)) >= 2, "the tasks")
    names = [task["name"] for task in of_flow_run(prefect_server, "task_runs", run)]
    assert sorted(name.split()[0] for name in names) == ["ingest", "update-chain"]


@pytest.mark.parametrize("workers", [1, 2])
def test_one_failure_leaves_the_others_complete(desk, serial, tmp_path, cli, workers):
    config = desk(f"workers = {workers}", ["ABSENT", "AAA", "BROKEN", "BBB", "CCC"])
    simulate_market(200).bars.to_csv(tmp_path / "incoming" / "BROKEN.csv")
    (tmp_path / "store/symbols/BROKEN/locks/chain-desk").mkdir(parents=True)

    result = cli("run", "--direct", "--no-report", "--store", "store", "--config", config)
    assert result.code == 1
    assert "ABSENT: " in result.err
    assert "BROKEN (desk): " in result.err
    assert everything(tmp_path / "store") == serial
    assert all(symbol in result.out for symbol in SYMBOLS)

    lines = cli("today", "--store", "store", "--config", config).out.splitlines()
    assert sorted(line[:3] for line in lines if line[:3] in SYMBOLS) == SYMBOLS
    listed = json.loads(cli("today", "--store", "store", "--config", "desk", "--json").out)
    assert [card["symbol"] for card in listed] == SYMBOLS


def test_lines_say_what_cards_say_and_a_damaged_symbol_hides_no_other(serial, tmp_path, cli):
    market = kohmap.open(tmp_path / "serial", config="desk")
    kohmap.ingest(simulate_market(205, 0).bars, store=market.store.root, symbol="AAA")
    for as_of in (None, "2010-09-05"):
        for card, summary in zip(market.cards(as_of), market.summaries(as_of), strict=True):
            assert vars(summary).items() <= vars(card).items()
    max(tmp_path.glob("serial/symbols/AAA/runs/*/run.json")).write_text("{")
    shown = cli("today", "--store", "serial", "--config", "desk").out
    assert {line[:3] for line in shown.splitlines()} & {*SYMBOLS} == {"BBB", "CCC"}
    assert "AAA is left out" in shown


def test_a_runs_cards_are_those_of_its_own_day_however_late_they_are_read(desk, tmp_path):
    config = desk("workers = 1", ["AAA"])
    outcome = kohmap.run(store=tmp_path, config=config, report=False)
    then = kohmap.open(tmp_path, config=config).today()
    kohmap.run(simulate_market(205, 0).bars, store=tmp_path, symbol="AAA", config=config)
    assert outcome.cards[0] == then


def test_many_cards_make_one_artifact(desk, tmp_path, prefect_server, monkeypatch):
    monkeypatch.setattr("kohmap.flows.prefect_flows._MOST_CARDS", 5)
    kohmap.run(store=tmp_path, config=desk("workers = 1"), report=False, direct=False)
    table = prefect_server.get("/artifacts/cards-desk/latest").json()["data"]
    assert all(f"| {symbol} desk.week" in table for symbol in SYMBOLS)


def test_python_callers_get_the_finished_part_with_the_error(desk, tmp_path):
    with pytest.raises(PartialFailure) as failure:
        kohmap.run(store=tmp_path, config=desk("workers = 1", ["AAA", "ABSENT"]), report=False)
    assert list(failure.value.outcome.failures) == ["ABSENT"]
    assert [card.chain for card in failure.value.outcome.cards] == ["desk", "desk.week"]


@pytest.mark.parametrize("stop", ["interrupt", "kill"])
def test_no_worker_outlives_its_run(desk, tmp_path, stop):
    if stop == "interrupt" and WINDOWS:
        pytest.skip("Windows cannot send one process a Ctrl-C")
    for symbol in SYMBOLS:
        simulate_market(20_000, start="1940-01-01").bars.to_csv(
            tmp_path / "incoming" / f"{symbol}.csv"
        )
    command = [*KOHMAP, "backfill", "--direct", "--config", desk("workers = 2")]
    process = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    wait_for(lambda: list(tmp_path.glob("kohmap-store/symbols/*/locks/chain-*")), "the workers")
    workers = process.children(recursive=True)
    assert len(workers) >= 2
    # On Windows the run itself is the child of a launcher.
    run = workers[0] if WINDOWS else process
    run.kill() if stop == "kill" else run.send_signal(signal.SIGINT)
    assert survivors([process, *workers], 30) == []
    process.wait()


def test_workers_run_in_a_program_that_captures_standard_error(desk, tmp_path):
    script = (
        "import io, sys, kohmap; sys.stderr = io.StringIO()\n"
        "print(len(kohmap.backfill(config=sys.argv[1]).updated))"
    )
    command = [sys.executable, "-P", "-c", script, desk("workers = 2")]
    assert subprocess.check_output(command, cwd=tmp_path).strip() == b"6"
