import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kohmap
from kohmap.flows.steps import save, train
from tests.stores import KOHMAP, day, snapshots


@pytest.mark.skipif(sys.platform == "win32", reason="no fork here")
def test_the_store_survives_kills_and_each_failed_operation():
    command = [sys.executable, "-m", "tests.stress", "5", "41"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(word in result.stdout for word in ("5 kills", "write", "fsync"))


def test_a_write_that_the_system_refuses_gets_a_message(tmp_path, bars):
    resource = pytest.importorskip("resource")
    kohmap.backfill(bars[:600], store=tmp_path / "kohmap-store")
    before = snapshots(tmp_path / "kohmap-store")
    bars.to_csv(tmp_path / "bars.csv")
    result = subprocess.run(
        [*KOHMAP, "backfill", "bars.csv", "--direct"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert result.returncode == 1
    assert "File too large. Nothing stored was lost" in result.stderr
    assert "Traceback" not in result.stderr
    assert snapshots(tmp_path / "kohmap-store") == before


def test_a_stopped_backfill_resumes(tmp_path, bars, monkeypatch):
    total = kohmap.backfill(bars, store=tmp_path / "whole").updated[0].snapshots
    monkeypatch.setattr(train, "_SEGMENT_DAYS", 50)
    encode, turns = save.encode_maps, iter(range(3))

    def interrupted(*maps):
        if next(turns) == 2:
            raise KeyboardInterrupt
        return encode(*maps)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(save, "encode_maps", interrupted)
        kohmap.backfill(bars, store=tmp_path / "stopped")
    assert kohmap.backfill(store=tmp_path / "stopped").updated[0].snapshots == total - 100
    assert snapshots(tmp_path / "stopped") == snapshots(tmp_path / "whole")


def test_concurrent_writers_lose_nothing_and_a_reader_sees_whole_runs(tmp_path, bars):
    store = tmp_path / "store"
    kohmap.backfill(bars[:530], store=store)
    expected = {}
    for config in ("default", "short"):
        kohmap.backfill(bars, store=tmp_path / "alone", config=config)
        expected[config] = snapshots(tmp_path / "alone", config=config)
    history = kohmap.open(tmp_path / "alone").history()

    def write(config, counts):
        script = (
            "import kohmap\nfrom kohmap.data.simulated import simulate_market\n"
            f"for count in {counts}:\n"
            "    bars = simulate_market(count, seed=1).bars\n"
            f"    kohmap.run(bars, store={str(store)!r}, config={config!r}, report=False)"
        )
        subprocess.run([sys.executable, "-P", "-c", script], check=True, capture_output=True)

    with ThreadPoolExecutor(3) as pool:
        plans = [("default", 17), ("default", 34), ("short", 85)]
        writers = [pool.submit(write, config, range(530, 701, step)) for config, step in plans]
        while not all(writer.done() for writer in writers):
            seen = kohmap.open(store).history()
            assert seen.equals(history[: len(seen)])
            time.sleep(0.02)
        for writer in writers:
            writer.result()

    assert {config: snapshots(store, config=config) for config in expected} == expected
    assert max(expected["short"]) == day(bars, -1)
    assert not kohmap.verify(store=store)[0].problems
