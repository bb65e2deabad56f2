"""Times every command, flow and public Python call, with peak memory, on inputs of many shapes.

    python benchmarks/commands.py [--beside PYTHON] [CASE...]

PYTHON is the interpreter of an environment with another release, which is then timed in turn on
the same inputs. All inputs but IMOEX are simulated. Each figure is the best of up to three tries.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Folder, print_table, real_series, time_command

from kohmap.data.simulated import simulate_market
from kohmap.flows.runtime.server import local_server

PATIENCE = 4
"""Seconds after which a measurement is not repeated."""
NEW_DAYS = 14
"""Bars kept back, so that each timed run has a new day."""

_MORE = [
    f"{name}({days})" for name in ("RSI", "momentum", "volatility") for days in range(5, 65, 5)
]
FORTY = f"[features]\nlags = 4\nindicators = {json.dumps(_MORE)}"
PANDAS = 'python -c "import pandas"'
EMPTY_FLOW = "import prefect; prefect.flow(lambda: None)()"


@dataclass(frozen=True)
class Shape:
    bars: int | None
    """None stands for the real IMOEX."""
    settings: str = ""
    symbols: int = 1
    daily_runs: int = 40
    """Of one symbol, before the commands are timed."""


CASES = {
    "650 bars": Shape(650),
    "IMOEX": Shape(None),
    "72,000 bars": Shape(72_000),
    "50×50": Shape(7_000, "[map]\nrows = 50\ncols = 50"),
    "40 features": Shape(7_000, FORTY),
    "50 symbols": Shape(3_000, symbols=50),
    "2,500 runs": Shape(7_000, daily_runs=2_500),
}


class Desk(Folder):
    """A folder with settings, a source that gains a bar on request, and one release's store."""

    def __init__(self, case, folder, python):
        super().__init__(folder)
        self.python, self.held_back = python, NEW_DAYS + case.daily_runs
        if case.bars is None:
            series = [pd.read_csv(real_series("IMOEX"), index_col="date", parse_dates=True)]
        else:
            start = str(np.busday_offset("2026-01-01", -case.bars))
            series = [simulate_market(case.bars, 100 + n, start).bars for n in range(case.symbols)]
        self.series = {f"SIM{number}": bars for number, bars in enumerate(series)}
        (folder / "incoming").mkdir(parents=True)
        source = f'symbols = {json.dumps(list(self.series))}\n[source]\npath = "incoming"'
        (folder / "desk.toml").write_text(f"{source}\n{case.settings}")
        self.series["SIM0"].to_parquet(folder / "all.parquet")
        self.add_day()
        usage = subprocess.check_output([python, "-P", "-m", "kohmap", "--help"], text=True)
        self.commands = re.findall(r"^  (\S+)", usage, re.M)

    def add_day(self):
        self.held_back -= 1
        for symbol, bars in self.series.items():
            bars[: -self.held_back].to_csv(self.folder / "incoming" / f"{symbol}.csv")

    def store_bytes(self):
        return sum(path.stat().st_size for path in self.folder.glob("kohmap-store/*/*/runs/*/*"))

    def time(self, line, before=None, tries=3, **options):
        if line.split()[0] not in self.commands:
            return None
        command = [self.python, "-P", "-m", "kohmap", *line.split(), "--config", "desk.toml"]
        before = before and getattr(self, before)
        return repeat(lambda: time_command(*command, cwd=self.folder, **options), before, tries)

    def call(self, *arguments):
        command = [
            self.python,
            Path(__file__).absolute().with_name("calls.py"),
            *map(str, arguments),
        ]
        return json.loads(
            subprocess.check_output(command, cwd=self.folder, stderr=subprocess.DEVNULL)
        )

    def run_days(self, count):
        self.call("days", self.held_back, count)
        self.held_back -= count


def repeat(measure, before=None, tries=3):
    results = []
    while len(results) < tries and sum(seconds for seconds, _ in results) < PATIENCE:
        if before:
            before()
        results.append(measure())
    return min(results)


def time_case(desks, case, prefect):
    """For each desk, its times by command or call, and the sizes of its store."""
    results = [{} for _ in desks]

    def time(name, line, *arguments, **options):
        for desk, times in zip(desks, results, strict=True):
            times[name] = desk.time(line, *arguments, **options)

    time("ingest", "ingest incoming/SIM0.csv --symbol SIM0", "empty_store")
    time("backfill (flow)", "backfill", "empty_store", 1, env=prefect)
    time("backfill --direct", "backfill --direct", "empty_store", 5)
    sizes = []
    for desk in desks:
        before = desk.store_bytes()
        desk.run_days(case.daily_runs)
        sizes.append((before / 1e6, (desk.store_bytes() - before) / 1e3 / case.daily_runs))
    time("run --direct --no-report", "run --direct --no-report", "add_day")
    time("run --no-report (flow)", "run --no-report", "add_day", 2, env=prefect)
    time("run --direct", "run --direct", "add_day")
    time("run --direct, nothing new", "run --direct")
    for desk, times in zip(desks, results, strict=True):
        times[PANDAS] = time_pandas(desk.python)
    time("today", "today", tries=9)
    time("note", "note", "delete_pages")
    time("report", "report --symbol SIM0", "delete_pages")
    earlier, last = (str(day.date()) for day in desks[0].series["SIM0"].index[[-80, -NEW_DAYS - 1]])
    for line in (
        *("what-if", "what-if --move -5", "history", "bars", "export out", "cell 3 4", "zones"),
        *(f"compare {earlier} {last}", "evaluate"),
    ):
        time(re.sub(r" [-\d]*\d| out", "", line), f"{line} --symbol SIM0")
    for line in ("runs", "verify", "verify --sample 5", "prune", "remove --symbol SIM0"):
        time(line.removesuffix(" --symbol SIM0"), line)
    for desk, times in zip(desks, results, strict=True):
        times |= desk.call("all", desk.held_back, earlier, last)
    return results, sizes


def time_references(folder, prefect, python):
    def fresh(*line, **environment):
        command = [python, "-P", "-m", "kohmap", *line, "--store", tempfile.mkdtemp(dir=folder)]
        return time_command(*command, env=os.environ | environment)

    fresh("demo")
    return {
        PANDAS: time_pandas(python),
        "an empty flow": repeat(lambda: time_command(python, "-c", EMPTY_FLOW, env=prefect)),
        "an empty flow, temporary server": min(
            time_command(python, "-c", EMPTY_FLOW) for _ in "12"
        ),
        "run IMOEX.csv, temporary server": min(fresh("run", real_series("IMOEX")) for _ in "12"),
        "backfill IMOEX.csv --direct": min(
            fresh("backfill", real_series("IMOEX"), "--direct") for _ in range(7)
        ),
        "demo, first use": fresh("demo", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
        "demo": repeat(lambda: fresh("demo")),
    }


def time_pandas(python):
    return repeat(lambda: time_command(python, "-c", "import pandas"), tries=9)


def print_times(title, results):
    """`results` holds this release's times, and perhaps the other's."""
    pandas = results[0][PANDAS][0]
    rows = []
    for name, result in results[0].items():
        row = {"": name, "s": result[0], "peak MB": round(result[1])}
        row["imports of pandas"] = round(result[0] / pandas, 1)
        if other := results[1:] and results[1].get(name):
            row |= {"other: s": other[0], "other: MB": round(other[1])}
            row["times faster"] = round(other[0] / result[0], 2)
        rows.append(row)
    print_table(title, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=[""], help=f"parts of: {', '.join(CASES)}")
    parser.add_argument("--beside", metavar="PYTHON")
    arguments = parser.parse_args()
    pythons = [sys.executable, *filter(None, [arguments.beside])]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PREFECT_HOME"] = scratch
        with local_server(0) as address:
            prefect = os.environ | {"PREFECT_API_URL": f"{address}/api"}
            references = [time_references(scratch, prefect, python) for python in pythons]
            print_times("References", references)
            for name, case in CASES.items():
                if not any(word in name for word in arguments.cases):
                    continue
                with tempfile.TemporaryDirectory() as folder:
                    desks = [Desk(case, Path(folder, str(n)), p) for n, p in enumerate(pythons)]
                    results, sizes = time_case(desks, case, prefect)
                print_times(name, results)
                for who, (whole, daily) in zip(("This", "The other"), sizes, strict=False):
                    print(f"{who} store: {whole:.1f} MB, and {daily:.1f} kB more for a day's run.")


if __name__ == "__main__":
    main()
