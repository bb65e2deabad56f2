"""`maps.parquet`: a row per snapshot with its prototypes, scaler and training days' cells.

Few days change cell overnight, so a row lists only those that did. The first row of each row
group lists them all, and one snapshot is read from one group.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .archive import Archive
from .arrays import to_numpy

_GROUP_BYTES = 2**20


@dataclass(frozen=True)
class Snapshot:
    """The map as it stood on one day."""

    date: date
    prototypes: NDArray[np.float32]
    """Scaled; a row per cell, the grid row by row."""
    center: NDArray[np.float64]
    spread: NDArray[np.float64]
    first_bar: int
    """The number of the first training day among the bars."""
    cells: NDArray[np.int16]
    """The cell of each training day; the last is the snapshot's own."""

    @property
    def bars(self) -> slice:
        """The training days among the bars."""
        return slice(self.first_bar, self.first_bar + len(self.cells))

    @property
    def raw_prototypes(self) -> NDArray[np.float64]:
        return self.prototypes * self.spread + self.center

    def moved_since(self, earlier: "Snapshot") -> NDArray[np.bool_]:
        """For each day that both maps were trained on, from `first_bar`: is its cell another?"""
        before = earlier.cells[self.first_bar - earlier.first_bar :]
        return np.not_equal(self.cells[: len(before)], before)


def encode_maps(snapshots: Sequence[Snapshot]) -> pa.Buffer:
    """The file for snapshots of consecutive days."""
    from .draft import to_parquet  # readers need not import the locks

    group = max(1, min(64, _GROUP_BYTES // snapshots[0].prototypes.nbytes))
    bars, cells = [], []
    for index, snapshot in enumerate(snapshots):
        listed = np.ones(len(snapshot.cells), dtype=bool)
        if index % group:
            listed[:-1] = snapshot.moved_since(snapshots[index - 1])
        days = listed.nonzero()[0]
        bars.append((days + snapshot.first_bar).astype(np.int32))
        cells.append(snapshot.cells[days])
    table = pa.table(
        {
            "date": pa.array([snapshot.date for snapshot in snapshots], pa.date32()),
            "prototypes": _lists([snapshot.prototypes.ravel() for snapshot in snapshots]),
            "center": _lists([snapshot.center for snapshot in snapshots]),
            "spread": _lists([snapshot.spread for snapshot in snapshots]),
            "first_bar": pa.array([snapshot.first_bar for snapshot in snapshots], pa.int32()),
            "moved_bars": _lists(bars),
            "moved_cells": _lists(cells),
        }
    )
    # Prototypes are most of the file and would shrink by a tenth at several times the cost.
    packed = ("center", "spread", "moved_bars", "moved_cells")
    return to_parquet(
        table,
        row_group_size=group,
        use_dictionary=False,
        write_batch_size=2**16,
        compression={f"{name}.list.element": "zstd" for name in packed},
        column_encoding={"moved_bars.list.element": "DELTA_BINARY_PACKED"},
    )


def read_snapshots(
    archive: Archive, file: str, rows: Iterable[int], prototypes: bool = True
) -> list[Snapshot]:
    """Some rows of a file. Prototypes are nearly all of its bytes, so they can be left empty."""
    with archive.parquet(file) as parquet:
        columns = [
            name for name in parquet.schema_arrow.names if prototypes or name != "prototypes"
        ]
        size, snapshots = parquet.metadata.row_group(0).num_rows, []
        for group, wanted in groupby(rows, lambda row: row // size):
            table = parquet.read_row_group(group, columns, use_threads=False)
            snapshots += [_decode(table, row % size) for row in wanted]
    return snapshots


def _decode(group: pa.Table, row: int) -> Snapshot:
    def moves(name: str) -> NDArray[Any]:
        # Not `flatten`, whose import of pyarrow.compute would show in `today`.
        lists = group[name][: row + 1].chunks
        spans = ((part.values, *to_numpy(part.offsets)[[0, -1]].tolist()) for part in lists)
        return np.concatenate([to_numpy(values[start:stop]) for values, start, stop in spans])

    bars = moves("moved_bars")
    cells = np.empty(bars[-1] + 1, dtype=np.int16)
    cells[bars] = moves("moved_cells")  # of one day's several moves, numpy keeps the last
    center, spread = (to_numpy(group[name][row].values) for name in ("center", "spread"))
    prototypes = np.empty(0, np.float32)
    if "prototypes" in group.column_names:
        prototypes = to_numpy(group["prototypes"][row].values)
    day, first = (group[name][row].as_py() for name in ("date", "first_bar"))
    return Snapshot(day, prototypes.reshape(-1, len(center)), center, spread, first, cells[first:])


def _lists(arrays: Sequence[NDArray[Any]]) -> pa.ListArray:
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(arrays))
