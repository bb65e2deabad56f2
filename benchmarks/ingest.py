"""Times `kohmap ingest` on 5 million simulated one-minute bars against a bare pyarrow read.

Both sides run as whole processes, in turn. Usage: python benchmarks/ingest.py [ROWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import KOHMAP, print_table, time_command
from pyarrow import csv

MINUTES_A_DAY = 780
REPEATS = 3
BARE = """import sys
from pyarrow import csv
csv.read_csv(sys.argv[1], parse_options=csv.ParseOptions(delimiter=sys.argv[2]))"""
SEPARATORS = {"Finam": ";", "ISO stamps in UTC": ",", "Unix time": ",", "Excel, Russian": ";"}


def write_minutes(path, dialect, rows):
    random, row = np.random.default_rng(0), np.arange(rows)
    days = np.busday_offset("2000-01-03", row // MINUTES_A_DAY).astype("datetime64[s]")
    stamps = pa.array(days + (10 * 60 + row % MINUTES_A_DAY) * 60)
    in_utc = pc.subtract(stamps, pa.scalar(3 * 3600, pa.duration("s")))
    close = (1000 * np.exp(random.normal(0, 3e-4, rows).cumsum())).round(2)
    prices = {"open": np.roll(close, 1), "high": close + 0.5, "low": close - 0.5, "close": close}
    prices["open"][0] = close[0]
    values = {name: column.round(2) for name, column in prices.items()}
    values["volume"] = random.integers(1, 10**6, rows)
    if dialect == "Finam":
        dated = {"date": pc.strftime(stamps, "%Y%m%d"), "time": pc.strftime(stamps, "%H%M%S")}
        columns = {"ticker": pa.repeat("SIM", rows), "per": pa.repeat(1, rows)} | dated | values
        columns = {f"<{name.upper()}>": column for name, column in columns.items()}
    elif dialect == "ISO stamps in UTC":
        columns = {"time": pc.strftime(in_utc, "%Y-%m-%d %H:%M:%S+00:00")} | values
    elif dialect == "Unix time":
        columns = {"time": in_utc.cast(pa.int64())} | values
    else:
        columns = {"date": pc.strftime(stamps, "%d.%m.%Y %H:%M")} | {
            name: pc.replace_substring(pa.array(column).cast(pa.string()), ".", ",")
            for name, column in values.items()
        }
    plain = {"quoting_style": "none", "quoting_header": "none"}
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(delimiter=SEPARATORS[dialect], **plain))


def measure(dialect, rows, folder):
    path = folder / "minutes.csv"
    write_minutes(path, dialect, rows)
    bare, ours = [], []
    for repeat in range(REPEATS):
        store = folder / f"{dialect} {repeat}"
        bare.append(time_command(sys.executable, "-c", BARE, path, SEPARATORS[dialect]))
        ours.append(time_command(*KOHMAP, "ingest", path, "--symbol", "SIM", "--store", store))
    return {
        "dialect": dialect,
        "MB": round(path.stat().st_size / 1e6),
        "read_csv s": min(bare)[0],
        "ingest s": min(ours)[0],
        "ratio": min(ours)[0] / min(bare)[0],
        "peak GB": max(peak for _, peak in ours) * 2**20 / 1e9,
    }


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(dialect, rows, Path(folder)) for dialect in SEPARATORS]
    print_table(f"{rows:,} intraday rows (targets: ratio under 3, peak under 1.5 GB)", results)
