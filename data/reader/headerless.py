"""Guesses the roles of columns that have no names."""

import re

import numpy as np

from ..bars import COLUMNS
from .dates import looks_like_date
from .roles import PRICES, Roles, is_word, numeric_columns, refuse_columns, sample_numbers
from .stamps import looks_like_clock
from .tables import RawTable

# The second is the order of the exchange's candles and of T-Invest's archives.
_ORDERS = (COLUMNS, ("open", "close", "high", "low", "volume"))


def guess_by_position(table: RawTable, roles: Roles) -> Roles:
    """Without a header: [ticker, [period,]] date, [time,] then a close or four prices."""
    roles, date = dict(roles), roles["date"]
    if date + 2 < len(table.names) and _is_time_column(table, date + 1):
        roles.setdefault("time", date + 1)
    numeric = numeric_columns(table, roles)
    after = [i for i in numeric if i > date]
    words = [i for i in range(len(table.names)) if i != date and table.holds(i, is_word)]
    words = [i for i in words if i not in roles.values() and not table.holds(i, looks_like_date)]
    if words and words[0] <= date + 2:
        roles["ticker"] = words[0]
    if date == 2 and words[:1] == [0]:
        roles["period"] = 1
    for order in _ORDERS if len(after) >= 4 else ():
        found = dict(zip(order, after, strict=False))
        if _are_bars(table, [found[role] for role in PRICES]):
            return roles | found
    counts = all(table.holds(i, str.isdecimal) for i in after[1:])
    if (
        len(after) in (2, 3)
        and counts
        and ("time" in roles or not table.holds(after[0], str.isdecimal))
    ):
        return roles | {"close": after[0], "volume": after[1]}
    if len(after or numeric) == 1:
        return roles | {"close": (after or numeric)[0]}
    raise refuse_columns(table)


def _is_time_column(table: RawTable, column: int) -> bool:
    if table.holds(column, looks_like_clock):
        return True
    cells = table.values(column)
    if not all(re.fullmatch(r"0+|[012]?\d[0-5]\d([0-5]\d)?", cell) for cell in cells):
        return False
    # A whole price may look like a time, but it also stays near the price beside it.
    this, following = sample_numbers(table, [column, column + 1])
    return bool(cells) and not (np.abs(np.log(this / following)) < 0.2).all()


def _are_bars(table: RawTable, columns: list[int]) -> bool:
    opens, high, low, close = sample_numbers(table, columns)
    outside = (np.fmax(opens, close) > high) | (np.fmin(opens, close) < low) | (high > 2 * low)
    return bool(outside.mean() <= 0.1)
