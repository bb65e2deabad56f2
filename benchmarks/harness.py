"""What the benchmarks share: real data, timing and tables."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

# An installed package has its bytecode. Without it, each command would compile all of kohmap.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def real_file(name):
    """Exits, saying why, where the real data is absent."""
    path = Path(os.environ.get("KOHMAP_REAL_DATA", Path(__file__).parents[2] / "shared"), name)
    if not path.exists():
        print(f"Skipped: {path} is absent. Set KOHMAP_REAL_DATA to the folder of the real data.")
        sys.exit(0)
    return path


def real_series(symbol):
    return real_file(f"series/{symbol}.csv")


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


class Folder:
    """One in which commands are timed, with the ways to undo their work between tries."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def empty_store(self):
        shutil.rmtree(self.folder / "kohmap-store", ignore_errors=True)

    def delete_pages(self, pattern="**/*.html"):
        """A page that would come out the same is not drawn again."""
        for page in (self.folder / "kohmap-store").glob(pattern):
            page.unlink()


KOHMAP = [sys.executable, "-P", "-m", "kohmap"]

# A child's peak memory starts at its parent's, so commands are started from this small process.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def time_command(*command, **options):
    """Wall seconds, and the peak memory in MB of the command's largest process."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    result = subprocess.run(launch, capture_output=True, text=True, **options)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return tuple(map(float, result.stdout.split()))
