"""What the benchmarks share: real data, timing and tables."""

import os
import sys
import time
from pathlib import Path

import pandas as pd


def real_series(symbol):
    """The path of one real series; exits, saying why, where the real data is absent."""
    folder = Path(os.environ.get("KOHMAP_REAL_DATA", Path(__file__).parents[2] / "shared"))
    path = folder / "series" / f"{symbol}.csv"
    if not path.exists():
        print(f"Skipped: {path} is absent. Set KOHMAP_REAL_DATA to a folder with series/.")
        sys.exit(0)
    return path


def best_time(call, repeats=5):
    """The least wall time of several calls, in seconds, and the last call's result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(title, rows):
    """Prints a list of dictionaries as a table."""
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)
