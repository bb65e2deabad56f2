"""`maps.parquet`: a row per snapshot with its prototypes, scale and training days' cells.

Little changes overnight, so a row lists only what differs from the row before. The first row of
a row group lists everything, so one snapshot is read from one group.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .arrays import to_numpy
from .draft import to_parquet
from .layout import SeriesStore
from .manifest import Pieces

_GROUP_VALUES = 2**20
_GROUP_DAYS = 128


@dataclass(frozen=True)
class Snapshot:
    """The map as it stood on one day."""

    date: date
    prototypes: NDArray[np.float32]
    """Scaled; a row per cell, the grid row by row. An anchored map's two axes come last."""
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


class CellChanges(Protocol):
    """For each of some days, the training bars that changed cell; for the first, all."""

    @property
    def offsets(self) -> NDArray[np.int64]: ...
    @property
    def rows(self) -> NDArray[np.int32]: ...
    @property
    def cells(self) -> NDArray[np.int16]: ...
    @property
    def oldest(self) -> NDArray[np.int64]: ...
    def cells_on(self, day: int) -> NDArray[np.int16]: ...


@dataclass(frozen=True)
class Maps:
    """The snapshots of consecutive days. The first axis of each array is the day."""

    dates: NDArray[np.datetime64]
    prototypes: NDArray[np.float32]
    center: NDArray[np.float64]
    spread: NDArray[np.float64]
    moves: CellChanges

    def snapshot(self, day: int) -> Snapshot:
        arrays = self.prototypes[day], self.center[day], self.spread[day]
        first, cells = int(self.moves.oldest[day]), self.moves.cells_on(day)
        return Snapshot(self.dates[day].item(), *arrays, first, cells)


def encode_maps(maps: Maps) -> pa.Buffer:
    days = len(maps.dates)
    size = max(1, min(_GROUP_DAYS, _GROUP_VALUES // maps.prototypes[0].size))
    groups = [_encode_group(maps, first, min(days, first + size)) for first in range(0, days, size)]
    numbers = [f"{name}.list.element" for name in ("center", "spread", "changed_by")]
    encodings = dict.fromkeys(numbers, "BYTE_STREAM_SPLIT")
    return to_parquet(
        pa.concat_tables(groups),
        row_group_size=size,
        use_dictionary=False,
        write_batch_size=2**16,
        compression="zstd",
        column_encoding=encodings | {"moved_bars.list.element": "DELTA_BINARY_PACKED"},
    )


def _encode_group(maps: Maps, start: int, stop: int) -> pa.Table:
    days, first = stop - start, maps.snapshot(start)
    # Input by input, since neighbouring cells change together. A map of zeros comes first.
    values = np.zeros((days + 1, *first.prototypes.T.shape), np.float32)
    values[1:] = maps.prototypes[start:stop].transpose(0, 2, 1)
    before, after = values[:-1].reshape(days, -1), values[1:].reshape(days, -1)
    changed = after != before
    changed[0] = True
    places = np.flatnonzero(changed)
    changes = places.searchsorted(np.arange(days + 1) * changed.shape[1])
    # In double precision these are exact. They are a few steps of the map's resolution, and so
    # compress to a third of a byte.
    steps = np.subtract(after.take(places), before.take(places), dtype=np.float64)

    ends = maps.moves.offsets[start + 1 : stop + 1]
    later, moves = slice(ends[0], ends[-1]), np.append(0, len(first.cells) + ends - ends[0])
    bars = np.concatenate([np.r_[first.bars], maps.moves.rows[later]], dtype=np.int32)
    cells = np.concatenate([first.cells, maps.moves.cells[later]], dtype=np.int16)
    scales = np.arange(days + 1) * len(first.center)
    return pa.table(
        {
            "date": maps.dates[start:stop],
            "center": _lists(scales, maps.center[start:stop].ravel()),
            "spread": _lists(scales, maps.spread[start:stop].ravel()),
            "first_bar": maps.moves.oldest[start:stop].astype(np.int32),
            "changed": [*map(bytes, np.packbits(changed, axis=1))],
            "changed_by": _lists(changes, steps),
            "moved_bars": _lists(moves, bars),
            "moved_cells": _lists(moves, cells),
        }
    )


def read_snapshots(
    series: SeriesStore,
    file: str,
    base: str | None,
    rows: Iterable[int],
    cells: int,
    prototypes: bool = True,
) -> list[Snapshot]:
    """Some rows of a file; −1 is the last. Prototypes are most of it, so they can be left empty.

    Before format 5, a file's first row could follow the last row of a `base` file.
    """
    snapshots = []
    with series.parquet(file) as parquet:
        skipped = () if prototypes else ("prototypes", "changed")
        columns = [name for name in parquet.schema_arrow.names if not name.startswith(skipped)]
        size, count = parquet.metadata.row_group(0).num_rows, parquet.metadata.num_rows
        for group, wanted in groupby((row % count for row in rows), lambda row: row // size):
            table, start = parquet.read_row_group(group, columns, use_threads=False), None
            if base and not group:
                (start,) = read_snapshots(series, base, None, [-1], cells, prototypes)
            snapshots += [_decode(table, row % size, start, cells) for row in wanted]
    return snapshots


def map_files(series: SeriesStore, days: Pieces) -> set[str]:
    """Those that a chain's snapshots are read from."""
    table = series.table(days, ["maps", "maps_base"])
    return {file for column in table.columns for file in column.to_pylist() if file}


def _decode(group: pa.Table, row: int, base: Snapshot | None, cell_count: int) -> Snapshot:
    def up_to_row(name: str) -> NDArray[Any]:
        # Not `flatten`, whose import of pyarrow.compute would show in `today`.
        lists = group[name][: row + 1].chunks
        spans = ((part.values, *to_numpy(part.offsets)[[0, -1]].tolist()) for part in lists)
        return np.concatenate([to_numpy(values[first:stop]) for values, first, stop in spans])

    # Of several values for one place, numpy keeps the last.
    bars = up_to_row("moved_bars")
    cells = np.empty(bars[-1] + 1, np.int16)
    if base:
        cells[base.bars] = base.cells
    cells[bars] = up_to_row("moved_cells")
    values = np.empty(0, np.float32)
    if "changed" in group.column_names:
        masks = np.frombuffer(b"".join(group["changed"][: row + 1].to_pylist()), np.uint8)
        places = np.flatnonzero(np.unpackbits(masks).view(bool)).astype(np.int32)
        sums = np.bincount(places % np.int32(8 * len(masks) // (row + 1)), up_to_row("changed_by"))
        values = sums.reshape(-1, cell_count).T.astype(np.float32).ravel()
    elif "prototypes" in group.column_names:  # format 1 holds them whole
        values = to_numpy(group["prototypes"][row].values)
    elif "changed_at" in group.column_names:  # formats 2 to 4 list new values
        places = up_to_row("changed_at")
        values = base.prototypes.flatten() if base else np.empty(places.max() + 1, np.float32)
        values[places] = up_to_row("changed_to")
    center, spread = (to_numpy(group[name][row].values) for name in ("center", "spread"))
    day, first = (group[name][row].as_py() for name in ("date", "first_bar"))
    grid = values.reshape(cell_count, len(values) // cell_count)
    return Snapshot(day, grid, center, spread, first, cells[first:])


def _lists(offsets: NDArray[np.integer], values: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)
