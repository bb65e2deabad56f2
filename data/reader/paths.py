"""Opens the files and folders that are given, and finds the tables of bars in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kohmap.errors import InputError

from .files import is_data_file, name_after, open_tables
from .layout import Layout, find_layout
from .packed import within_memory
from .reading import ReadOptions, list_some
from .roles import refuse_columns
from .rows import DatedTable
from .tables import RawTable, find_dated
from .tickers import title_ticker


@dataclass
class Opened:
    """What some paths hold."""

    name: str
    tables: list[DatedTable] = field(default_factory=list)
    failures: dict[Path, InputError] = field(default_factory=dict)
    """Files that hold no bars. They matter only if they belong to the series."""
    skipped: list[str] = field(default_factory=list)
    """Why tables with dates, beside those that were read, gave no bars."""


@dataclass
class Opener:
    """Opens a file, and dates its rows, only once for all the symbols that it is asked for."""

    _tables: dict[Path, list[RawTable]] = field(default_factory=dict)
    _dated: dict[tuple[RawTable, Layout, str | None], DatedTable] = field(default_factory=dict)

    def open(self, file: Path, given: Path, options: ReadOptions) -> Opened:
        """`given` is the file itself, or its folder."""
        if file not in self._tables:
            tables = open_tables(file)
            self._tables[file] = tables if file == given else name_after(given.name, tables)
        return self.find_bars(self._tables[file], str(file), options)

    def find_bars(self, tables: list[RawTable], source: str, options: ReadOptions) -> Opened:
        """Those tables of one file that hold bars: a workbook or a reply has others too."""
        dated, errors = [], []
        for table in sorted(tables, key=lambda table: -len(table.sample)):
            try:
                key = table, find_layout(table, options), options.date_format
                dated.append(self._dated.setdefault(key, DatedTable(*key)))
            except InputError as error:
                errors.append((table, error))
        if not dated:
            empty = InputError(f"{source}: there is no table in it. Export it again.")
            raise errors[0][1] if errors else empty
        named = [each for each in dated if not each.layout.guessed] or dated
        errors += [(each.table, refuse_columns(each.table)) for each in dated if each not in named]
        list_instruments(named)  # which may fail, and only this file should
        skipped = [str(error) for table, error in errors if len(find_dated(table.sample)) > 2]
        return Opened(source, named, skipped=skipped)


Start = Callable[[Callable[[], Opened]], Callable[[], Opened]]
"""Begins some work in another process, and gives a function that waits for its result."""


def open_paths(
    paths: Sequence[Path],
    options: ReadOptions,
    start: Start | None = None,
    each_alone: bool = False,
    opener: Opener | None = None,
) -> Opened:
    """With `each_alone`, a file that is named, like one in a folder, can fail by itself."""
    found, waits = Opened(list_some([str(path) for path in paths], 3)), []
    for path in dict.fromkeys(map(Path, paths)):
        for file in options.files or list_files(path):
            work = partial((opener or Opener()).open, file, path, options)
            # A name such as /dev/stdin means something else in another process.
            waits.append((file, path, start(work) if start and is_data_file(file.name) else work))
    for file, path, wait in waits:
        try:
            with within_memory(found.name):
                opened = wait()
        except InputError as error:
            if file == path and (not each_alone or is_document(file)):
                raise
            found.failures[file] = error
        else:
            found.tables += opened.tables
            found.skipped += opened.skipped
    if not found.tables:
        raise InputError("\n".join(map(str, found.failures.values())) or "No file was given.")
    return found


def list_files(path: Path) -> list[Path]:
    """A folder's data files, or the file itself."""
    if not path.is_dir():
        return [path]
    try:
        files = sorted(f for f in path.iterdir() if is_data_file(f.name) and f.is_file())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the folder.") from error
    if not files:
        raise InputError(
            f"{path}: the folder holds no data files (CSV, text, JSON, Parquet or workbooks). "
            "Its subfolders are not searched."
        )
    return files


def list_instruments(tables: list[DatedTable]) -> list[str]:
    return sorted({name for table in tables for name in table.instruments})


def is_document(file: Path) -> bool:
    """Whether a folder's file may as well be a note or a description as bars."""
    return file.suffix.lower() in (".json", ".txt", ".xml") and not title_ticker(file.stem)
