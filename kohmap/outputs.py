"""Writes the pages and tables that a user asks for, where it is safe to."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from kohmap.data.store.chain import ChainView

    from .arguments import Location


def page_path(out: Location, chain: ChainView, is_latest: bool) -> Path:
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page is HTML, so --out must name a file that ends in .html: {out}.")
    target, kept = path.resolve(), chain.series.report_path(chain.name).resolve()
    if target.parent.parent == kept.parent.parent and not (is_latest and target == kept):
        raise InputError(
            f"{path} lies where the store keeps each chain's latest report. Choose another --out."
        )
    return path


def save_table(table: pd.DataFrame, out: Location) -> Path:
    from kohmap.views.history import to_csv

    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must name a file that ends in .csv or .parquet: {out}.")
    return save_file(path, to_csv(table) if path.suffix.lower() == ".csv" else table.to_parquet())


def save_file(path: Path, content: str | bytes) -> Path:
    from kohmap.data.store.draft import replace_file

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content.encode() if isinstance(content, str) else content)
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return path
