"""The whole market's commands on 99 real shares, and how runs grow with the number of symbols.

    python benchmarks/market.py [real] [growth]

Times are also given in imports of pandas, which are timed between the commands.
"""

import os
import re
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from harness import KOHMAP, Folder, print_table, real_file, time_command

from kohmap.data.simulated import simulate_market
from kohmap.flows.runtime.server import local_server

TRIES = 3
COUNTS = (100, 1000)
SIMULATED_BARS = 500


class Market(Folder):
    """A folder with a file for each symbol, which gains a day on request."""

    def __init__(self, folder, tables, settings, held_back):
        super().__init__(folder)
        self.tables, self.held_back = tables, held_back + 1
        self.imports = []
        (self.folder / "prices").mkdir()
        (self.folder / "desk.toml").write_text(f'{settings}\n[source]\npath = "prices"')
        self.days = sorted({day for table in tables.values() for day in table["date"]})
        self.add_day()

    def add_day(self):
        self.held_back -= 1
        for symbol, table in self.tables.items():
            known = table[table["date"] <= self.days[-1 - self.held_back]]
            known.to_csv(self.folder / "prices" / f"{symbol}.csv", index=False)

    def delete_notes(self):
        self.delete_pages("note*.html")

    def time(self, line, before=None, tries=TRIES, **options):
        """The seconds and the peak MB of the fastest try."""
        results = []
        for _ in range(tries):
            if before:
                before()
            os.sync()
            self.imports.append(time_command(sys.executable, "-c", "import pandas")[0])
            command = (*KOHMAP, *line.split(), "--config", "desk.toml")
            results.append(time_command(*command, cwd=self.folder, **options))
        return min(results)

    def store_megabytes(self):
        return sum(path.stat().st_size for path in self.folder.glob("kohmap-store/**/*.*")) / 1e6


@contextmanager
def prefect_server():
    with tempfile.TemporaryDirectory() as home:
        os.environ["PREFECT_HOME"] = home
        with local_server(0) as address:
            yield os.environ | {"PREFECT_API_URL": f"{address}/api"}


def time_real_shares():
    files = sorted(real_file("market/prices").iterdir())
    tables = {file.name.partition(".")[0]: pd.read_csv(file) for file in files}
    settings = f"dividends = '{real_file('market/dividends.csv')}'\n"
    settings += f"[groups.ALL]\nsymbols = {[*tables]}"
    with tempfile.TemporaryDirectory() as folder:
        market = Market(folder, tables, settings, held_back=4 * TRIES)
        times = {"the first run": market.time("run --direct", market.empty_store, 2)}
        size = market.store_megabytes()
        times["a new day, --no-report"] = market.time("run --direct --no-report", market.add_day)
        times["a new day"] = market.time("run --direct", market.add_day)
        times["nothing new"] = market.time("run --direct")
        for line, before in (("today", None), ("breadth", None), ("note", market.delete_notes)):
            times[f"{line} --group ALL"] = market.time(f"{line} --group ALL", before, tries=5)
        with prefect_server() as flow:
            for line, name in (("run --no-report", ", --no-report"), ("run", "")):
                times[f"a new day as a flow{name}"] = market.time(line, market.add_day, env=flow)
    pandas = statistics.median(market.imports)
    rows = [
        {"": name, "s": seconds, "imports of pandas": seconds / pandas, "peak MB": round(memory)}
        for name, (seconds, memory) in times.items()
    ]
    print_table(f"{len(tables)} real shares; import pandas takes {pandas:.2f} s", rows)
    print(f"After the first run, the store has {size:.0f} MB with its pages.")


def peak_megabytes():
    """Of this process since its start, unlike `getrusage`, which begins at its parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def time_growth():
    from distributed import LocalCluster

    tables = {
        f"SIM{number}": simulate_market(SIMULATED_BARS, number).bars.reset_index()
        for number in range(max(COUNTS))
    }
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    rows = []
    with (
        prefect_server() as flow,
        LocalCluster(threads_per_worker=1, dashboard_address=None, **loopback) as cluster,
        cluster.get_client() as client,
    ):
        dask = f'[run]\ndask_address = "{cluster.scheduler_address}"'
        ways = {"--direct": ("run --direct", ""), "flow": ("run", ""), "Dask": ("run", dask)}
        for way, (line, more) in ways.items():
            for count in COUNTS:
                chosen = dict([*tables.items()][:count])
                with tempfile.TemporaryDirectory() as folder:
                    market = Market(folder, chosen, f"symbols = {[*chosen]}\n{more}", held_back=1)
                    first = market.time(line, tries=1, env=flow)
                    day = market.time(line, market.add_day, tries=1, env=flow)
                figures = ("first run, s", "its peak MB", "a new day, s", "peak MB")
                row = dict(zip(figures, (*first, *day), strict=True))
                if more:  # the counts rise, so a worker's peak so far is that of this count
                    row["a Dask worker's MB"] = max(client.run(peak_megabytes).values())
                rows.append({"": way, "symbols": count} | row)
    print_table(f"Simulated symbols of {SIMULATED_BARS} bars, with pages", rows)


if __name__ == "__main__":
    for name, measure in {"real": time_real_shares, "growth": time_growth}.items():
        if name in (sys.argv[1:] or [name]):
            measure()
