"""Opens a file or a DataFrame as tables. A file's content decides its kind, not its name."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
import pandas as pd
import pyarrow as pa

from kohmap.errors import InputError

from .records import grids_from_json, grids_from_xml
from .tables import SAMPLE_ROWS, Table, table_from_arrow, table_from_grid
from .text import LargeFile, table_from_text

MAX_BYTES = 2 * 10**9
_LARGE_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1251", "cp866"]
_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".prn", ".dat", ".json", ".jsonl", ".xml", ".parquet", ".pq"),
    *(".feather", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".gz"),
}


def is_data_file(name: str) -> bool:
    """Whether a folder's file is worth opening. Office programs keep locks named `~$...`."""
    path = Path(name)
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~"))


def open_tables(path: Path) -> list[Table]:
    with _explain(str(path), "file"):
        _refuse_size(str(path), path.stat().st_size)
        with path.open("rb") as stream:
            if path.is_file():
                return _open(str(path), stream, path)
            return _open(str(path), _buffer(str(path), stream), None)


@contextmanager
def _explain(source: str, kind: str) -> Iterator[None]:
    try:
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


def _refuse_size(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source}: over the limit of {MAX_BYTES / 1e9:g} GB a file. Split it, or export "
            "longer bars: only daily bars are kept."
        )


def _buffer(source: str, stream: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
    buffer = io.BytesIO()
    while block := stream.read(_LARGE_BYTES):
        buffer.write(block)
        _refuse_size(source, buffer.tell())
    buffer.seek(0)
    return buffer


def _open(source: str, stream: IO[bytes], path: Path | None) -> list[Table]:
    title = re.sub(r"(\.(csv|txt|json))?\.\w+$", "", Path(source).name, flags=re.IGNORECASE)
    magic = stream.read(6)
    stream.seek(0)
    if magic.startswith((b"PAR1", b"ARROW1")):
        return [_open_arrow(source, title, stream, magic)]
    if magic.startswith(b"\x1f\x8b"):
        return _open(source, _buffer(source, gzip.GzipFile(fileobj=stream)), None)
    if magic.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        _refuse_size(source, sum(member.file_size for member in archive.infolist()))
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return [
                table
                for name in filter(is_data_file, archive.namelist())
                for table in _open(f"{source}/{name}", io.BytesIO(archive.read(name)), None)
            ]
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        with _explain(source, "workbook"):
            return _open_workbook(source, title, stream)
    return _open_text(source, title, stream, path)


def _open_arrow(source: str, title: str, stream: IO[bytes], magic: bytes) -> Table:
    from pyarrow import parquet

    is_parquet = magic.startswith(b"PAR1")
    table = (
        parquet.ParquetFile(stream).read() if is_parquet else pa.ipc.open_file(stream).read_all()
    )
    table.validate(full=True)
    first_rows = table.slice(0, SAMPLE_ROWS).columns
    return table_from_arrow(source, title, [table.column_names], first_rows, table.column)


def _open_workbook(source: str, title: str, stream: IO[bytes]) -> list[Table]:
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


def _open_text(source: str, title: str, stream: IO[bytes], path: Path | None) -> list[Table]:
    raw = stream.read(_LARGE_BYTES) + stream.readline(_LARGE_BYTES)
    following = stream.read(1)
    # In UTF-16 a line's end is two bytes long.
    raw += following if following == b"\0" else b""
    match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None:
        raise InputError(f"{source}: this is not text. Save it as CSV, xlsx or Parquet.")
    text = str(match).lstrip("\ufeff")
    start = text[:2000].lstrip().lower()
    if not start:
        raise InputError(f"{source}: the file is empty. Export or download it again.")
    if re.match(
        r"(<\?xml.*?>\s*)?<(!doctype html|!--|(html|head|body|table|div|script|meta|h1)\b)", start
    ):
        raise InputError(
            f"{source}, line 1: this is an HTML page, not data. A site sends one in place of a "
            "file when it wants a login or a captcha: download the file again in a browser."
        )
    is_json, is_xml = re.match(r"\{|\[\s*[\[{\]]", start), start.startswith(("<?xml", "<document"))
    if following and path and not (is_json or is_xml):
        # pyarrow decodes UTF-8 itself, many times faster than through a codec.
        encoding = "utf8" if match.encoding in ("ascii", "utf_8") else match.encoding
        return [table_from_text(source, title, text, LargeFile(path, encoding))]
    if following:
        stream.seek(0)
        text = stream.read().decode(match.encoding).lstrip("\ufeff")
    if not (is_json or is_xml):
        return [table_from_text(source, title, text)]
    with _explain(source, "JSON file" if is_json else "XML file"):
        grids = grids_from_json(text) if is_json else grids_from_xml(text.strip())
        return [table_from_grid(source, title, grid) for grid in grids]


def table_from_frame(frame: pd.DataFrame) -> Table:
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
