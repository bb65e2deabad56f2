"""Writing the store: files are written aside, synced, and published by one rename."""

import hashlib
import json
import os
import shutil
import uuid
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kohmap.version import VERSION

from .layout import MANIFEST, MARKER, SeriesStore, file_name, run_of
from .manifest import FORMAT, Action, Manifest, Piece, Pieces, State

_FEW_ROWS = 4
_LONG_PIECE = 1024
"""Rows. Such a piece is never written again."""


@contextmanager
def locked(series: SeriesStore, purpose: str) -> Iterator[None]:
    """Holds an OS lock, which ends with its process however that ends."""
    from filelock import FileLock  # which readers need not wait for

    with FileLock(series.folder / "locks" / file_name(purpose)):
        yield


@contextmanager
def drafting(series: SeriesStore, run: int | None = None) -> Iterator["Draft"]:
    """The symbol's next step, in a new run unless `run` is given. Other writers wait."""
    with locked(series, "publish"):
        folder = series.folder / "draft"
        shutil.rmtree(folder, ignore_errors=True)  # left by a writer that was killed
        folder.mkdir()
        steps = series.steps()
        number = int(steps[-1].partition("-")[0]) + 1 if steps else 1
        run = run or max(map(run_of, steps), default=0) + 1
        try:
            yield Draft(series, folder, f"{number:08d}-run{run}", series.state())
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Draft:
    series: SeriesStore
    folder: Path
    step: str
    before: State
    _files: dict[str, pa.Buffer] = field(default_factory=dict)

    @property
    def run(self) -> int:
        return run_of(self.step)

    def add_file(self, name: str, content: pa.Buffer) -> str:
        """Returns the path that the file will have in the folder of runs."""
        self._files[name] = content
        return f"{self.step}/{name}"

    def add_table(self, name: str, table: pa.Table, stored: Pieces, shared: int) -> Pieces:
        return self.add_rows(name, first_rows(stored, shared), table.slice(shared))

    def add_rows(self, name: str, stored: Pieces, rows: pa.Table) -> Pieces:
        """Stores a table that consists of the pieces `stored`, and then `rows`.

        Short pieces at the end are written again with the new rows, so each is about twice as long
        as the next: a table that grew by a row a day for years is read from a few files.
        """
        if stored and not len(rows):
            return stored
        kept, count = len(stored), len(rows)
        while kept and stored[kept - 1].rows < min(2 * count, _LONG_PIECE):
            kept -= 1
            count += stored[kept].rows
        if short := stored[kept:]:
            joined = pa.concat_tables([self.series.table(short), rows], promote_options="default")
            rows = joined.select(rows.column_names)
        return (*stored[:kept], Piece(self.add_file(f"{name}.parquet", _encode_rows(rows)), count))

    def commit(self, action: Action, state: State) -> None:
        series, created = self.series, datetime.now(UTC).isoformat(timespec="seconds")
        checksums = {name: hashlib.sha256(one).hexdigest() for name, one in self._files.items()}
        manifest = Manifest(self.run, created, VERSION, action, checksums, state)
        _write(self.folder, self._files | {MANIFEST: manifest.to_json()})
        _sync_folder(self.folder)
        marker, content = series.store.root / MARKER, json.dumps({"format": FORMAT}).encode()
        is_marked = marker.exists() and marker.read_bytes() == content
        if not is_marked:
            replace_file(marker, content)
        if not is_marked or self.step.startswith(f"{1:08d}"):  # a later step finds them synced
            series.runs.mkdir(exist_ok=True)
            for folder in series.runs.parents[:3]:
                _sync_folder(folder)
        self.folder.rename(series.runs / self.step)
        _sync_folder(series.runs)


def first_rows(pieces: Pieces, rows: int) -> Pieces:
    """The start of a stored table."""
    kept = []
    for piece in pieces:
        if rows > 0 and piece.rows:
            kept.append(Piece(piece.file, min(piece.rows, rows)))
        rows -= piece.rows
    return tuple(kept)


def shared_rows(old: pa.Table, new: pa.Table) -> int:
    """How many leading rows two tables have in common."""
    rows = min(len(old), len(new))

    def differ(last: int) -> bool:
        return not old.slice(0, last + 1).equals(new.slice(0, last + 1))

    return bisect_left(range(rows), True, key=differ) if rows and differ(rows - 1) else rows


def _encode_rows(table: pa.Table) -> pa.Buffer:
    """A few rows are smaller plain: compression and dictionaries add bytes to each column."""
    if len(table) < _FEW_ROWS:
        return to_parquet(table, compression="none", use_dictionary=False)
    text = [field.name for field in table.schema if pa.types.is_string(field.type)]
    return to_parquet(table, compression="zstd", use_dictionary=text)


def to_parquet(table: pa.Table, **options: Any) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    # Parquet's own types say all that Arrow's schema would, which is a third of a one-row file.
    lean = {"write_statistics": False, "store_schema": False}
    pq.write_table(table, sink, write_page_checksum=True, **lean, **options)
    return sink.getvalue()


def replace_file(path: Path, content: bytes) -> None:
    """Writes a file that is not part of a run; readers see the old one or the new one, whole."""
    aside = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        _write(aside.parent, {aside.name: content})
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def _write(folder: Path, contents: Mapping[str, bytes | pa.Buffer]) -> None:
    """Syncing is quicker once all the files are written."""
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in contents]
        for file, content in zip(files, contents.values(), strict=True):
            file.write(content)
            file.flush()
        for file in files:
            os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
