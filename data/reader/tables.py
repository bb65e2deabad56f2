"""The one shape that every file takes before its columns get a meaning."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .cells import as_text
from .dates import looks_like_date
from .names import find_columns, is_known, split_qualified

SAMPLE_ROWS = 200

Grid = list[list[str]]


@dataclass(frozen=True)
class Cells:
    """All rows of some columns, as text or in the types that the file gave them."""

    columns: dict[int, pa.ChunkedArray]
    lines: NDArray[np.int32]
    """The number by which the user finds each row."""
    ragged: dict[int, int] = field(default_factory=dict)
    """The rows with too few or too many fields, and how many they have."""


@dataclass(frozen=True)
class Table:
    source: str
    """The file, and the sheet or member, as messages name it."""
    title: str
    """The name that may tell the instrument: the file's, or the sheet's."""
    names: list[str]
    """One for each column; empty strings where there is no header."""
    near_header: Grid
    """The rows just above and below the header, where some vendors put tickers."""
    sample: Grid
    """The first rows of data as text, each as long as `names`."""
    load: Callable[[Collection[int], Collection[int]], Cells]
    """Reads columns: first those that hold dates or text, then those that hold numbers."""
    unit: str = "line"
    decimal_comma: bool = False
    """Whether the file is of a kind in which 1,234 is more likely a fraction."""

    def place(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"

    def values(self, column: int) -> list[str]:
        """The sample's cells of one column, without the blank ones."""
        return [row[column] for row in self.sample if row[column]]


@dataclass(frozen=True)
class Head:
    """How a grid begins."""

    names: list[str]
    near_header: Grid
    sample: Grid
    start: int
    """The first row after the header."""
    width: int
    """The number of fields that most rows of data have."""


def is_data_row(row: Sequence[str]) -> bool:
    return len(row) > 1 and any(map(looks_like_date, row)) and sum(map(bool, row)) > 1


def find_head(grid: Grid) -> Head:
    """Finds the header among titles and export details, or that there is none."""
    grid = [[cell.strip().strip('"\ufeff') for cell in row] for row in grid[:SAMPLE_ROWS]]
    dated = [i for i, row in enumerate(grid) if is_data_row(row)]
    # Export details may hold a date too, but fill fewer cells than the rows of data do.
    filled = [sum(map(bool, row)) for row in grid]
    usual = min((filled[i] for i in dated[len(dated) // 2 :]), default=0)
    first = next((i for i in dated if filled[i] >= usual), len(grid))
    last = dated[-1] if dated else len(grid)

    def count_names(row: int) -> int:
        return sum(is_known(cell) or bool(split_qualified(cell)) for cell in set(grid[row]))

    undated = [i for i in sorted(set(range(last)) - set(dated)) if filled[i]]
    above = [i for i in undated if i < first]
    # The earliest of the best: pages pasted together repeat their header.
    header = max(undated, key=lambda i: (count_names(i), -i), default=None)
    if header is None or count_names(header) < 2 or sum(i < header for i in dated) > 5:
        fitting = [i for i in above if _could_be_header(grid[i], usual)]
        header = max(fitting, key=lambda i: (count_names(i), i), default=None)

    if header is None:
        names, near = [], []
        # Rows with a mistyped date or a missing value are data all the same.
        start = min(first, len(grid) - 1) if dated else 0
        while start and (start - 1 in dated or _is_dated(grid[start - 1])):
            start -= 1
    else:
        names, start = grid[header], header + 1
        near = grid[max(header - 1, 0) : header] + grid[start : start + 1]
    rows = [grid[i] for i in dated if i >= start] or [row for row in grid[start:] if any(row)]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(names)
    # R leaves the column of row names out of the header.
    if width == len(names) + 1 and names and is_known(names[0]):
        shifted = bool(find_columns(names[:1], "date")) != looks_like_date(rows[0][0])
        names = [""] * shifted + names
    # Values beyond the header's end, as unquoted decimal commas make them, belong to no column.
    if header is not None and any(any(row[len(names) :]) for row in rows):
        width = min(width, len(names))
    size = max(width, len(names))
    # A file of labels gives a second date in some rows only.
    if header is None and any(len(row) == 3 and _is_dated(row[::-1]) for row in rows):
        size = max(size, 3)
    near, rows = ([_pad(row, size) for row in part] for part in (near, rows))
    return Head(_pad(names, size), near, rows, start, width)


def _could_be_header(row: list[str], usual: int) -> bool:
    # The date column of a pandas dump often has no name.
    wide = len(row) > 1 and sum(map(bool, row)) >= usual - (not row[0])
    return wide and not _is_dated(row)


def _is_dated(row: list[str]) -> bool:
    """Whether a row of several cells begins with something meant as a date."""
    return any(row[1:]) and re.match(r"\d+[-./]\d|\w+ \d{4}$", row[0]) is not None


def _pad(row: list[str], size: int) -> list[str]:
    return (row + [""] * size)[:size]


def table_from_grid(source: str, title: str, grid: Grid) -> Table:
    """A sheet, or records, whose cells are already text."""
    head = find_head(grid)
    rows = grid[head.start :]

    def load(texts: Collection[int], numbers: Collection[int]) -> Cells:
        columns = {
            i: pa.chunked_array([[row[i] or None if i < len(row) else None for row in rows]], "str")
            for i in (*texts, *numbers)
        }
        return Cells(columns, np.arange(len(rows), dtype=np.int32) + head.start + 1)

    return Table(source, title, head.names, head.near_header, head.sample, load, unit="row")


def table_from_arrow(
    source: str,
    title: str,
    header: Grid,
    first_rows: Sequence[pa.Array],
    read: Callable[[int], pa.ChunkedArray],
) -> Table:
    """Typed columns under one row of names, or two where the other gives tickers."""
    names = max(header, key=lambda row: sum(map(is_known, row)))
    texts = [
        [""] * len(column) if pa.types.is_nested(column.type) else as_text(column).to_pylist()
        for column in first_rows
    ]

    def load(texts: Collection[int], numbers: Collection[int]) -> Cells:
        columns = {i: read(i) for i in (*texts, *numbers)}
        return Cells(columns, np.arange(1, len(read(min(columns))) + 1, dtype=np.int32))

    near = [["ticker", *row[1:]] for row in header if row is not names]
    sample = [[cell or "" for cell in row] for row in zip(*texts, strict=True)]
    return Table(source, title, names, near, sample, load, unit="row")
