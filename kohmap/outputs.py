"""Writes the pages and tables that a user asks for, where it is safe to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from kohmap.data.store.draft import replace_file
from kohmap.data.store.layout import Store

from .arguments import Location, local_path
from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Sequence[Any]"
"""A frame, or results that make a row each."""
PAGE = (".html", ".htm")
_TABLE = (".csv", ".parquet", ".xlsx")


def check_out(
    out: Location, suffixes: tuple[str, ...], store: Store, own: Path | None = None
) -> Path:
    """Nothing may take the place of the store's own files, but a latest page that of its `own`."""
    path = local_path(out, "--out")
    if path.suffix.lower() not in suffixes:
        advice = " For a PDF, print the page from a browser." * (suffixes == PAGE)
        raise InputError(
            f"--out must name a file that ends in {' or '.join(suffixes)}: {out}.{advice}"
        )
    if store.owns(path) and not (own and path.resolve() == own.resolve()):
        raise InputError(f"{path} lies where the store keeps its own files. Choose another --out.")
    return path


def save_table(table: Table, out: Location, store: Store, name: str = "") -> Path:
    """`name` is that of its sheet, in a workbook."""
    from kohmap.views.export import results_frame
    from kohmap.views.history import to_csv

    path = check_out(out, _TABLE, store)
    table = results_frame(table) if isinstance(table, Sequence) else table
    if path.suffix.lower() == ".xlsx":
        return save_workbook({name: table}, path, store)
    return save_file(path, to_csv(table) if path.suffix.lower() == ".csv" else table.to_parquet())


def save_workbook(sheets: Mapping[str, pd.DataFrame], out: Location, store: Store) -> Path:
    from kohmap.views.workbook import to_xlsx

    return save_file(check_out(out, (".xlsx",), store), to_xlsx(sheets))


def save_file(path: Path, content: str | bytes) -> Path:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content.encode() if isinstance(content, str) else content)
    return path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
