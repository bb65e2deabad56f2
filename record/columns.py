"""A stored table, of which only the pieces and the columns that are asked for are read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Pieces, count_rows

_Reader = Callable[[Sequence[str]], pa.Table]


@dataclass
class _Part:
    """It remembers what it has read, for all the `Columns` that share it."""

    rows: int
    open: Callable[[], _Reader]
    read: _Reader | None = None
    kept: dict[str, pa.ChunkedArray] = field(default_factory=dict)

    def columns(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        if missing := [name for name in names if name not in self.kept]:
            self.read = self.read or self.open()
            table = self.read(missing)
            self.kept.update(zip(table.column_names, table.columns, strict=True))
        return [self.kept[name] for name in names]


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    _parts: Sequence[_Part]
    _rows: range
    _arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def stored(cls, series: SeriesStore, pieces: Pieces, names: Sequence[str]) -> Self:
        parts = [_Part(piece.rows, partial(series.column_reader, piece.file)) for piece in pieces]
        return cls(names, parts, range(count_rows(pieces)))

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(table.column_names, [_Part(len(table), lambda: table.select)], range(len(table)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Read-only. A missing number is NaN, and a missing text None."""
        if name not in self._arrays:
            spans = self._spans(self._rows)
            arrays = [to_numpy(part.columns([name])[0][rows]) for part, rows in spans]
            self._arrays[name] = np.concatenate(arrays)
            self._arrays[name].flags.writeable = False
        return self._arrays[name]

    def numbers(self, name: str, codes: Sequence[str]) -> NDArray[np.int64]:
        """Each text as its place in `codes`, and a missing one as −1."""
        places = {code: place for place, code in enumerate([None, *codes], -1)}
        return np.fromiter(map(places.__getitem__, self[name].tolist()), np.int64)

    def stack(self, *names: str) -> NDArray[np.float64]:
        """A column for each name."""
        self.load(*names)
        return np.array([self[name] for name in names], np.float64).T

    def stacks(self, groups: Mapping[str, Sequence[str]]) -> dict[str, NDArray[np.float64]]:
        """A `stack` for each group of names, from one read."""
        self.load(*(name for names in groups.values() for name in names))
        return {group: self.stack(*names) for group, names in groups.items()}

    def load(self, *names: str) -> None:
        """Ahead of their use, since one wide read is cheaper than several narrow ones."""
        for part, _ in self._spans(self._rows):
            part.columns(names)

    def keep_only(self, *names: str) -> None:
        """Frees the files' bytes and all other columns, which are read again if asked for."""
        self._arrays.clear()
        for part in self._parts:
            part.read = None
            part.kept = {name: column for name, column in part.kept.items() if name in names}

    def part(self, start: int | None, stop: int | None = None) -> Self:
        return replace(self, _rows=self._rows[start:stop], _arrays={})

    def followed_by(self, table: pa.Table) -> Self:
        start, stop = self._rows.start, self._rows.stop
        parts = [replace(part, rows=rows.stop) for part, rows in self._spans(range(stop))]
        parts.append(_Part(len(table), lambda: table.select))
        return type(self)(self.names, parts, range(start, stop + len(table)))

    def row(self, index: int, names: Sequence[str] | None = None) -> dict[str, Any]:
        names, number = names or self.names, self._rows[index]
        ((part, rows),) = self._spans(range(number, number + 1))
        values = (column[rows.start].as_py() for column in part.columns(names))
        return dict(zip(names, values, strict=True))

    def to_arrow(self, names: Sequence[str] | None = None) -> pa.Table:
        names = list(names or self.names)
        spans = self._spans(self._rows)
        return pa.concat_tables(pa.table(part.columns(names), names)[rows] for part, rows in spans)

    def _spans(self, wanted: range) -> Iterator[tuple[_Part, slice]]:
        """The parts that hold those rows, each with its own rows among them."""
        first = 0
        for part in self._parts:
            start, stop = max(wanted.start - first, 0), min(wanted.stop - first, part.rows)
            if start < stop:
                yield part, slice(start, stop)
            first += part.rows
