"""Writes `maps.parquet`, which `maps.py` reads. Only writers pay for its import of numba."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohcore.jit import Floats32, Ints32, Ints64, jit_exact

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
    size = first.prototypes.size
    changed = np.empty((days, -(-size // 64)), np.int64)
    steps, ends = np.empty(_LONGEST_VARINT * days * size, np.uint8), np.zeros(days + 1, np.int32)
    _list_changes(prototypes, 1 / maps.resolution, changed, steps, ends)
    marks = changed.view(np.uint8)[:, : -(-size // 8)]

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
            "changed": _strings(np.arange(days + 1) * marks.shape[1], marks.ravel()),
            "changed_by": _strings(ends, steps[: ends[-1]].copy()),
            "moved_bars": _lists(moves, bars),
            "moved_cells": _lists(moves, cells),
        }
    )


@jit_exact
def _list_changes(
    prototypes: Floats32, per_unit: float, changed: Ints64, steps: Bytes, ends: Ints32
) -> None:
    """Marks the values that differ from the day before's, and lists by how many steps, as varints.

    It goes input by input, since neighbouring cells change together and so compress better.
    """
    days, cells, inputs = prototypes.shape
    size, end = cells * inputs, np.uintp(0)
    today, before = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for day in range(days):
        today, before = before, today
        for column in range(inputs):
            for cell in range(cells):
                today[np.uintp(column * cells + cell)] = prototypes[day, cell, column]
        # Only a fifth of the values change, so they are first found, as bits, 64 at a time.
        for first in range(0, size, 64):
            bits = marks = np.int64(0)
            for k in range(min(64, size - first)):
                at = np.uintp(first + k)
                listed = np.int64(today[at] != before[at] or day == 0)
                bits |= listed << k
                marks |= listed << (k ^ 7)  # the file fills each byte from its highest bit
            changed[day, first // 64] = marks
            while bits:
                # The exponent of the lowest bit, as a float, is its position.
                at = np.uintp(first + (np.float64(bits & -bits).view(np.int64) >> 52 & 2047) - 1023)
                step = np.int64(np.rint(today[at] * per_unit) - np.rint(before[at] * per_unit))
                zigzag = (step << 1) ^ (step >> 63)
                while zigzag >= 128:
                    steps[end], zigzag, end = zigzag & 127 | 128, zigzag >> 7, end + np.uintp(1)
                steps[end], end = zigzag, end + np.uintp(1)
                bits &= bits - 1
        ends[day + 1] = end


def _strings(offsets: NDArray[np.integer], content: Bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _lists(offsets: NDArray[np.integer], values: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)
