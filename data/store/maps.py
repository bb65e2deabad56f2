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
from .layout import SeriesStore
from .manifest import Pieces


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
    resolution: float
    """A power of two, of which the prototypes are multiples."""

    def snapshot(self, day: int) -> Snapshot:
        arrays = self.prototypes[day], self.center[day], self.spread[day]
        first, cells = int(self.moves.oldest[day]), self.moves.cells_on(day)
        return Snapshot(self.dates[day].item(), *arrays, first, cells)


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
        by_input = _add_up_steps(group[: row + 1]).reshape(-1, cell_count)
        values = by_input.T.astype(np.float32).ravel()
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


def _add_up_steps(rows: pa.Table) -> NDArray[np.float64]:
    """The last row's prototypes, input by input. The first row follows a map of zeros."""
    changed, varints = (
        np.frombuffer(b"".join(rows[name].to_pylist()), np.uint8)
        for name in ("changed", "changed_by")
    )
    starts = np.flatnonzero(np.append(True, varints[:-1] < 128))
    zigzag = (varints[starts] & 127).astype(np.int64)
    longer, shift = np.flatnonzero(varints[starts] >= 128), 0
    while len(longer):
        shift += 1
        following = varints[starts[longer] + shift]
        zigzag[longer] |= (following & 127).astype(np.int64) << 7 * shift
        longer = longer[following >= 128]
    _, places = np.unpackbits(changed).view(bool).reshape(len(rows), -1).nonzero()
    steps = np.bincount(places, (zigzag >> 1) ^ -(zigzag & 1))
    return np.asarray(steps * rows["resolution"][0].as_py())
