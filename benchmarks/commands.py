"""Times every command, flow and public Python call, with peak memory, on inputs of many shapes.

    python benchmarks/commands.py [CASE...]

All inputs but IMOEX are simulated. Each figure is the best of up to three tries.
"""

import json
import logging
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from harness import KOHMAP, best_time, print_table, real_series, time_command

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.runtime.server import local_server

PATIENCE = 4
"""Seconds after which a measurement is not repeated."""
NEW_DAYS = 12
"""Bars kept back, so that each timed run has a new day."""

_MORE = [
    f"{name}({days})" for name in ("RSI", "momentum", "volatility") for days in range(5, 65, 5)
]
FORTY = f"[features]\nlags = 4\nindicators = {json.dumps(_MORE)}"
EMPTY_FLOW = "import prefect; prefect.flow(lambda: None)()"


@dataclass(frozen=True)
class Case:
    bars: int | None
    """None stands for the real IMOEX."""
    settings: str = ""
    symbols: int = 1
    daily_runs: int = 0


CASES = {
    "600 bars": Case(600),
    "IMOEX": Case(None),
    "72,000 bars": Case(72_000),
    "50×50": Case(7_000, "[map]\nrows = 50\ncols = 50"),
    "40 features": Case(7_000, FORTY),
    "50 symbols": Case(3_000, symbols=50),
    "2,500 runs": Case(7_000, daily_runs=2_500),
}


class Desk:
    """A folder with settings, a source that gains a bar on request, and a store."""

    def __init__(self, case, folder):
        self.folder, self.held_back = folder, NEW_DAYS + case.daily_runs
        if case.bars is None:
            series = [pd.read_csv(real_series("IMOEX"), index_col="date", parse_dates=True)]
        else:
            start = str(pd.Timestamp("2026-01-01") - pd.offsets.BDay(case.bars))[:10]
            series = [simulate_market(case.bars, 100 + n, start).bars for n in range(case.symbols)]
        self.series = {f"SIM{number}": bars for number, bars in enumerate(series)}
        (folder / "incoming").mkdir()
        source = f'symbols = {json.dumps(list(self.series))}\n[source]\npath = "incoming"'
        (folder / "desk.toml").write_text(f"{source}\n{case.settings}")
        self.add_day()

    @property
    def bars(self):
        return self.series["SIM0"][: -self.held_back]

    def add_day(self):
        self.held_back -= 1
        for symbol, bars in self.series.items():
            bars[: -self.held_back].to_csv(self.folder / "incoming" / f"{symbol}.csv")

    def empty_store(self):
        shutil.rmtree(self.folder / "kohmap-store", ignore_errors=True)

    def time(self, line, before=None, tries=3, **options):
        command = [*KOHMAP, *line.split(), "--config", "desk.toml"]
        return repeat(lambda: time_command(*command, cwd=self.folder, **options), before, tries)


def repeat(measure, before=None, tries=3):
    results = []
    while len(results) < tries and sum(seconds for seconds, _ in results) < PATIENCE:
        if before:
            before()
        results.append(measure())
    return min(results)


def time_commands(desk, case, prefect):
    one = "--symbol SIM0"
    times = {"ingest": desk.time(f"ingest incoming/SIM0.csv {one}", desk.empty_store)}
    if not case.daily_runs:
        times["backfill (flow)"] = desk.time("backfill", desk.empty_store, 1, env=prefect)
    times["backfill --direct"] = desk.time("backfill --direct", desk.empty_store)
    for _ in range(case.daily_runs):
        desk.held_back -= 1
        where = {"store": desk.folder / "kohmap-store", "config": desk.folder / "desk.toml"}
        kohmap.run(desk.bars[-5:], report=False, **where)
    times["run --direct --no-report"] = desk.time("run --direct --no-report", desk.add_day)
    times["run --no-report (flow)"] = desk.time("run --no-report", desk.add_day, 2, env=prefect)
    times["run --direct"] = desk.time("run --direct", desk.add_day, 2)
    times["run --direct, nothing new"] = desk.time("run --direct")
    times["today"] = desk.time("today", tries=7)
    earlier, last = (str(desk.bars.index[row].date()) for row in (-60, -1))
    for name in ("history", "bars", "export", "cell", "compare", "evaluate", "report"):
        arguments = {"export": "out", "cell": "3 4", "compare": f"{earlier} {last}"}.get(name, "")
        times[name] = desk.time(f"{name} {arguments} {one}")
    for line in ("runs", "verify", "verify --sample 5", "prune"):
        times[line] = desk.time(line)
    return times


def time_calls(desk):
    market = kohmap.open(desk.folder / "kohmap-store", symbol="SIM0")
    earlier, last = desk.bars.index[[-60, -1]]
    settings = {"symbol": "SIM0", "config": desk.folder / "desk.toml"}
    days = iter(range(desk.held_back - 1, 0, -1))
    calls = {
        name: getattr(market, name)
        for name in (
            *("today", "cards", "history", "bars", "snapshot", "prototypes", "assignments"),
            *("summaries", "chain", "cells", "evaluate", "figures", "report", "runs"),
        )
    } | {
        "cell": lambda: market.cell(3, 4),
        "compare": lambda: market.compare(earlier, last),
        "comparison_figures": lambda: market.comparison_figures(earlier, last),
        "export": lambda: market.export(desk.folder / "out"),
        "ingest": lambda: kohmap.ingest(desk.bars, store=tempfile.mkdtemp(dir=desk.folder)),
        "run": lambda: kohmap.run(
            desk.series["SIM0"][: -next(days)], store=market.store.root, report=False, **settings
        ),
    }
    return {f"{name}()": in_a_process(call) for name, call in calls.items()}


def in_a_process(call):
    """The second call's seconds, as in a notebook, and the peak MB of a process that makes both."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def measure():
        seconds = best_time(call, 2)[0]
        results.put((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))

    process = context.Process(target=measure)
    process.start()
    process.join()
    assert process.exitcode == 0
    return results.get()


def time_references(folder, prefect):
    def demo(*options, **environment):
        store = tempfile.mkdtemp(dir=folder)
        return time_command(
            *KOHMAP, "demo", "--store", store, *options, env=os.environ | environment
        )

    python = (sys.executable, "-c")
    return {
        'python -c "import pandas"': repeat(
            lambda: time_command(*python, "import pandas"), tries=9
        ),
        "an empty flow": repeat(lambda: time_command(*python, EMPTY_FLOW, env=prefect)),
        "an empty flow, temporary server": time_command(*python, EMPTY_FLOW),
        "demo, first use": demo(NUMBA_CACHE_DIR=str(folder / "numba")),
        "demo": repeat(demo),
        "demo --prefect, temporary server": demo("--prefect"),
    }


def print_targets(results, references):
    pandas, flow = (references[name][0] for name in ('python -c "import pandas"', "an empty flow"))
    rows = [
        {
            "input": name,
            "today / import pandas": times["today"][0] / pandas,
            "one day's run / import pandas": (direct := times["run --direct --no-report"][0])
            / pandas,
            "flow − direct − empty flow, s": times["run --no-report (flow)"][0] - direct - flow,
        }
        for name, times in results.items()
    ]
    print_table("Against the references", rows)


def main():
    names = [name for name in CASES if any(word in name for word in sys.argv[1:] or [""])]
    logging.disable()
    results = {}
    with tempfile.TemporaryDirectory() as scratch, Path(os.devnull).open("w") as silence:
        os.environ["PREFECT_HOME"] = scratch
        with local_server(0) as address, redirect_stderr(silence):
            prefect = os.environ | {"PREFECT_API_URL": f"{address}/api"}
            references = time_references(Path(scratch), prefect)
            for name in names:
                start = time.perf_counter()
                with tempfile.TemporaryDirectory() as folder:
                    desk = Desk(CASES[name], Path(folder))
                    results[name] = time_commands(desk, CASES[name], prefect) | time_calls(desk)
                print(f"{name}: measured in {time.perf_counter() - start:.0f} s", flush=True)

    def text(result):
        return f"{result[0]:.3g} / {result[1]:.0f}" if result else ""

    print_table("Seconds / peak MB", [{"": n, "s / MB": text(r)} for n, r in references.items()])
    lines = dict.fromkeys(line for times in results.values() for line in times)
    table = [
        {"": line, **{name: text(results[name].get(line)) for name in names}} for line in lines
    ]
    print_table("Seconds / peak MB of the largest process", table)
    print_targets(results, references)


if __name__ == "__main__":
    main()
