"""A stored table, of which only the pieces and the columns that are asked for are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Pieces


@dataclass(frozen=True)
class _Part:
    rows: int
    read: Callable[[Sequence[str]], pa.Table]
    _known: dict[str, pa.ChunkedArray] = field(default_factory=dict)

    def columns(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        if missing := [name for name in names if name not in self._known]:
            table = self.read(missing)
            self._known.update({name: table[name] for name in missing})
        return [self._known[name] for name in names]


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    _parts: Sequence[_Part]
    _rows: range
    _arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def stored(cls, series: SeriesStore, pieces: Pieces, names: Sequence[str]) -> Self:
        parts = [_Part(piece.rows, series.column_reader(piece.file)) for piece in pieces]
        return cls(names, parts, range(sum(piece.rows for piece in pieces)))

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(table.column_names, [_Part(len(table), table.select)], range(len(table)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Read-only. A missing number is NaN, and a missing text None."""
        if name not in self._arrays:
            self._arrays[name] = to_numpy(*self._columns([name]))
            self._arrays[name].flags.writeable = False
        return self._arrays[name]

    def stack(self, *names: str) -> NDArray[np.float64]:
        """A column for each name."""
        if missing := [name for name in names if name not in self._arrays]:
            self._columns(missing)  # in one read of each piece
        return np.array([self[name] for name in names], np.float64).T

    def part(self, start: int | None, stop: int | None = None) -> Self:
        return replace(self, _rows=self._rows[start:stop], _arrays={})

    def followed_by(self, table: pa.Table) -> Self:
        parts = [_Part(len(self), self.to_arrow), _Part(len(table), table.select)]
        return type(self)(self.names, parts, range(len(self) + len(table)))

    def row(self, index: int, names: Sequence[str] | None = None) -> dict[str, Any]:
        names = names or self.names
        columns = self.part(index, index + 1 or None)._columns(names)
        return {name: column[0].as_py() for name, column in zip(names, columns, strict=True)}

    def to_arrow(self, names: Sequence[str] | None = None) -> pa.Table:
        names = names or self.names
        return pa.Table.from_arrays(self._columns(names), list(names))

    def _columns(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        chunks: list[list[pa.Array]] = [[] for _ in names]
        first = 0
        for part in self._parts:
            start, stop = max(self._rows.start - first, 0), min(self._rows.stop - first, part.rows)
            if start < stop:
                for found, column in zip(chunks, part.columns(names), strict=True):
                    found += column[start:stop].chunks
            first += part.rows
        return [*map(pa.chunked_array, chunks)]
