"""Many snapshots at once, without their prototypes, which are nearly all of the bytes to read."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.maps import Snapshot
from kohmap.views.chain import ChainView


def bare_snapshots(chain: ChainView, chosen: Sequence[int]) -> Iterator[Snapshot]:
    """Of some rows of `chain.days`, in rising order. Their prototypes have no features."""
    prototypes, scale = np.empty((np.prod(chain.shape), 0), np.float32), np.empty(0)
    places = ([chain.days[name][k].as_py() for name in ("maps", "maps_row")] for k in chosen)
    for file, wanted in groupby(places, lambda place: place[0]):
        with chain.archive.parquet(file) as parquet:
            columns = ["date", "first_bar", "moved_bars", "moved_cells"]
            table = parquet.read(columns, use_threads=False)
        days, firsts, *moves = (column.combine_chunks() for column in table.columns)
        cells, done = np.empty(moves[0].values[-1].as_py() + 1, np.int16), 0
        for _, row in wanted:
            bars, moved = (to_numpy(column[done : row + 1].flatten()) for column in moves)
            cells[bars], done = moved, row + 1  # of one day's several moves, numpy keeps the last
            first = firsts[row].as_py()
            own = cells[first : bars[-1] + 1].copy()
            yield Snapshot(days[row].as_py(), prototypes, scale, scale, first, own)
