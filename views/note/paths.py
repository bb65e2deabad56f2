"""Where a note is written."""

from os import PathLike
from pathlib import Path

from kohmap.data.store.chain import DEFAULT_CHAIN
from kohmap.data.store.layout import Store, file_name
from kohmap.errors import InputError

from .page import Note


def latest_path(store: Store, note: Note) -> Path:
    """Where the store keeps the latest note of all its symbols."""
    return store.root / f"{'-'.join(_stem(note))}.html"


def choose_path(
    store: Store, note: Note, out: str | PathLike[str] | None, run: int | None, is_latest: bool
) -> Path:
    """No other note may take the place of the store's latest note, or of a report."""
    kept = latest_path(store, note)
    if out is None and is_latest:
        return kept
    if out is None:
        symbol = [file_name(note.symbols[0])] * (len(note.symbols) == 1)
        parts = [*symbol, *_stem(note), str(note.date), *[f"run{run}"] * (run is not None)]
        return Path(f"{'-'.join(parts)}.html").absolute()
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"The note is HTML, so --out must name a file that ends in .html: {out}. "
            "For a PDF, print it from a browser."
        )
    target, root = path.resolve(), store.root.resolve()
    is_note = target.parent == root and target.match("note*.html")
    if target.is_relative_to(root / "symbols") or (
        is_note and not (is_latest and target == kept.resolve())
    ):
        raise InputError(f"{path} lies where the store keeps its own pages. Choose another --out.")
    return path


def _stem(note: Note) -> list[str]:
    return ["note", *[file_name(note.chain)] * (note.chain != DEFAULT_CHAIN)]
