"""Ways to tell whether two stores hold the same."""

import hashlib
import sys
import time

import kohmap

KOHMAP = [sys.executable, "-P", "-m", "kohmap"]
_PLACE = ("run", "maps", "maps_row", "maps_base")


def snapshots(store, **choice):
    """By date: every stored number of the snapshot, apart from where it is stored."""
    chain = kohmap.open(store, **choice).chain()
    found = {}
    days = chain.days.drop_columns(list(_PLACE)).to_pylist()
    for day, snapshot in zip(days, chain.snapshots(range(len(days))), strict=True):
        arrays = (snapshot.prototypes, snapshot.center, snapshot.spread, snapshot.cells)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
        found[str(day["date"])] = (repr(day), snapshot.date, snapshot.first_bar, digest)
    return found


def files(folder):
    """Every path, with its size and time, so that any write at all shows."""
    paths = [folder, *folder.rglob("*")] if folder.exists() else []
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


def day(bars, row):
    return str(bars.index[row].date())


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return result
