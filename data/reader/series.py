"""Reads files and folders as series, and never takes one instrument for another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.errors import InputError

from .daily import make_daily_bars
from .files import is_data_file, name_after, open_tables, table_from_frame
from .layout import find_layout, refuse_columns
from .packed import too_large
from .reading import NamedBy, Reading, ReadOptions, Remarks, list_some
from .rows import DatedTable, Rows
from .tables import RawTable, is_data_row
from .tickers import canonical, is_code, title_guess, title_names, title_ticker, title_words

# Half the days of a price, even of the volatility index, move far less. A turnover moves more.
_LARGEST_USUAL_MOVE = 0.12
# Two vendors' closes of one instrument differ by far less at the median, over this many days.
_SAME_PRICES, _SHARED_DAYS = 0.01, 20


@dataclass
class _Found:
    """What some paths hold."""

    name: str
    tables: list[DatedTable] = field(default_factory=list)
    failures: dict[Path, InputError] = field(default_factory=dict)
    """Files of a folder that hold no bars. They matter only if they belong to the series."""
    skipped: list[str] = field(default_factory=list)
    """Why tables with dates, beside those that were read, gave no bars."""

    def add(self, tables: list[RawTable], source: str, options: ReadOptions) -> None:
        """Takes those tables of one file that hold bars: a workbook or a reply has others too."""
        dated, errors = [], []
        for table in sorted(tables, key=lambda table: -len(table.sample)):
            try:
                dated.append(DatedTable(table, find_layout(table, options), options.date_format))
            except InputError as error:
                errors.append((table, error))
        if not dated:
            empty = InputError(f"{source}: there is no table in it. Export it again.")
            raise errors[0][1] if errors else empty
        named = [each for each in dated if not each.layout.guessed] or dated
        errors += [(each.table, refuse_columns(each.table)) for each in dated if each not in named]
        _list_instruments(named)  # which may fail, and only this file should
        self.tables += named
        self.skipped += [str(e) for table, e in errors if sum(map(is_data_row, table.sample)) > 2]


def read_bars(paths: Sequence[Path], options: ReadOptions) -> Reading:
    """One instrument's daily bars from files and folders."""
    with _within_memory(paths):
        return _read_one(_open_paths(paths, options), options)


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Reading:
    """The same from a DataFrame, whose dates are its index or a column."""
    return read_tables([table_from_frame(frame)], "the DataFrame", options)


def read_tables(tables: list[RawTable], name: str, options: ReadOptions) -> Reading:
    found = _Found(name)
    found.add(tables, name, options)
    return _read_one(found, options)


def read_symbols(paths: Sequence[Path], options: ReadOptions) -> tuple[Reading, ...]:
    """A reading for each instrument where no symbol is given and each file holds just one."""
    with _within_memory(paths):
        found = _open_paths(paths, options)
        names = _list_instruments(found.tables)
        separate = all(len(_instruments(table)) == 1 for table in found.tables)
        if not options.symbol and not separate and (readings := _read_by_name(found, options)):
            return readings
        if options.symbol or len(names) < 2 or not separate:
            return (_read_one(found, options),)
        return tuple(_read_one(found, replace(options, symbol=n), alone=False) for n in names)


def _read_by_name(found: _Found, options: ReadOptions) -> tuple[Reading, ...]:
    """sber.csv and gazp.csv are two instruments, unlike monday.csv and tuesday.csv, if they show
    other prices for the same days. Empty where that is not plain."""
    groups: dict[str | None, list[DatedTable]] = {}
    for dated in found.tables:
        names = _instruments(dated)
        name = _only(names) if names else title_guess([Path(dated.table.source).stem])
        groups.setdefault(name, []).append(dated)
    if len(groups) < 2 or None in groups:
        return ()
    readings = []
    for tables in groups.values():
        with suppress(InputError):  # which is raised again when all are read as one
            readings.append(_read_one(replace(found, tables=tables), options))
    if len(readings) < len(groups) or not all(reading.symbol for reading in readings):
        return ()
    closes = pd.concat([r.bars["close"] for r in readings], axis=1, sort=True).apply(np.log)
    for number in range(len(readings)):
        gaps = closes.sub(closes.iloc[:, number], axis=0).abs()
        typical = gaps.loc[:, gaps.count().to_numpy() >= _SHARED_DAYS].median()
        # One of them is the series against itself.
        if len(typical) < 2 or (typical < _SAME_PRICES).sum() > 1:
            return ()
    return tuple(readings)


@contextmanager
def _within_memory(paths: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise too_large(list_some([str(path) for path in paths], 3)) from error


def _open_paths(paths: Sequence[Path], options: ReadOptions) -> _Found:
    found = _Found(list_some([str(path) for path in paths], 3))
    for path in dict.fromkeys(map(Path, paths)):
        if not path.is_dir():
            found.add(open_tables(path), str(path), options)
            continue
        try:
            files = sorted(f for f in path.iterdir() if is_data_file(f.name) and f.is_file())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the folder.") from error
        if not files:
            raise InputError(
                f"{path}: the folder holds no data files (CSV, text, JSON, Parquet or workbooks). "
                "Its subfolders are not searched."
            )
        siblings = set(map(canonical, options.siblings)) - {canonical(options.symbol or "")}
        for file in [f for f in files if title_ticker(f.stem) not in siblings] or files:
            try:
                found.add(name_after(path.name, open_tables(file)), str(file), options)
            except InputError as error:
                found.failures[file] = error
    if not found.tables:
        raise next(iter(found.failures.values()), InputError("No file was given."))
    return found


def _file_ticker(table: RawTable) -> str | None:
    return title_ticker(table.title.rpartition("/")[2]) or title_ticker(table.title)


def _instruments(dated: DatedTable) -> list[str]:
    """A table's tickers or, for lack of them, the one in its name."""
    named = _file_ticker(dated.table)
    return dated.tickers or ([named] if named else [])


def _list_instruments(tables: list[DatedTable]) -> list[str]:
    return sorted({name for table in tables for name in _instruments(table)})


def _holds_symbol(dated: DatedTable, symbol: str) -> bool:
    if canonical(symbol) in _instruments(dated):
        return True
    vague = len(dated.tickers) <= 1 and not any(map(is_code, dated.tickers))
    return vague and title_names(dated.table.title, symbol)


def _choose_tables(found: _Found, options: ReadOptions) -> list[DatedTable]:
    symbol, names = options.symbol, _list_instruments(found.tables)
    matching = [table for table in found.tables if symbol and _holds_symbol(table, symbol)]
    others = [table for table in found.tables if table not in matching]
    if matching:
        # Files that name no instrument belong to the only one there is.
        nameless = not any(_instruments(t) or title_words(t.table.title) for t in others)
        return found.tables if nameless and not options.must_match else matching
    if symbol and (options.must_match or len(names) > 1):
        for file, error in found.failures.items():
            if title_names(file.stem, symbol):
                raise error
        seen = f"only {list_some(names)}" if names else "and no ticker at all"
        raise InputError(
            f"{found.name}: there is no {symbol} here, {seen}. Check the symbol; a file without "
            f"a ticker column must be named after its instrument, like {symbol}.csv."
        )
    if len(names) > 1:
        raise InputError(
            f"{found.name}: there are several instruments here: {list_some(names)}. "
            "Pick one with --symbol."
        )
    return found.tables


def _read_one(found: _Found, options: ReadOptions, alone: bool = True) -> Reading:
    tables, remarks = _choose_tables(found, options), Remarks()
    _report_failures(found, tables, options.symbol if alone else None, remarks)
    for reason in found.skipped[:3]:
        remarks.note(f"skipped {reason.split('. ')[0][:200]}")
    left_out = [dated.table.source for dated in found.tables if dated not in tables]
    if left_out and alone and not options.must_match:
        remarks.note(f"not taken as {options.symbol}: {list_some(left_out, 3)}")

    ticker = canonical(options.symbol) if options.symbol else None
    parts = [rows for dated in tables if len(rows := dated.read_rows(ticker, remarks))]
    if not parts:
        raise InputError(
            f"{tables[0].table.source}: no row{f' of {ticker}' if ticker else ''} has a close. "
            "If another column holds the prices, name it with --columns, such as close=Price."
        )
    bars, unfinished = make_daily_bars(parts, remarks)
    _refuse_blend(parts)
    for dated in tables:
        _check_close(dated, bars, remarks)
    own = {name for dated in tables for name in dated.tickers}
    inside = ticker if ticker in own else _only(own)
    if ticker and inside and inside != ticker:
        remarks.note(f"the file's ticker is {inside}")
    file_ticker = _only({_file_ticker(dated.table) for dated in tables})
    # The name of a folder or a sheet, such as incoming or Summary, counts only as a ticker.
    guess = title_guess(Path(d.table.source).stem for d in tables if d.table.title)
    names: dict[NamedBy, str | None] = {
        "option": options.symbol if alone else None,
        "ticker": inside,
        "file ticker": file_ticker,
        "file name": guess,
    }
    named_by, symbol = next(((by, name) for by, name in names.items() if name), (None, None))
    dropped, notes = tuple(remarks.dropped.values()), tuple(remarks.notes)
    return Reading(symbol, bars, dropped, notes, named_by, inside, file_ticker, unfinished)


def _only(names: Iterable[str | None]) -> str | None:
    found = set(filter(None, names))
    return found.pop() if len(found) == 1 else None


def _report_failures(
    found: _Found, tables: list[DatedTable], symbol: str | None, remarks: Remarks
) -> None:
    """An unreadable file is skipped only if its name sets it apart from the series."""
    own = {word.upper() for dated in tables for word in title_words(dated.table.title)}
    own |= {*_list_instruments(tables), canonical(symbol or "")}
    for file, error in found.failures.items():
        words = {word.upper() for word in title_words(file.stem)}
        is_document = file.suffix.lower() in (".json", ".txt", ".xml")
        is_other = title_ticker(file.stem) or len(tables) < len(found.tables)
        apart = (symbol and is_other) or (is_document and not title_ticker(file.stem))
        if not words or words & own or not apart:
            raise error
        remarks.note(f"skipped {str(error).split('. ')[0][:200]}")


def _refuse_blend(parts: list[Rows]) -> None:
    """Files with different names and no tickers are one series only if their prices join up."""
    for one, other in pairwise(sorted(parts, key=lambda part: part.stamps.min())):
        names = [{w.upper() for w in title_words(p.tables[0].title)} for p in (one, other)]
        end, start = int(one.stamps.argmax()), int(other.stamps.argmin())
        before, after = one.values["close"][end], other.values["close"][start]
        years = (other.stamps[start] - one.stamps[end]) / np.timedelta64(365, "D")
        apart = all(names) and not names[0] & names[1] and years > 0
        if apart and abs(np.log(after / before)) > 0.45 + 0.5 * np.sqrt(years):
            raise InputError(
                f"{one.place(end)} ends at {before:.10g} and {other.place(start)} begins at "
                f"{after:.10g}, so these seem to be different instruments. Ingest them one by one."
            )


def _check_close(dated: DatedTable, bars: pd.DataFrame, remarks: Remarks) -> None:
    """Says which column was taken where its name leaves doubt, and tests a guess."""
    table, roles = dated.table, dated.layout.roles
    close = roles["close"]
    name = f" ({table.names[close]})" if table.names[close] else ""
    if dated.layout.guessed or re.search("[bm]id|settle", name, re.IGNORECASE):
        remarks.note(f"column {close + 1}{name} taken as the close")
    if not dated.layout.guessed:
        return
    if len(bars) >= 10 and np.log(bars["close"]).diff().abs().median() > _LARGEST_USUAL_MOVE:
        raise refuse_columns(table)
    # A day opens near the close before it. If the reverse holds, the two columns are swapped.
    forward = np.log(bars["open"] / bars["close"].shift()).abs().dropna()
    backward = np.log(bars["close"] / bars["open"].shift()).abs().dropna()
    if "open" in roles and len(forward) >= 10 and forward.median() > 2 * backward.median():
        raise InputError(
            f"{table.source}: there is no header, and column {roles['open'] + 1} behaves more "
            f"like the close than column {close + 1} does. Name the columns with --columns, such "
            f"as close={roles['open'] + 1},open={close + 1}."
        )
