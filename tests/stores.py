"""Ways to tell whether two stores hold the same."""

import hashlib
import sys
import time
from functools import cache

import kohmap

KOHMAP = [sys.executable, "-P", "-m", "kohmap"]
_PLACE = ("run", "maps", "maps_row", "maps_base")
_MAPS = {}
"""By the content of the files and the row. Many tests store the same maps, slow to read."""


def snapshots(store, **choice):
    """By date: every stored number of the snapshot, apart from where it is stored."""
    market = kohmap.open(store, **choice)
    chain, runs = market.chain(), market.locate()[0].runs
    content = cache(lambda file: file and hashlib.sha256((runs / file).read_bytes()).digest())
    places = chain.days.select(_PLACE[1:]).to_pylist()
    keys = [(content(at["maps"]), content(at["maps_base"]), at["maps_row"]) for at in places]
    unread = [index for index, key in enumerate(keys) if key not in _MAPS]
    for index, snapshot in zip(unread, chain.snapshots(unread), strict=True):
        arrays = (snapshot.prototypes, snapshot.center, snapshot.spread, snapshot.cells)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
        _MAPS[keys[index]] = snapshot.date, snapshot.first_bar, digest
    days = chain.days.drop_columns(list(_PLACE)).to_pylist()
    return {str(day["date"]): (repr(day), *_MAPS[key]) for day, key in zip(days, keys, strict=True)}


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
