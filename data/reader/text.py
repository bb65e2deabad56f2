"""Delimited text as a table. The first lines show the dialect; pyarrow splits the rest."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from kohmap.errors import InputError

from .numbers import find_decimal_mark
from .tables import (
    SAMPLE_ROWS,
    Head,
    RawCells,
    RawTable,
    column_of,
    find_dated,
    find_head,
    find_holdings_header,
)

# A comma also occurs inside numbers and a space inside dates, so the others go first.
_SEPARATORS = "\t;|, "
_LINE = re.compile(r"(?!\Z)[^\r\n]*\r?\n?")


@dataclass(frozen=True)
class LargeFile:
    """A file of which only the beginning has been decoded."""

    content: Path | bytes
    encoding: str


def table_from_text(source: str, title: str, text: str, large: LargeFile | None = None) -> RawTable:
    if large is None:
        text = _unwrap(text)
    lines = _first_lines(text)
    separator = _find_separator(lines)
    if separator == " " and large is None:
        text = re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", text)
        lines = _first_lines(text)
    elif large is None and '"' in text:
        text = _quote_quotations(text, separator)
    grid = [_split(line, separator) for line in lines]
    # A header typed by hand may not use the separator of the rows under it.
    if grid and len(grid[0]) == 1:
        grid[0] = _split(lines[0], ";" if ";" in lines[0] else ",")
    head = find_head(grid)
    splitter = _Splitter(source, large or text.encode(), separator, '"' in text, head)
    return RawTable(source, title, head, splitter.load, decimal_comma=separator == ";")


def _first_lines(text: str) -> list[str]:
    return [line[0] for line in islice(_LINE.finditer(text, 0, 1_000_000), SAMPLE_ROWS)]


def _split(line: str, separator: str) -> list[str]:
    # The csv module refuses fields over 128 kB, and no row of a table is that long.
    line = line[:100_000].replace("\r", " ").replace("\n", " ").rstrip(" ")
    return next(csv.reader([line], _dialect(separator)), [])


@cache
def _dialect(separator: str) -> Any:
    """Making one takes as long as splitting a line."""
    return csv.reader([], delimiter=separator, skipinitialspace=True).dialect


def _find_separator(lines: list[str]) -> str:
    first, lines = lines, lines[:: max(1, len(lines) // 20)] + lines[-2:]
    dated = {s: len(find_dated([_split(x, s) for x in lines if s in x])) for s in _SEPARATORS}
    if 2 * max(dated.values()) < len(lines):  # then the dates may be a title's
        for separator in _SEPARATORS.strip(" "):
            grid = [_split(line, separator) for line in first]
            if find_holdings_header(grid, find_dated(grid)) is not None:
                return separator
    if not any(dated.values()):
        dated = {s: sum(s in line for line in lines) for s in _SEPARATORS}
    return next(s for s in _SEPARATORS if 2 * dated[s] >= max(dated.values()))


def _unwrap(text: str) -> str:
    """Undoes a spreadsheet's saving of a file that it had opened as one column."""
    if not any(line.startswith('"') or line.endswith(";") for line in text[:10_000].splitlines()):
        return text
    lines = []
    try:
        for row in csv.reader(io.StringIO(text, newline=None), delimiter=";", strict=True):
            if any(row[1:]):
                return text
            lines.append("".join(row[:1]))
    except csv.Error:
        return text
    return "\n".join(lines)


def _quote_quotations(text: str, separator: str) -> str:
    """Makes a proper field of one typed as `"Black Monday" again`, which would lose its marks."""
    ends = re.escape(separator) + r"\r\n"
    if not re.search(rf'"(?<=[^{ends}"]")[^{ends}"]', text):
        return text
    return re.sub(
        rf'(?<![^{ends}])(?: *"(?:[^"]|"")*+" *(?![^{ends}])| *("[^"\r\n]*"[^{ends}]+))',
        lambda field: '"' + field[1].replace('"', '""') + '"' if field[1] else field[0],
        text,
    )


@dataclass(frozen=True)
class _Splitter:
    source: str
    content: bytes | LargeFile
    separator: str
    quoted: bool
    head: Head

    def load(self, texts: Collection[int], numbers: Collection[int]) -> RawCells:
        is_large = isinstance(self.content, LargeFile)
        if is_large and not self.quoted:
            # A large file is nearly always regular, and then it is split on all cores and its
            # numbers never exist as text. Any other is read again below, line numbers and all.
            types = {i: pa.float64() for i in numbers}
            types |= {i: self._text_type(i) for i in texts}
            try:
                table = self._read(types, None)
            except pa.ArrowInvalid:
                pass
            else:
                lines = np.arange(len(table), dtype=np.int32) + (self.head.start + 1)
                return RawCells({i: table[str(i)] for i in types}, lines)
        try:
            return self._load_text({*texts, *numbers}) if is_large else self._all_cells
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise InputError(
                f"{self.source}: the text cannot be split into columns ({error}). "
                "The file seems damaged: export it again."
            ) from error

    def _text_type(self, column: int) -> pa.DataType:
        cells = [row[column] for row in self.head.sample]
        if cells and all(cell.isdecimal() and len(cell) > 9 for cell in cells):
            return pa.int64()
        repeats = max(map(len, cells), default=0) < 10 or len(set(cells)) < len(cells) / 2
        return pa.dictionary(pa.int32(), pa.string()) if repeats else pa.string()

    def _read(
        self, types: dict[int, pa.DataType], odd_rows: list[arrow_csv.InvalidRow] | None
    ) -> pa.Table:
        def keep(row: arrow_csv.InvalidRow) -> str:
            assert odd_rows is not None
            odd_rows.append(row)
            return "skip"

        large = self.content if isinstance(self.content, LargeFile) else None
        content = large.content if large else self.content
        floats = [i for i, kind in types.items() if kind == pa.float64()]
        mark = find_decimal_mark(row[i] for i in floats for row in self.head.sample)
        return arrow_csv.read_csv(
            pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content)),
            arrow_csv.ReadOptions(
                column_names=[str(i) for i in range(self.head.width)],
                skip_rows=self.head.start,
                encoding=large.encoding if large else "utf8",
                use_threads=odd_rows is None,
                block_size=1 << 22,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if self.quoted else False,
                newlines_in_values=self.quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if odd_rows is None else keep,
            ),
            arrow_csv.ConvertOptions(
                column_types={str(i): kind for i, kind in types.items()},
                include_columns=[str(i) for i in types],
                include_missing_columns=True,
                check_utf8=large is not None,
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=mark or ".",
            ),
        )

    @cached_property
    def _all_cells(self) -> RawCells:
        """A small text is split once, however many instruments stand side by side in it."""
        return self._load_text({*range(len(self.head.names))})

    def _load_text(self, wanted: set[int]) -> RawCells:
        odd_rows: list[arrow_csv.InvalidRow] = []
        read = wanted | set(range(self.head.width)) if self.quoted else wanted
        table = self._read(dict.fromkeys(read, pa.string()), odd_rows)
        first = self.head.start + 1
        lines = np.arange(first, first + len(table) + len(odd_rows), dtype=np.int32)
        positions = np.array([row.number - first for row in odd_rows], dtype=np.intp)
        if self.quoted:
            self._refuse_open_quote(table, np.delete(lines, positions), odd_rows)
        columns = {i: table[str(i)] for i in wanted}
        if not odd_rows:
            return RawCells(columns, lines)

        split = [_split(row.text, self.separator) for row in odd_rows]
        order = np.insert(
            np.arange(len(table)),
            positions - np.arange(len(split)),
            len(table) + np.arange(len(split)),
        )
        for i, column in columns.items():
            columns[i] = pa.chunked_array(column.chunks + column_of(split, i).chunks).take(order)
        ragged = {
            int(position): len(row)
            for position, row in zip(positions, split, strict=True)
            if len(row) < self.head.width or "".join(row[len(self.head.names) :]).strip()
        }
        return RawCells(columns, lines, ragged)

    def _refuse_open_quote(
        self, table: pa.Table, lines: np.ndarray, odd_rows: list[arrow_csv.InvalidRow]
    ) -> None:
        """A quote that is never closed takes the rows after it into one cell."""
        separator = re.escape(self.separator)
        swallowed = rf"[\r\n][^\r\n]*(\d{separator}|{separator}\d)"
        found = [row.number for row in odd_rows if re.search(swallowed, row.text)]
        for column in table.columns:
            row = pc.index(pc.match_substring_regex(column, swallowed), True).as_py()
            found += [lines[row]] if row >= 0 else []
        if found:
            raise InputError(
                f"{self.source}, line {min(found)}: a quotation mark opens here and takes in the "
                "following rows. Close it or remove it."
            )
