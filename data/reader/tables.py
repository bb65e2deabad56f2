"""The one shape that every file takes before its columns get a meaning."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .cells import MISSING, as_text, to_column
from .dates import looks_like_date
from .names import find_columns, is_known, is_quantity, split_qualified
from .numbers import looks_like_number

SAMPLE_ROWS = 200
_MOST_SUMMARY_ROWS = 5
_MOST_TITLE_ROWS = 40
_SPLIT_DATE = re.compile(r"(19|20)\d\d\|\w{1,9}\|\d\d?|\d\d?\|\w{1,9}\|(19|20)\d\d")

Grid = list[list[str]]


@dataclass(frozen=True)
class RawCells:
    """All rows of some columns, as text or in the types that the file gave them."""

    columns: dict[int, pa.ChunkedArray]
    lines: NDArray[np.int32]
    """The number by which the user finds each row."""
    ragged: dict[int, int] = field(default_factory=dict)
    """The rows with too few or too many fields, and how many they have."""


@dataclass(frozen=True)
class Head:
    """How a table begins."""

    names: list[str]
    """One for each column; empty strings where there is no header."""
    sample: Grid
    """The first rows of data as text, each as long as `names`."""
    near_header: Grid
    """The rows above the header and just below it, where some vendors put tickers."""
    start: int = 0
    """The first row after the header."""
    width: int = 0
    """The number of fields that most rows of data have."""
    above: tuple[int, ...] = ()
    """The lines above the header that have a date where the rows of data do."""
    skipped: Grid = field(default_factory=list)
    """The rows before `start`, as they are."""


@dataclass(frozen=True, eq=False)
class RawTable:
    source: str
    """The file, and the sheet or member, as messages name it."""
    title: str
    """The name that may tell the instrument: the file's, or the sheet's."""
    head: Head
    load: Callable[[Collection[int], Collection[int]], RawCells]
    """Reads columns: first those that hold dates or text, then those that hold numbers."""
    unit: str = "line"
    decimal_comma: bool = False
    """Whether the file is of a kind in which 1,234 is more likely a fraction."""
    ticker: str | None = None
    """The instrument that a document names outside the table."""

    @property
    def names(self) -> list[str]:
        return self.head.names

    @property
    def sample(self) -> Grid:
        return self.head.sample

    def place(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"

    @cached_property
    def _filled(self) -> Grid:
        return [[*filter(None, column)] for column in zip(*self.sample, strict=True)]

    def values(self, column: int) -> list[str]:
        """The sample's cells of one column, without the blank ones."""
        return self._filled[column] if self.sample else []

    def holds(self, column: int, test: Callable[[str], object]) -> bool:
        """Whether most cells of a column pass the test, judging by a few."""
        cells = [cell for cell in self.values(column) if cell.lower() not in MISSING]
        cells = cells[:: max(1, len(cells) // 15)]
        return 2 * sum(map(bool, map(test, cells))) > len(cells)

    def count_distinct(self, column: int) -> int:
        return len(set(self.values(column)))


def _first_date(row: Sequence[str]) -> int | None:
    """The column, in a row that has other cells too."""
    for column in range(len(row)) if len(row) - row.count("") > 1 else ():
        if _has_date(row, column):
            return column
    return None


def _has_date(row: Sequence[str], column: int) -> bool:
    """Whether a date begins in this column. It may go on in the next two."""
    return column < len(row) and (
        looks_like_date(row[column])
        or bool(_SPLIT_DATE.fullmatch("|".join(row[column : column + 3])))
    )


def find_head(grid: Grid) -> Head:
    """Finds the header among titles, export details and summaries, or that there is none."""
    grid = [[cell.strip().strip('"\ufeff') for cell in row] for row in grid[:SAMPLE_ROWS]]
    dated = find_dated(grid)
    if (top := find_holdings_header(grid, dated)) is not None:
        size = len(grid[top])
        return Head(
            grid[top], [_pad(r, size) for r in grid[top + 1 :] if any(r)], [], top + 1, size
        )
    body = _find_body(grid, dated)
    # Export details may hold a date too, but fill fewer cells than the rows of data do.
    filled = [len(row) - row.count("") for row in grid]
    usual = min((filled[i] for i in body[len(body) // 2 :]), default=0)
    first = next((i for i in body if filled[i] >= usual), len(grid))
    header = _find_header(grid, dated, body, first, usual)
    if header is None:
        names, near = [], grid[:first]
        # Rows with a mistyped date or a missing value are data all the same.
        start = first if dated else 0
        while start and (start - 1 in dated or _is_dated(grid[start - 1])):
            start -= 1
    else:
        names, start = grid[header], header + 1
        near = grid[:header] + grid[start : start + 1]
    rows = [grid[i] for i in dated if i >= start] or [row for row in grid[start:] if any(row)]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(names)
    if names and width == len(names) + 1 and _has_row_names(names, rows[0]):
        names = ["", *names]
    # Values beyond the header's end, as unquoted decimal commas make them, belong to no column.
    if header is not None and any(any(row[len(names) :]) for row in rows):
        width = min(width, len(names))
    size = max(width, len(names))
    # A file of labels gives a second date in some rows only.
    if header is None and any(len(row) == 3 and _is_dated(row[::-1]) for row in rows):
        size = max(size, 3)
    near, rows = ([_pad(row, size) for row in part] for part in (near, rows))
    above = tuple(i + 1 for i in body if i < start and _is_dated(grid[i]))
    return Head(_pad(names, size), rows, near, start, width, above, grid[:start])


def find_dated(grid: Grid) -> dict[int, int]:
    """The rows of data, each with the column of its first date."""
    return {i: column for i, row in enumerate(grid) if (column := _first_date(row)) is not None}


def find_holdings_header(grid: Grid, dated: Collection[int]) -> int | None:
    """A table of tickers and quantities has no dates to be found by, but its title may have."""
    filled, with_dates = [i for i, row in enumerate(grid) if any(row)], sorted(dated)
    for i, row in enumerate(grid[:_MOST_TITLE_ROWS]):
        is_undated = 2 * (len(dated) - bisect(with_dates, i)) <= len(filled) - bisect(filled, i)
        if (
            is_undated
            and len(row) > 1
            and find_columns(row, "ticker")
            and any(map(is_quantity, row))
        ):
            return i
    return None


def _find_body(grid: Grid, dated: dict[int, int]) -> list[int]:
    """The rows with a date in the usual column. A summary has its dates elsewhere."""
    votes: dict[int, float] = defaultdict(float)
    for i, column in dated.items():
        votes[column] += 0.2 if looks_like_number(grid[i][column]) else 1  # digits may be a count
    usual = max(votes, key=votes.__getitem__, default=0)
    return [i for i, column in dated.items() if column == usual or _has_date(grid[i], usual)]


def _find_header(
    grid: Grid, dated: Collection[int], body: list[int], first: int, usual: int
) -> int | None:
    """The row with the most known names in the block of words nearest above the data."""
    undated = [i for i in range(body[-1] if body else len(grid)) if i not in dated and any(grid[i])]
    known = {
        i: sum(is_known(cell) or bool(split_qualified(cell)) for cell in set(grid[i]))
        for i in undated
    }
    # A summary may have a few dated rows of its own. Pages pasted together repeat their header.
    for i in undated:
        is_new = i > first and known[i] > 1 and grid[i] not in grid[:i]
        if is_new and bisect(body, i) <= min(_MOST_SUMMARY_ROWS, len(body) / 2):
            first = i + 1
    candidates, in_block = [], False
    for i in reversed(range(first)):
        has_figures = i in dated or any(map(looks_like_number, grid[i]))
        if has_figures and in_block:
            break
        adjacent = not any(map(any, grid[i + 1 : first]))
        if i in known and (known[i] > 1 or _could_be_header(grid[i], usual, adjacent)):
            candidates.append(i)
            in_block |= known[i] > 1 or (bool(body) and not has_figures)
    return max(candidates, key=known.__getitem__, default=None)


def _could_be_header(row: list[str], usual: int, adjacent: bool) -> bool:
    # The date column of a pandas dump often has no name. Right above the data, others may lack one.
    filled = sum(map(bool, row))
    wide = filled >= usual - (not row[0]) or (adjacent and filled > usual / 2)
    return len(row) > 1 and wide and not _is_dated(row)


def _has_row_names(names: list[str], row: list[str]) -> bool:
    """Whether the header leaves out the first column, as R's does, or the row is too long."""
    if len(row) <= len(names):
        return False
    dates = [looks_like_date(cell) for cell in row]
    if named := find_columns(names, "date"):
        return dates[named[0] + 1] and not dates[named[0]]
    # An unquoted decimal comma leaves bare digits at the end.
    return bool(row[-1]) and any(dates[:2]) and (is_known(names[0]) or not row[-1].isdecimal())


def _is_dated(row: list[str]) -> bool:
    """Whether a row of several cells begins with something meant as a date."""
    return any(row[1:]) and re.match(r"\d+[-./]\d|\w+ \d{4}$", row[0]) is not None


def _pad(row: list[str], size: int) -> list[str]:
    return row if len(row) == size else (row + [""] * size)[:size]


def column_of(grid: Grid, column: int) -> pa.ChunkedArray:
    return to_column(row[column] if column < len(row) else "" for row in grid)


def table_from_grid(source: str, title: str, grid: Grid) -> RawTable:
    """A sheet, or records, whose cells are already text."""
    head = find_head(grid)
    rows = grid[head.start :]

    def load(texts: Collection[int], numbers: Collection[int]) -> RawCells:
        columns = {i: column_of(rows, i) for i in (*texts, *numbers)}
        return RawCells(columns, np.arange(len(rows), dtype=np.int32) + head.start + 1)

    return RawTable(source, title, head, load, unit="row")


def table_from_arrow(
    source: str,
    title: str,
    header: Grid,
    first_rows: Sequence[pa.Array],
    read: Callable[[int], pa.ChunkedArray],
) -> RawTable:
    """Typed columns under one row of names, or two where the other gives tickers."""
    names = max(header, key=lambda row: sum(map(is_known, row)))
    texts = [as_text(column).to_pylist() for column in first_rows]

    def load(texts: Collection[int], numbers: Collection[int]) -> RawCells:
        columns = {i: read(i) for i in (*texts, *numbers)}
        return RawCells(columns, np.arange(1, len(read(min(columns))) + 1, dtype=np.int32))

    near = [["ticker", *row[1:]] for row in header if row is not names]
    sample = [[cell or "" for cell in row] for row in zip(*texts, strict=True)]
    return RawTable(source, title, Head(names, sample, near), load, unit="row")
