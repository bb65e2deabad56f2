"""Opens a file or a DataFrame as tables. A file's content decides its kind, not its name."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from kohmap.errors import InputError

from ..decoding import decode, find_encoding
from .packed import CODECS, Allowance, repack, within_memory
from .records import grids_from_json, grids_from_xml
from .tables import SAMPLE_ROWS, RawTable, table_from_arrow, table_from_grid
from .text import LargeFile, table_from_text
from .tickers import title_words

_LARGE_BYTES = 4 * 2**20
_HTML = re.compile(
    r"(<(\?xml|!--)[^>]*>\s*)*"
    r"<(!doctype html|(html|head|body|div|script|meta|h1)\b|table\b.*<tr\b)",
    re.DOTALL,
)
_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".prn", ".dat", ".json", ".jsonl", ".xml", ".parquet", ".pq"),
    *(".feather", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".gz", ".bz2", ".xz"),
}


def is_data_file(name: str) -> bool:
    """Whether a folder's file is worth opening. Office programs keep locks named `~$...`."""
    path = Path(name)
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~"))


def open_tables(path: Path) -> list[RawTable]:
    source = str(path)
    with _explain(source, "file"), path.open("rb") as file:
        stream = file if path.is_file() else _read_pipe(source, file)
        allowance = Allowance.for_file(source, stream.seek(0, io.SEEK_END))
        return _open(source, stream, allowance)


def _read_pipe(source: str, pipe: IO[bytes]) -> IO[bytes]:
    buffer, allowance = io.BytesIO(), Allowance(source)
    while block := pipe.read(_LARGE_BYTES):
        allowance.spend(buffer.write(block))
    return buffer


def name_after(container: str, tables: list[RawTable]) -> list[RawTable]:
    """In IMOEX/2024.csv it is the folder, or the archive, that names the instrument."""
    return [
        t if title_words(t.title) else replace(t, title=f"{container}/{t.title}") for t in tables
    ]


@contextmanager
def _explain(source: str, kind: str) -> Iterator[None]:
    try:
        with within_memory(source):
            yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{source}: {error.strerror}. Check the path.") from error
    # The libraries of a dozen formats share no class of error, and calamine may even panic.
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{source}: not a readable {kind} ({error}). It may be damaged or cut short: "
            "export it again."
        ) from error


def _open(source: str, stream: IO[bytes], allowance: Allowance) -> list[RawTable]:
    title = re.sub(r"(\.(csv|txt|json))?\.\w+$", "", Path(source).name, flags=re.IGNORECASE)
    stream.seek(0)
    magic = stream.read(6)
    stream.seek(0)
    if magic.startswith((b"PAR1", b"ARROW1")):
        return [_open_arrow(source, title, stream, magic)]
    for start, unpack in CODECS.items():
        if magic.startswith(start):
            return _open(source, allowance.read(unpack(stream)), allowance)
    if magic.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            tables = []
            for name in filter(is_data_file, archive.namelist()):
                tables += _open(f"{source}/{name}", allowance.read(archive.open(name)), allowance)
            return name_after(title, tables)
        stream = repack(archive, allowance)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        with _explain(source, "workbook"):
            return _open_workbook(source, title, stream)
    return _open_text(source, title, stream)


def _open_arrow(source: str, title: str, stream: IO[bytes], magic: bytes) -> RawTable:
    from pyarrow import parquet

    if magic.startswith(b"PAR1"):
        file = parquet.ParquetFile(stream)
        Allowance(source).spend(8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    else:
        table = pa.ipc.open_file(stream).read_all()
    table.validate(full=True)
    first_rows = table.slice(0, SAMPLE_ROWS).columns
    return table_from_arrow(source, title, [table.column_names], first_rows, table.column)


def _open_workbook(source: str, title: str, stream: IO[bytes]) -> list[RawTable]:
    from python_calamine import CalamineWorkbook

    stream.seek(0)
    workbook = CalamineWorkbook.from_filelike(stream)
    tables = []
    for name in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        grid = [[str(cell).removesuffix(".0") for cell in row] for row in rows]
        alone = len(workbook.sheet_names) == 1
        where, about = (source, title) if alone else (f"{source}, sheet {name}", f"{title}/{name}")
        if any(any(row[1:]) for row in grid):
            tables.append(table_from_grid(where, about, grid))
        elif grid:
            # A CSV file that was opened with the wrong separator lies whole in column A.
            tables.append(table_from_text(where, about, "\n".join(row[0] for row in grid)))
    return tables


def _open_text(source: str, title: str, stream: IO[bytes]) -> list[RawTable]:
    raw = stream.read(_LARGE_BYTES) + stream.readline(_LARGE_BYTES)
    following = stream.read(1)
    # In UTF-16 a line's end is two bytes long.
    raw += following if following == b"\0" else b""
    encoding = find_encoding(raw, source)
    text = raw.decode(encoding, errors="replace").lstrip("\ufeff")
    start = text[:2000].lstrip().lower()
    if not start:
        raise InputError(f"{source}: the file is empty. Export or download it again.")
    if _HTML.match(start):
        raise InputError(
            f"{source}, line 1: this is an HTML page, not data. A site sends one in place of a "
            "file when it wants a login or a captcha: download the file again in a browser."
        )
    is_json = re.match(r"\{|\[\s*[\[{\]]", start)
    # A header such as <DATE>,<CLOSE> begins like XML, but closes no tag.
    is_xml = start.startswith("<") and re.search(r"<\?xml|</\w|/>", start)
    if not (is_json or is_xml):
        # pyarrow decodes UTF-8, and so ASCII, itself, many times faster than through a codec.
        codec = "utf8" if encoding.lower().startswith(("utf-8", "ascii")) else encoding
        content = stream.getvalue() if isinstance(stream, io.BytesIO) else Path(source)
        large = LargeFile(content, codec) if following else None
        return [table_from_text(source, title, text, large)]
    if following:
        stream.seek(0)
        text = decode(stream.read(), source)
    with _explain(source, "JSON file" if is_json else "XML file"):
        grids = grids_from_json(text) if is_json else grids_from_xml(text.strip())
        return [replace(table_from_grid(source, title, grid), ticker=own) for grid, own in grids]


def table_from_frame(frame: pd.DataFrame) -> RawTable:
    """The index becomes the first columns, unless it merely counts the rows."""
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) else range(index.nlevels)
    columns = [index.get_level_values(level).to_series() for level in levels]
    columns += [frame.iloc[:, i] for i in range(frame.shape[1])]
    header = [
        [str(index.names[i] or "") for i in levels]
        + [name if isinstance(name, str) else "" for name in frame.columns.get_level_values(level)]
        for level in range(frame.columns.nlevels)
    ]

    def convert(column: "pd.Series[float]") -> pa.ChunkedArray:
        # Arrow cannot hold a column of mixed Python objects, but it can hold their spelling.
        typed = column.astype("string") if column.dtype.kind in "Oc" else column
        return pa.chunked_array(pa.table({"": pa.array(typed, from_pandas=True)})[0])

    first_rows = [convert(column.iloc[:SAMPLE_ROWS]) for column in columns]
    return table_from_arrow("the DataFrame", "", header, first_rows, lambda i: convert(columns[i]))
