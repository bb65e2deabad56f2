"""Gives a table's columns their roles: as the user says, by name, or by what they hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from kohmap.errors import InputError

from ..bars import COLUMNS
from .cells import MISSING
from .dates import looks_like_date
from .names import (
    TICKER_KEYS,
    bare_name,
    find_columns,
    is_dividend,
    is_known,
    is_record_date,
    spell,
    split_qualified,
)
from .numbers import find_decimal_mark, looks_like_number, parse_numbers
from .reading import ReadOptions, list_some
from .stamps import looks_like_clock
from .tables import RawTable
from .tickers import canonical, is_ticker

PRICES = COLUMNS[:4]
_ROLES = ("date", "time", *COLUMNS, "ticker", "board", "nominal")
_DATE_PARTS = ("year", "month", "day", "minute")
# The second is the order of the exchange's candles and of T-Invest's archives.
_ORDERS = (COLUMNS, ("open", "close", "high", "low", "volume"))
_ADVICE = "Name the columns with --columns, such as date=Day,close=Price or date=1,close=5."
_MONTH_ONLY = re.compile(r"\d{4}\D{1,2}\d\d?\D?|\d\d?[./-]\d{4}|[^\W\d]{3,9}\W{1,2}\d\d(\d\d)?")

Roles = dict[str, int]


@dataclass(frozen=True)
class Layout:
    roles: Roles
    spare_volumes: tuple[int, ...] = ()
    """Stand-ins for an empty volume column: an index has only a turnover."""
    ticker: str | None = None
    """The instrument that the header names."""
    guessed: bool = False
    """Whether the close was found by position, or as the only candidate, rather than by name."""


def find_layout(table: RawTable, options: ReadOptions) -> Layout:
    if not table.sample:
        raise InputError(f"{table.source}: there are no rows of data. Export the file again.")
    told = _parse_columns(options.columns, table) if options.columns else {}
    names = ["" if i in told.values() else name for i, name in enumerate(table.names)]
    roles = _find_date_columns(table, names, told.get("date")) | told
    unused = {*roles.values(), *_find_stray_letters(table)}
    names = ["" if i in unused else name for i, name in enumerate(names)]
    named = {role: find_columns(names, role) for role in (*_ROLES[2:], "session", "period")}
    named["ticker"] = [i for i in named["ticker"] if _holds_tickers(table, i, roles["date"])]
    roles = {role: found[0] for role, found in named.items() if found} | roles
    spare = () if "volume" in told else tuple(named["volume"][1:])
    stated = None if "ticker" in roles else _find_stated_ticker(table)
    if "close" in told:
        return Layout(roles | _own_date(table, roles, told["close"]) | told, spare, stated)

    _refuse_dividends(table, roles)
    asked = canonical(options.symbol or "")
    if wide := _pick_instrument(table, names, asked, "ticker" in roles):
        ticker, own = wide
        shared = {role: i for role, i in roles.items() if role not in COLUMNS}
        shared |= _own_date(table, roles, own["close"])
        # In candle_close, unlike SBER_close, the other word is no ticker.
        is_named = "ticker" not in roles and f"{ticker.lower()}_" not in table.names[own["close"]]
        return Layout(shared | own | told, ticker=ticker if is_named or ticker == asked else None)
    if "close" in roles:
        if len(twins := _find_twin_closes(table, names)) > 1:
            raise InputError(
                f"{table.source}: columns {twins[0] + 1} and {twins[1] + 1} are both called "
                f"{names[twins[0]]!r}. Pick the close with --columns, such as close={twins[0] + 1}."
            )
        return Layout(roles, spare, stated)
    if not any(table.names) and not told.keys() & set(COLUMNS):
        return Layout(_guess_by_position(table, roles) | told, ticker=stated, guessed=True)

    # Under a header, position tells nothing: the close is the only candidate, or there is none.
    numeric = _numeric_columns(table, roles)
    values = [i for i in numeric if bare_name(table.names[i]) == "value"]
    free = values or [i for i in numeric if i not in named["volume"]]
    # A lone c is supported by a v beside it, but not by columns that are named in full.
    is_stray = unused & set(free) and any(len(table.names[i]) > 1 for i in numeric)
    if len(free) != 1 or is_stray or roles.keys() & {*PRICES, "board"}:
        raise refuse_columns(table)
    roles = {role: i for role, i in roles.items() if i != free[0]} | {"close": free[0]}
    name = table.names[free[0]]
    return Layout(roles, ticker=canonical(name) if is_ticker(name) else stated, guessed=True)


def _refuse_dividends(table: RawTable, roles: Roles) -> None:
    """Prices may have a column of dividends beside them, but no record dates."""
    for name in table.names:
        is_record = is_record_date(name) and not (spell(name) == "closedate" and "close" in roles)
        if is_record or (is_dividend(name) and "close" not in roles):
            raise InputError(
                f"{table.source}: this is a list of dividends, not of prices (it has a column "
                f"{name!r}). Give it as --dividends, beside the history of prices; if that is in "
                "this file, name it with --columns, such as close=Price."
            )


def _find_stray_letters(table: RawTable) -> list[int]:
    """The columns called O, H, L or C whose values lie near no other price: a C may be a count."""
    prices = [i for role in PRICES for i in find_columns(table.names, role)]
    letters = [i for i in prices if re.fullmatch("[ohlc]", bare_name(table.names[i]))]
    numbers = dict(zip(prices, _sample_numbers(table, prices), strict=True)) if letters else {}

    def agree(one: int, other: int) -> bool:
        return bool((np.abs(np.log(numbers[one] / numbers[other])) < 0.1).mean() > 0.3)

    return [i for i in letters if not any(agree(i, other) for other in prices if other != i)]


def _find_date_columns(table: RawTable, names: list[str], date: int | None) -> Roles:
    """The date column and the parts of a stamp that stand apart from it."""
    times = [i for i in find_columns(names, "time") if _holds(table, i, _may_be_time)]
    named = [i for i in find_columns(names, "date") if _holds(table, i, looks_like_date)]
    if date is None and named:
        date = named[0]
        # Beside a full stamp, a column of bare dates would lose the order within a day.
        if not set(times) - {date} and not _holds(table, date, _has_clock):
            finer = [i for i in named if _count(table, i) > _count(table, date)]
            date = next(iter(finer), date)
    parts = {role: i for role in _DATE_PARTS for i in find_columns(names, role)[:1]}
    roles = {}
    if date is None and {"year", "month"} <= parts.keys():
        others = set(range(len(names))) - set(find_columns(names, "volume"))
        if not any(_holds(table, i, _is_spelled_date) for i in others):
            if "day" not in parts:
                raise InputError(
                    f"{table.source}: there is a year and a month but no day, so these are "
                    "monthly bars. Export daily or intraday bars."
                )
            date, roles = parts["day"], {"year": parts["year"], "month": parts["month"]}
    roles["date"] = _find_unnamed_date(table, names) if date is None else date
    for time in [i for i in times if i != roles["date"]][:1]:
        is_hour = bare_name(names[time]) in ("hour", "час")
        if not (is_hour and _holds(table, roles["date"], _has_clock)):
            roles["time"] = time
        if is_hour and "minute" in parts:
            roles["minute"] = parts["minute"]
    return roles


def _own_date(table: RawTable, roles: Roles, close: int) -> Roles:
    """Series side by side may each follow a column of dates of their own."""
    date, names = roles["date"], table.names
    for i in range(close - 1, date + 1, -1):
        is_twin = bare_name(names[i]) in ("", bare_name(names[date]))
        if is_twin and _holds(table, i, _is_spelled_date):
            return {"date": i}
    return {}


def _find_unnamed_date(table: RawTable, names: list[str]) -> int:
    numbers = {i for role in COLUMNS for i in find_columns(names, role)}
    dated = [i for i in range(len(names)) if _holds(table, i, looks_like_date)]
    # Five or six digits may as well be a price or a row's number.
    plain = [i for i in dated if not _holds(table, i, lambda cell: len(cell) < 8)]
    spelled = [i for i in dated if not _holds(table, i, looks_like_number)]
    # yfinance heads its dates "Price", so a name rules out only a column of bare digits.
    digits = [i for i in dated if i not in numbers and (i in plain or i <= 2)]
    if found := spelled or digits or find_columns(names, "date"):
        return found[0]
    if _holds(table, 0, _MONTH_ONLY.fullmatch):
        raise refuse_dates(table, 0)
    raise InputError(
        f"{table.source}: no column of dates was found; the first row of data is "
        f"{list_some([repr(cell[:30]) for cell in table.sample[0]], 8)}. {_ADVICE}"
    )


def refuse_dates(table: RawTable, column: int) -> InputError:
    """Why a column gave no date at all."""
    example = next(iter(table.values(column)), "")[:40]
    if _MONTH_ONLY.fullmatch(example):
        return InputError(
            f"{table.source}: dates such as {example!r} name no day, so these are monthly bars. "
            "Export daily or intraday bars."
        )
    return InputError(
        f"{table.source}: {example!r} in column {column + 1} cannot be read as a date. Check "
        "--date-format (such as %d/%m/%Y), or name the date column with --columns."
    )


def _holds(table: RawTable, column: int, test: Callable[[str], object]) -> bool:
    cells = [cell for cell in table.values(column) if cell.lower() not in MISSING]
    cells = cells[:: max(1, len(cells) // 15)]
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _count(table: RawTable, column: int) -> int:
    return len(set(table.values(column)))


def _is_word(cell: str) -> bool:
    return not looks_like_number(cell)


def _is_spelled_date(cell: str) -> bool:
    """Whether a cell is a date that could hardly be a price or a volume."""
    return looks_like_date(cell) and not re.fullmatch(r"(?!(19|20)\d{6}$)\d+([.,]\d+)?", cell)


def _holds_tickers(table: RawTable, column: int, date: int) -> bool:
    # With a new date and a new value in every row, it is the rows that have these names.
    identifies_rows = _count(table, column) == _count(table, date) == len(table.sample) > 2
    return _holds(table, column, _is_word) and not identifies_rows


def _has_clock(cell: str) -> bool:
    return ":" in cell


def _may_be_time(cell: str) -> bool:
    digits = re.fullmatch(r"\d{1,6}([.,]0+)?|[012]?\d{5}000|0[.,]\d+|\d{1,3}\D\d{3}", cell)
    return bool(digits) or looks_like_clock(cell)


def _numeric_columns(table: RawTable, roles: Roles) -> list[int]:
    """The columns of numbers, but for the date, the time and a count of the rows."""

    def counts_rows(column: int) -> bool:
        cells = table.values(column)
        steps = np.diff([int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10])
        return column < roles["date"] and len(steps) == len(cells) - 1 and (abs(steps) == 1).all()

    taken = {i for role, i in roles.items() if role != "volume"}
    return [
        i
        for i in range(len(table.names))
        if i not in taken and _holds(table, i, looks_like_number) and not counts_rows(i)
    ]


def _find_stated_ticker(table: RawTable) -> str | None:
    """The one ticker that a line by the header gives, as in `Ticker: SBER`."""
    for row in table.head.near_header:
        key, *cells = [cell for cell in re.split(r": +", row[0]) + row[1:] if cell] or [""]
        if spell(key) in TICKER_KEYS and len(set(cells)) == 1 and not is_known(cells[0]):
            return cells[0]
    return table.ticker


def _pick_instrument(
    table: RawTable, names: list[str], asked: str, has_tickers: bool
) -> tuple[str, Roles] | None:
    """One instrument's columns, where the header sets instruments side by side."""
    closes = _find_twin_closes(table, names)
    instruments: dict[str, Roles] = {}
    if len(closes) > 1:
        tickers = _find_ticker_row(table, closes, asked)
        for role in COLUMNS if tickers else ():
            for i in find_columns(names, role):
                instruments.setdefault(tickers[i], {}).setdefault(role, i)
    elif not closes:
        for i, name in enumerate(names):
            if qualified := split_qualified(name):
                instruments.setdefault(canonical(qualified[0]), {})[qualified[1]] = i
    for i, name in enumerate(names):
        if canonical(name) == asked and not is_known(name) and not (closes and has_tickers):
            instruments.setdefault(asked, {}).setdefault("close", i)
    instruments = {code: own for code, own in instruments.items() if code and "close" in own}
    if asked in instruments:
        return asked, instruments[asked]
    # A lone prev_close or log_close names no instrument.
    whole = {code: own for code, own in instruments.items() if closes or len(own) > 2}
    if len(whole) > 1:
        raise InputError(
            f"{table.source} holds several instruments: {list_some(list(whole))}. "
            "Pick one of them with --symbol."
        )
    return next(iter(whole.items()), None)


def _find_twin_closes(table: RawTable, names: list[str]) -> list[int]:
    """The likeliest close, and the columns of the same name with other values."""
    closes = find_columns(names, "close")
    return closes[:1] + [
        i
        for i in closes[1:]
        if bare_name(names[i]) == bare_name(names[closes[0]])
        and table.values(i) != table.values(closes[0])
    ]


def _find_ticker_row(table: RawTable, closes: list[int], asked: str) -> list[str]:
    """Each column's ticker, from the row by the header that tells the closes apart."""
    own = [(split_qualified(name) or [""])[0] for name in table.names]
    # A ticker may stand over the first of its columns only, as a merged cell does.
    rows = [
        list(accumulate(map(canonical, row), _carry))
        for row in (*table.head.near_header, own)
        if not any(map(looks_like_date, row))
    ]
    rows = [row for row in rows if len({row[i] for i in closes} - {""}) == len(closes)]
    return max(rows, key=lambda row: asked in [row[i] for i in closes], default=[])


def _carry(last: str, cell: str) -> str:
    return cell or last


def _guess_by_position(table: RawTable, roles: Roles) -> Roles:
    """Without a header: [ticker, [period,]] date, [time,] then a close or four prices."""
    roles, date = dict(roles), roles["date"]
    if date + 2 < len(table.names) and _is_time_column(table, date + 1):
        roles.setdefault("time", date + 1)
    numeric = _numeric_columns(table, roles)
    after = [i for i in numeric if i > date]
    words = [i for i in range(len(table.names)) if i != date and _holds(table, i, _is_word)]
    words = [i for i in words if i not in roles.values() and not _holds(table, i, looks_like_date)]
    if words and words[0] <= date + 2:
        roles["ticker"] = words[0]
    if date == 2 and words[:1] == [0]:
        roles["period"] = 1
    for order in _ORDERS if len(after) >= 4 else ():
        found = dict(zip(order, after, strict=False))
        if _are_bars(table, [found[role] for role in PRICES]):
            return roles | found
    counts = all(_holds(table, i, str.isdecimal) for i in after[1:])
    if (
        len(after) in (2, 3)
        and counts
        and ("time" in roles or not _holds(table, after[0], str.isdecimal))
    ):
        return roles | {"close": after[0], "volume": after[1]}
    if len(after or numeric) == 1:
        return roles | {"close": (after or numeric)[0]}
    raise refuse_columns(table)


def _is_time_column(table: RawTable, column: int) -> bool:
    if _holds(table, column, looks_like_clock):
        return True
    cells = table.values(column)
    if not all(re.fullmatch(r"0+|[012]?\d[0-5]\d([0-5]\d)?", cell) for cell in cells):
        return False
    # A whole price may look like a time, but it also stays near the price beside it.
    this, following = _sample_numbers(table, [column, column + 1])
    return bool(cells) and not (np.abs(np.log(this / following)) < 0.2).all()


def _sample_numbers(table: RawTable, columns: list[int]) -> list[np.ndarray]:
    mark = find_decimal_mark(cell for i in columns for cell in table.values(i))
    cells = ([row[i] or None for row in table.sample] for i in columns)
    return [parse_numbers(pa.chunked_array([text], "str"), mark).values for text in cells]


def _are_bars(table: RawTable, columns: list[int]) -> bool:
    opens, high, low, close = _sample_numbers(table, columns)
    outside = (np.fmax(opens, close) > high) | (np.fmin(opens, close) < low) | (high > 2 * low)
    return bool(outside.mean() <= 0.1)


def refuse_columns(table: RawTable) -> InputError:
    cells = table.names if any(table.names) else table.sample[0]
    seen = list_some([f"{i + 1}: {cell[:30]!r}" for i, cell in enumerate(cells)], 25)
    wide = " If each column is an instrument, pick one with --symbol." if any(table.names) else ""
    return InputError(
        f"{table.source}: no column is recognisable as the close (the columns are {seen}). "
        f"{_ADVICE}{wide}"
    )


def _parse_columns(columns: str, table: RawTable) -> Roles:
    roles: Roles = {}
    for pair in re.split(r"[,;](?=\s*\w+\s*=)", columns):
        role, _, name = (part.strip() for part in pair.partition("="))
        if role.lower() not in _ROLES or not name:
            raise InputError(
                f"--columns: {pair.strip()!r} is not ROLE=COLUMN. The roles are "
                f"{', '.join(_ROLES)}; a column is a name, or a position counted from 1."
            )
        found = [i for i, known in enumerate(table.names) if known == name]
        found = found or [
            i for i, known in enumerate(table.names) if spell(known) == spell(name) != ""
        ]
        if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
            found = [int(name) - 1]
        if not found:
            known = list_some([repr(known) for known in table.names if known], 25) or "unnamed"
            raise InputError(
                f"{table.source}: --columns asks for {name!r}, but the columns are {known} "
                f"(positions 1 to {len(table.names)})."
            )
        roles[role.lower()] = found[0]
    return roles
