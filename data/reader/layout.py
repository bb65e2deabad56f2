"""Gives a table's columns their roles: as the user says, by name, or by what they hold."""

import re
from dataclasses import dataclass, field

import numpy as np

from kohmap.errors import InputError

from ..bars import COLUMNS
from .date_columns import find_date_columns, own_date
from .headerless import guess_by_position
from .names import (
    TICKER_KEYS,
    bare_name,
    find_columns,
    is_dividend,
    is_known,
    is_record_date,
    spell,
)
from .reading import ReadOptions
from .roles import (
    PRICES,
    ROLES,
    Roles,
    is_word,
    numeric_columns,
    parse_columns,
    refuse_columns,
    sample_numbers,
)
from .side_by_side import find_twin_closes, pick_instrument
from .tables import RawTable
from .tickers import canonical, is_ticker


@dataclass(frozen=True)
class Layout:
    roles: Roles = field(hash=False)
    spare_volumes: tuple[int, ...] = ()
    """Stand-ins for an empty volume column: an index has only a turnover."""
    ticker: str | None = None
    """The instrument that the header names."""
    guessed: bool = False
    """Whether the close was found by position, or as the only candidate, rather than by name."""


def find_layout(table: RawTable, options: ReadOptions) -> Layout:
    if not table.sample:
        raise InputError(f"{table.source}: there are no rows of data. Export the file again.")
    told = parse_columns(options.columns, table) if options.columns else {}
    names = ["" if i in told.values() else name for i, name in enumerate(table.names)]
    roles = find_date_columns(table, names, told.get("date")) | told
    unused = {*roles.values(), *_find_stray_letters(table)}
    names = ["" if i in unused else name for i, name in enumerate(names)]
    named = {role: find_columns(names, role) for role in (*ROLES[2:], "session", "period")}
    named["ticker"] = [i for i in named["ticker"] if _holds_tickers(table, i, roles["date"])]
    roles = {role: found[0] for role, found in named.items() if found} | roles
    spare = () if "volume" in told else tuple(named["volume"][1:])
    stated = None if "ticker" in roles else _find_stated_ticker(table)
    if "close" in told:
        return Layout(roles | own_date(table, roles, told["close"]) | told, spare, stated)

    _refuse_dividends(table, roles)
    asked = canonical(options.symbol or "")
    if wide := pick_instrument(table, names, asked, "ticker" in roles):
        ticker, own = wide
        shared = {role: i for role, i in roles.items() if role not in COLUMNS}
        shared |= own_date(table, roles, own["close"])
        # In candle_close, unlike SBER_close, the other word is no ticker.
        is_named = "ticker" not in roles and f"{ticker.lower()}_" not in table.names[own["close"]]
        return Layout(shared | own | told, ticker=ticker if is_named or ticker == asked else None)
    if "close" in roles:
        if len(twins := find_twin_closes(table, names)) > 1:
            raise InputError(
                f"{table.source}: columns {twins[0] + 1} and {twins[1] + 1} are both called "
                f"{names[twins[0]]!r}. Pick the close with --columns, such as close={twins[0] + 1}."
            )
        return Layout(roles, spare, stated)
    if not any(table.names) and not told.keys() & set(COLUMNS):
        return Layout(guess_by_position(table, roles) | told, ticker=stated, guessed=True)

    # Under a header, position tells nothing: the close is the only candidate, or there is none.
    numeric = numeric_columns(table, roles)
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
    numbers = dict(zip(prices, sample_numbers(table, prices), strict=True)) if letters else {}

    def agree(one: int, other: int) -> bool:
        return bool((np.abs(np.log(numbers[one] / numbers[other])) < 0.1).mean() > 0.3)

    return [i for i in letters if not any(agree(i, other) for other in prices if other != i)]


def _holds_tickers(table: RawTable, column: int, date: int) -> bool:
    # With a new date and a new value in every row, it is the rows that have these names.
    identifies_rows = (
        table.count_distinct(column) == table.count_distinct(date) == len(table.sample) > 2
    )
    return table.holds(column, is_word) and not identifies_rows


def _find_stated_ticker(table: RawTable) -> str | None:
    """The one ticker that a line by the header gives, as in `Ticker: SBER`."""
    for row in table.head.near_header:
        key, *cells = [cell for cell in re.split(r": +", row[0]) + row[1:] if cell] or [""]
        if spell(key) in TICKER_KEYS and len(set(cells)) == 1 and not is_known(cells[0]):
            return cells[0]
    return table.ticker
