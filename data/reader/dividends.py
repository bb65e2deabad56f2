"""Reads a list of dividends: dates and amounts, with tickers or for one symbol."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from kohmap.errors import InputError

from ..clock import moscow_now
from ..dividends import ROUBLES, Dividend
from .cells import MISSING, to_column
from .dates import looks_like_date
from .files import is_data_file, open_tables
from .lists import read_text
from .names import find_columns, is_dividend, is_record_date, spell
from .numbers import find_decimal_mark, looks_like_number, parse_numbers
from .reading import Remarks, list_some
from .stamps import parse_stamps
from .tables import RawTable
from .tickers import canonical, is_code, title_ticker

_SHAPE = (
    "A list of dividends needs the columns record_date (or ex_date) and amount, and may add ticker "
    "and currency."
)
_EARLIEST, _FURTHEST = date(1990, 1, 1), timedelta(days=2 * 365)
"""Nobody fixes a record date so far ahead. Feeds write the year 2111 for an unknown one."""
_UNDECIDED = re.compile("прогноз|отмен|forecast|estimate|cancel", re.IGNORECASE)
_CURRENCIES = {
    ROUBLES: r"₽|руб\w*\.?|\brub\w*|\brur\b|\bsur\b|(?<![^\W\d])р\b\.?",
    "USD": r"\$|usd|долл\w*\.?",
    "EUR": r"€|eur\w*|евро",
    "CNY": r"¥|cny|юан\w*",
}
_ANY_CURRENCY = re.compile("|".join(_CURRENCIES.values()), re.IGNORECASE)
_NO_AMOUNT = re.compile("%|yield|доходн|date|дата|type|тип|period|период")


@dataclass
class SymbolDividends:
    """One symbol's part of a list."""

    rows: set[Dividend] = field(default_factory=set)
    remarks: Remarks = field(default_factory=Remarks)
    first: date = date.max
    """Of all its rows, so that a zero amount can cancel a stored dividend."""

    @property
    def dividends(self) -> list[Dividend]:
        """In order, with the payouts of one date and currency added up."""
        sums: dict[tuple[date, str, bool], float] = defaultdict(float)
        for one in sorted(self.rows):
            sums[one.day, one.currency, one.is_ex_day] += one.amount
        return [Dividend(day, amount, unit, is_ex) for (day, unit, is_ex), amount in sums.items()]


def read_dividends(path: Path, date_format: str | None = None) -> dict[str, SymbolDividends]:
    """By ticker, which is "" where neither a column nor the file's name gives one."""
    paths = sorted(p for p in path.iterdir() if is_data_file(p.name)) if path.is_dir() else [path]
    tables = [table for file in paths for table in open_tables(file)]
    found: dict[str, SymbolDividends] = defaultdict(SymbolDividends)
    # A workbook may have a sheet of notes, with no dates.
    for table in [one for one in tables if _date_columns(one)] or tables[:1]:
        _read_table(table, date_format, found)
    if not found:
        raise InputError(f"{path}: there are no rows. {_SHAPE}")
    (name, own), *others = found.items()
    # One company's list may have a column of its name or its ISIN, which matches no symbol.
    return dict(found) if others or is_code(name) else {"": own}


def _read_table(
    table: RawTable, date_format: str | None, found: dict[str, SymbolDividends]
) -> None:
    roles, is_ex_day = _find_roles(table)
    text = read_text(table)
    lines, rows = [*text], [*text.values()]
    dates, amounts, tickers, currencies = (
        [row[roles[role]] if role in roles else "" for row in rows]
        for role in ("date", "amount", "ticker", "currency")
    )

    def place(row: int) -> str:
        return table.place(lines[row])

    # Not as text: a stamp's zone tells its day.
    column = table.load([roles["date"]], ()).columns[roles["date"]]
    try:
        stamps = parse_stamps(column, None, place, trading_days=False)
    except InputError:  # the format is given for the prices, so the list follows it only in doubt
        if date_format is None:
            raise
        stamps = parse_stamps(column, None, place, date_format, trading_days=False)
    days = stamps.astype("datetime64[D]").tolist()
    bare = [_ANY_CURRENCY.sub("", cell).strip() for cell in amounts]
    mark = find_decimal_mark(bare) or ("," if table.decimal_comma else None)
    numbers = parse_numbers(to_column(bare), mark)
    if (doubt := numbers.ambiguous) is not None:
        raise InputError(
            f"{place(doubt)}: the comma in {amounts[doubt]!r} may mark a fraction or thousands, "
            "and the other amounts do not tell. Write it with a decimal point."
        )

    named = title_ticker(re.sub(r"(?i)div(s|idends?)?(?![a-z])", "", table.title)) or ""
    latest, header = moscow_now().date() + _FURTHEST, table.names[roles["amount"]]
    for row, (day, amount) in enumerate(zip(days, numbers.values.tolist(), strict=True)):
        is_named = tickers[row] or "ticker" not in roles
        if day is None and not (is_named and dates[row] and any(map(str.isdigit, bare[row]))):
            continue  # a blank line, a footnote, a total or the header again
        if not is_named:
            raise InputError(f"{place(row)}: this dividend has no ticker. Add it.")
        own = found[canonical(tickers[row]) or named]
        is_dated = day is not None and _EARLIEST <= day <= latest
        own.first = min(own.first, day) if is_dated else own.first
        if _UNDECIDED.search(" ".join(rows[row])):
            own.remarks.drop("a forecast or a cancelled dividend", 1, place(row))
        elif not is_dated:
            own.remarks.drop("a dividend with no real date", 1, place(row))
        elif np.isnan(amount):
            reason = "an unreadable" if numbers.unreadable[row] else "no"
            own.remarks.drop(f"a dividend with {reason} amount", 1, place(row))
        else:
            currency = _find_currency(currencies[row], f"{amounts[row]} {header}")
            if (one := Dividend(day, amount, currency, is_ex_day)) in own.rows:
                own.remarks.drop("a dividend that is listed twice", 1, place(row))
            else:
                own.rows.add(one)


def _find_currency(stated: str, beside_amount: str) -> str:
    stated = "" if stated.lower() in MISSING else stated
    return _name_currency(stated or beside_amount) or stated.upper() or ROUBLES


@cache
def _name_currency(text: str) -> str | None:
    named = (code for code, signs in _CURRENCIES.items() if re.search(signs, text, re.IGNORECASE))
    return next(named, None)


def _date_columns(table: RawTable) -> list[int]:
    return [i for i in range(len(table.names)) if table.holds(i, looks_like_date)]


def _find_roles(table: RawTable) -> tuple[dict[str, int], bool]:
    """The columns, and whether the dates are ex-dates."""
    names, dated = table.names, _date_columns(table)
    if not table.sample:
        raise InputError(f"{table.source}: there are no rows. {_SHAPE}")
    if any(names):
        ex_dates = [i for i in find_columns(names, "ex date") if table.values(i)]
        records = [i for i in dated if is_record_date(names[i])]
        # Where a list has both, the record date is the one that is always filled in.
        dates = records or ex_dates or [i for i in find_columns(names, "date") if i in dated]
        is_yahoo = {"Date", "Dividends"} <= set(names)
        is_ex_day = not records and (bool(ex_dates) or is_yahoo)
        paid = [i for i, name in enumerate(names) if is_dividend(name) and i not in dates]
        paid = [i for i in paid if not _NO_AMOUNT.search(spell(names[i]))]
        # Beside a plain date and a close, a column called value is a turnover.
        is_prices = not (records or ex_dates or paid) and find_columns(names, "close")
        amounts = [] if is_prices else [*find_columns(names, "amount"), *paid]
        amounts = [i for i in amounts if "%" not in names[i]]
        words = {role: find_columns(names, role) for role in ("ticker", "currency")}
    else:
        dates, is_ex_day = [i for i in dated if not table.holds(i, _is_amount)] or dated, False
        rest = [i for i in range(len(names)) if i not in dates and table.values(i)]
        amounts = [i for i in rest if table.holds(i, _is_amount)]
        currency = [i for i in rest if table.holds(i, _ANY_CURRENCY.fullmatch)]
        words = {"ticker": [i for i in rest if i not in amounts + currency], "currency": currency}
        if len(dates) > 1 or len(amounts) > 1:
            raise InputError(f"{table.source}: add a header that tells the columns apart. {_SHAPE}")
    if not (dates and amounts):
        seen = list_some([repr(cell[:30]) for cell in (names if any(names) else table.sample[0])])
        lacking = "amounts" if dates else "record dates or ex-dates"
        raise InputError(f"{table.source}: no column of {lacking} is among {seen}. {_SHAPE}")
    roles = {role: found[0] for role, found in words.items() if found and table.values(found[0])}
    return roles | {"date": dates[0], "amount": amounts[0]}, is_ex_day


def _is_amount(cell: str) -> bool:
    bare = _ANY_CURRENCY.sub("", cell).strip()
    return looks_like_number(bare) and bare.count(".") < 2
