"""Reads files and folders as series, and never takes one instrument for another."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.errors import InputError, NotInSourceError

from .daily import make_daily_bars
from .files import table_from_frame
from .packed import within_memory
from .paths import Opened, Opener, Start, is_document, list_instruments, open_paths
from .reading import Reading, ReadOptions, Remarks, list_some
from .roles import refuse_columns
from .rows import DatedTable, Rows
from .tables import RawTable
from .tickers import canonical, is_code, title_name, title_names, title_ticker, title_words

# Half the days of a price, even of the volatility index, move far less. A turnover moves more.
_LARGEST_USUAL_MOVE = 0.12
_SEVERAL = "the files of several instruments"


@dataclass(frozen=True)
class Instrument:
    """One instrument's tables, of which only the beginning need have been read."""

    opened: Opened
    options: ReadOptions

    @property
    def has_ticker(self) -> bool:
        """Whether its name is more than a guess from a file's."""
        return bool(list_instruments(self.opened.tables))

    def read(self) -> Reading:
        with within_memory(self.opened.name):
            return _read_one(self.opened, self.options)


def read_bars(paths: Sequence[Path], options: ReadOptions, opener: Opener | None = None) -> Reading:
    """One instrument's daily bars from files and folders."""
    return Instrument(open_paths(paths, options, opener=opener), options).read()


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Reading:
    """The same from a DataFrame, whose dates are its index or a column."""
    return read_tables([table_from_frame(frame)], "the DataFrame", options)


def read_tables(tables: list[RawTable], name: str, options: ReadOptions) -> Reading:
    return _read_one(Opener().find_bars(tables, name, options), options)


def read_symbols(
    paths: Sequence[Path], options: ReadOptions, start: Start | None = None
) -> dict[str, Instrument]:
    """Each instrument, by its name or its file's. With a symbol, there is only that one."""
    found = open_paths(paths, options, start, each_alone=not options.symbol)
    groups = {options.symbol: found} if options.symbol else _group_by_instrument(found)
    if len(groups) > 1 and (nameless := groups.get("")):
        files = [dated.table.source for dated in nameless.tables]
        error = InputError(
            f"{list_some(files, 3)}: neither a ticker nor the file's name says which instrument "
            "this is. Name the file after it, as in SBER.csv, or give it on its own with --symbol."
        )
        groups[""] = Opened(found.name, failures=nameless.failures or {Path(files[0]): error})
    return {name or "no name": Instrument(group, options) for name, group in groups.items()}


def _group_by_instrument(found: Opened) -> dict[str, Opened]:
    """Files that name no instrument belong to the only one there is."""
    tables = [(_name_of(dated), dated) for dated in found.tables]
    names = {name for name, _ in tables} - {""}
    default = names.pop() if len(names) == 1 else ""
    groups: dict[str, Opened] = {}
    for name, dated in tables:
        groups.setdefault(name or default, Opened(found.name)).tables.append(dated)
    first = next(iter(groups.values()))
    first.skipped = found.skipped
    for file, error in found.failures.items():
        name = title_name(file.stem) or default
        is_aside = is_document(file) and name not in groups
        (first if is_aside else groups.setdefault(name, Opened(found.name))).failures[file] = error
    return dict(sorted(groups.items()))


def _name_of(dated: DatedTable) -> str:
    names = dated.instruments
    return _SEVERAL if len(names) > 1 else names[0] if names else _file_name(dated.table)


def _file_name(table: RawTable) -> str:
    # The name of a folder or a sheet, such as incoming or Summary, counts only as a ticker.
    return title_name(Path(table.source).stem) if table.title else ""


def _holds_symbol(dated: DatedTable, symbol: str) -> bool:
    if canonical(symbol) in dated.instruments:
        return True
    vague = len(dated.tickers) <= 1 and not any(map(is_code, dated.tickers))
    return vague and title_names(dated.table.title, symbol)


def _choose_tables(found: Opened, options: ReadOptions) -> list[DatedTable]:
    symbol, names = options.symbol, list_instruments(found.tables)
    matching = [table for table in found.tables if symbol and _holds_symbol(table, symbol)]
    if matching:
        others = set(found.tables) - set(matching)
        # Files that name no instrument belong to the only one there is.
        nameless = not any(t.instruments or title_words(t.table.title) for t in others)
        return found.tables if nameless and not options.must_match else matching
    if symbol and (options.must_match or len(names) > 1):
        for file, error in found.failures.items():
            if title_names(file.stem, symbol):
                raise error
        seen = f"only {list_some(names)}" if names else "and no ticker at all"
        raise NotInSourceError(
            f"{found.name}: there is no {symbol} here, {seen}. Check the symbol; a file without "
            f"a ticker column must be named after its instrument, like {symbol}.csv."
        )
    if len(names) > 1:
        raise InputError(
            f"{found.name}: there are several instruments here: {list_some(names)}. "
            "Pick one with --symbol."
        )
    return found.tables


def _read_one(found: Opened, options: ReadOptions) -> Reading:
    if not found.tables:
        raise next(iter(found.failures.values()))
    tables, remarks = _choose_tables(found, options), Remarks()
    _report_failures(found, tables, options.symbol, remarks)
    for reason in found.skipped[:3]:
        remarks.note(f"skipped {reason.split('. ')[0][:200]}")
    left_out = [dated.table.source for dated in found.tables if dated not in tables]
    if left_out and not options.must_match:
        remarks.note(f"not taken as {options.symbol}: {list_some(left_out, 3)}")

    ticker = canonical(options.symbol) if options.symbol else None
    parts = [rows for dated in tables if len(rows := dated.read_rows(ticker, remarks))]
    if not parts:
        raise InputError(
            f"{tables[0].table.source}: no row{f' of {ticker}' if ticker else ''} has a close"
            f"{' on a main board' * ('board' in tables[0].layout.roles)}. If another column "
            "holds the prices, name it with --columns, such as close=Price."
        )
    bars, unfinished = make_daily_bars(parts, remarks)
    _refuse_blend(parts)
    for dated in tables:
        _check_close(dated, bars, remarks)
    own = {name for dated in tables for name in dated.tickers}
    inside = ticker if ticker in own else _only(own)
    if ticker and inside and inside != ticker:
        remarks.note(f"the file's ticker is {inside}")
    file_ticker = _only({dated.file_ticker for dated in tables})
    symbol = options.symbol or inside or file_ticker or _only(_file_name(t.table) for t in tables)
    dropped, notes = tuple(remarks.dropped.values()), tuple(remarks.notes)
    return Reading(symbol, bars, dropped, notes, inside, file_ticker, unfinished)


def _only(names: Iterable[str | None]) -> str | None:
    found = set(filter(None, names))
    return found.pop() if len(found) == 1 else None


def _report_failures(
    found: Opened, tables: list[DatedTable], symbol: str | None, remarks: Remarks
) -> None:
    """An unreadable file is skipped only if its name sets it apart from the series."""
    own = {word.upper() for dated in tables for word in title_words(dated.table.title)}
    own |= {*list_instruments(tables), canonical(symbol or "")}
    for file, error in found.failures.items():
        words = {word.upper() for word in title_words(file.stem)}
        is_other = title_ticker(file.stem) or len(tables) < len(found.tables)
        apart = (symbol and is_other) or is_document(file)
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
    if dated.layout.guessed or re.search("[bm]id|settle|indicative", name, re.IGNORECASE):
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
