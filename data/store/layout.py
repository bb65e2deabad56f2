"""Where things lie in the store, and how they are read.

Readers take no lock: a published step never changes.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq

from kohmap.arguments import local_path
from kohmap.errors import InputError, StoreError

from ..instruments import default_symbol, foremost, spell_name
from .manifest import EMPTY, FORMAT, Manifest, Pieces, State

MARKER = "kohmap.json"
MANIFEST = "run.json"
DEFAULT_CHAIN = "default"
_STEP = re.compile(r"\d{8}-run\d+")
_LONGEST_NAME = 200


def file_name(text: str) -> str:
    """A user's text as one harmless path component; `unquote` gives it back."""
    name = re.sub(r"^\.|\.$", "%2E", quote(text, safe=""))
    if not text.strip() or not text.isprintable() or len(name) > _LONGEST_NAME:
        raise InputError(f"{text[:40]!r} cannot be a name: use a short, printable one.")
    return name


def readable_name(text: str) -> str:
    """Likewise, but with the letters of any alphabet, for a file that is written for a person."""
    return re.sub(r"(%[89A-F][0-9A-F])+", lambda codes: unquote(codes[0]), file_name(text))


def chain_name(config: str | os.PathLike[str] | None) -> str:
    """The chain that a settings file, a preset or a chain's own name stands for."""
    if config is None:
        return DEFAULT_CHAIN
    path = Path(config)
    return path.stem if path.suffix.lower() == ".toml" else path.name


def run_of(step: str) -> int:
    """The run that a step, or a path that starts with one, belongs to."""
    return int(step.partition("/")[0].partition("-run")[2])


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "Store":
        """The store in `folder`, else $KOHMAP_STORE, else ./kohmap-store. It need not exist yet."""
        default = os.environ.get("KOHMAP_STORE") or "kohmap-store"
        root = local_path(default if folder is None else folder, "The store")
        if any(path.is_file() for path in (root, *root.parents)):
            raise InputError(f"The store must be a folder, but {root} is, or lies in, a file.")
        marker = root / MARKER
        if marker.exists():
            try:
                version = int(json.loads(marker.read_bytes())["format"])
            except (ValueError, KeyError, TypeError) as error:
                raise StoreError(
                    f"{marker} is damaged. Delete it; the next run writes it again."
                ) from error
            if version > FORMAT:
                raise StoreError(
                    f"The store {root} has format {version}, from a newer kohmap; this one reads "
                    f"format {FORMAT}. Upgrade kohmap, or choose another --store."
                )
        return cls(root)

    def note_path(self, chain: str, group: str = "") -> Path:
        """Of the latest note of all the symbols, or of a group."""
        name = "note" if chain == DEFAULT_CHAIN else f"note-{file_name(chain)}"
        return self.root / (f"{name}-group-{file_name(group)}.html" if group else f"{name}.html")

    def group_notes(self, chain: str) -> list[Path]:
        """Those that are there."""
        return sorted(self.root.glob(f"{self.note_path(chain).stem}-group-*.html"))

    def pages(self) -> list[Path]:
        """The notes and reports that are there, of every chain."""
        found = [*self.root.glob("note*.html"), *self.root.glob("symbols/*/*.html")]
        return sorted(filter(Path.is_file, found))

    @property
    def library_path(self) -> Path:
        """Of the chart library, which the reports share."""
        return self.root / "plotly.min.js"

    def owns(self, path: Path) -> bool:
        """Whether a page or a table there would lie among the store's own."""
        path, root = path.resolve(), self.root.resolve()
        is_note = path.parent == root and path.match("note*.html")
        return is_note or any(path.is_relative_to(root / part) for part in ("symbols", "groups"))

    def series(self, symbol: str) -> "SeriesStore":
        symbol = spell_name(symbol)
        return SeriesStore(self, symbol, self.root / "symbols" / file_name(symbol))

    def each_series(self) -> Iterator["SeriesStore"]:
        """Of every symbol that has a published run, for a reader that may need only a few."""
        folder = self.root / "symbols"
        names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
        found = (self.series(unquote(name)) for name in names if (folder / name / "runs").is_dir())
        return (series for series in found if series.steps())

    def all_series(self) -> list["SeriesStore"]:
        return [*self.each_series()]

    def symbols(self) -> list[str]:
        """Those that have bars, and so not the removed ones."""
        return [series.symbol for series in self.all_series() if series.has_bars()]

    def default_symbol(self) -> str:
        """The demo's market yields to real ones."""
        return default_symbol(foremost(self.symbols()))


@dataclass(frozen=True)
class SeriesStore:
    """One symbol's part of the store: a sequence of steps, each published by one rename."""

    store: Store
    symbol: str
    folder: Path

    @cached_property
    def runs(self) -> Path:
        return self.folder / "runs"

    def note_path(self, chain: str) -> Path:
        return self.folder / f"note-{file_name(chain)}.html"

    def report_path(self, chain: str) -> Path:
        return self.folder / f"report-{file_name(chain)}.html"

    def steps(self) -> list[str]:
        if not self.runs.is_dir():
            return []
        # After some years there are thousands, and a `Path` for each would take most of the time.
        return sorted(filter(_STEP.fullmatch, os.listdir(self.runs)))  # noqa: PTH208

    def manifest(self, step: str) -> Manifest:
        with self._reading(f"{step}/{MANIFEST}") as path:
            return Manifest.from_json(path.read_bytes())

    def state(self, run: int | None = None) -> State:
        """What is current, or what was when `run` ended."""
        steps = self.steps()
        if run is not None:
            steps = [step for step in steps if run_of(step) == run]
            if not steps:
                raise InputError(f"{self.symbol} has no run {run}. `kohmap runs` lists them.")
        return self.manifest(steps[-1]).state if steps else EMPTY

    def has_bars(self) -> bool:
        try:
            return bool(self.state().bars)
        except StoreError:  # whoever reads them will report it
            return True

    def is_basket(self) -> bool:
        try:
            return self.state().reference.basket is not None
        except StoreError:  # whoever reads it will report it
            return False

    def table(self, pieces: Pieces, columns: list[str] | None = None) -> pa.Table:
        parts = []
        for piece in pieces:
            with self.parquet(piece.file) as file:
                parts.append(file.read(columns, use_threads=False).slice(0, piece.rows))
        return pa.concat_tables(parts, promote_options="default")

    def column_reader(self, file: str) -> Callable[[Sequence[str]], pa.Table]:
        """It reads the file when it is first called, and keeps none open."""

        @cache
        def opened() -> pq.ParquetFile:
            content = pa.BufferReader((self.runs / file).read_bytes())
            return pq.ParquetFile(content, pre_buffer=False, page_checksum_verification=True)

        def read(names: Sequence[str]) -> pa.Table:
            with self._reading(file):
                return opened().read(names, use_threads=False)

        return read

    @contextmanager
    def parquet(self, file: str) -> Iterator[pq.ParquetFile]:
        with (
            self._reading(file) as path,
            pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as parquet,
        ):
            yield parquet

    @contextmanager
    def _reading(self, file: str) -> Iterator[Path]:
        path = self.runs / file
        try:
            yield path
        except PermissionError as error:
            raise StoreError(f"{path} may not be read: check its permissions.") from error
        except FileNotFoundError as error:
            raise StoreError(
                f"{path} is gone. If `kohmap prune` deleted it, that run can no longer be read; "
                "if not, `kohmap verify` says how to rebuild it."
            ) from error
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise StoreError(
                f"{path} is damaged ({error}). `kohmap verify` says how to rebuild it."
            ) from error
