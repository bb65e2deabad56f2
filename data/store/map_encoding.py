"""Writes `maps.parquet`, which `maps.py` reads. Only writers pay for its import of numba."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohcore.jit import Floats32, Ints32, jit_exact

from .draft import to_parquet
from .maps import Maps

_GROUP_VALUES = 2**20
_GROUP_DAYS = 128
_LONGEST_VARINT = 10

Bytes = NDArray[np.uint8]


def encode_maps(maps: Maps) -> pa.Buffer:
    days = len(maps.dates)
    size = max(1, min(_GROUP_DAYS, _GROUP_VALUES // maps.prototypes[0].size))
    groups = [_encode_group(maps, first, min(days, first + size)) for first in range(0, days, size)]
    return to_parquet(
        pa.concat_tables(groups),
        row_group_size=size,
        use_dictionary=False,
        compression="zstd",
        column_encoding={"moved_bars.list.element": "DELTA_BINARY_PACKED"},
    )


def _encode_group(maps: Maps, start: int, stop: int) -> pa.Table:
    days, first, prototypes = stop - start, maps.snapshot(start), maps.prototypes[start:stop]
    changed = np.empty((days, first.prototypes.size), np.uint8)
    steps, ends = np.empty(_LONGEST_VARINT * changed.size, np.uint8), np.zeros(days + 1, np.int32)
    _list_changes(prototypes, 1 / maps.resolution, changed, steps, ends)

    offsets = maps.moves.offsets[start + 1 : stop + 1]
    later = slice(offsets[0], offsets[-1])
    moves = np.append(0, len(first.cells) + offsets - offsets[0])
    bars = np.concatenate([np.r_[first.bars], maps.moves.rows[later]], dtype=np.int32)
    cells = np.concatenate([first.cells, maps.moves.cells[later]], dtype=np.int16)
    scales = np.arange(days + 1) * len(first.center)
    return pa.table(
        {
            "date": maps.dates[start:stop],
            "center": _lists(scales, maps.center[start:stop].ravel()),
            "spread": _lists(scales, maps.spread[start:stop].ravel()),
            "first_bar": maps.moves.oldest[start:stop].astype(np.int32),
            "resolution": np.full(days, maps.resolution),
            "changed": [*map(bytes, np.packbits(changed, axis=1))],
            "changed_by": [*map(bytes, np.split(steps[: ends[-1]], ends[1:-1]))],
            "moved_bars": _lists(moves, bars),
            "moved_cells": _lists(moves, cells),
        }
    )


@jit_exact
def _list_changes(
    prototypes: Floats32, per_unit: float, changed: Bytes, steps: Bytes, ends: Ints32
) -> None:
    """Marks the values that differ from the day before's, and lists by how many steps, as varints.

    It goes input by input, since neighbouring cells change together and so compress better.
    """
    days, cells, inputs = prototypes.shape
    values, end = prototypes.reshape(days, -1), np.uintp(0)
    before, zigzags = np.zeros(cells * inputs), np.empty(cells * inputs, np.int64)
    for day in range(days):
        for at in range(len(before)):
            step, before[at] = np.int64((values[day, at] - before[at]) * per_unit), values[day, at]
            zigzags[at] = (step << 1) ^ (step >> 63)
        marks, least = changed[day], 1 if day else 0
        for column in range(inputs):
            for cell in range(cells):
                zigzag = zigzags[np.uintp(cell * inputs + column)]
                marks[np.uintp(column * cells + cell)] = listed = zigzag >= least
                while zigzag >= 128:
                    steps[end], zigzag, end = zigzag & 127 | 128, zigzag >> 7, end + np.uintp(1)
                steps[end] = zigzag
                end += np.uintp(listed)
        ends[day + 1] = end


def _lists(offsets: NDArray[np.integer], values: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)
