"""Finds the columns that hold the date and the time."""

import re

from kohmap.errors import InputError

from ..bars import COLUMNS
from .dates import looks_like_date
from .names import bare_name, find_columns
from .numbers import looks_like_number
from .reading import list_some
from .roles import ADVICE, Roles
from .stamps import looks_like_clock
from .tables import RawTable

_DATE_PARTS = ("year", "month", "day", "minute")
_MONTH_ONLY = re.compile(r"\d{4}\D{1,2}\d\d?\D?|\d\d?[./-]\d{4}|[^\W\d]{3,9}\W{1,2}\d\d(\d\d)?")


def find_date_columns(table: RawTable, names: list[str], date: int | None) -> Roles:
    """The date column and the parts of a stamp that stand apart from it."""
    times = [i for i in find_columns(names, "time") if table.holds(i, _may_be_time)]
    named = [i for i in find_columns(names, "date") if table.holds(i, looks_like_date)]
    if date is None and named:
        date = named[0]
        # Beside a full stamp, a column of bare dates would lose the order within a day.
        if not set(times) - {date} and not table.holds(date, _has_clock):
            finer = [i for i in named if table.count_distinct(i) > table.count_distinct(date)]
            date = next(iter(finer), date)
    parts = {role: i for role in _DATE_PARTS for i in find_columns(names, role)[:1]}
    roles = {}
    if date is None and {"year", "month"} <= parts.keys():
        others = set(range(len(names))) - set(find_columns(names, "volume"))
        if not any(table.holds(i, _is_spelled_date) for i in others):
            if "day" not in parts:
                raise InputError(
                    f"{table.source}: there is a year and a month but no day, so these are "
                    "monthly bars. Export daily or intraday bars."
                )
            date, roles = parts["day"], {"year": parts["year"], "month": parts["month"]}
    roles["date"] = _find_unnamed_date(table, names) if date is None else date
    for time in [i for i in times if i != roles["date"]][:1]:
        is_hour = bare_name(names[time]) in ("hour", "час")
        if not (is_hour and table.holds(roles["date"], _has_clock)):
            roles["time"] = time
        if is_hour and "minute" in parts:
            roles["minute"] = parts["minute"]
    return roles


def own_date(table: RawTable, roles: Roles, close: int) -> Roles:
    """Series side by side may each follow a column of dates of their own."""
    date, names = roles["date"], table.names
    for i in range(close - 1, date + 1, -1):
        is_twin = bare_name(names[i]) in ("", bare_name(names[date]))
        if is_twin and table.holds(i, _is_spelled_date):
            return {"date": i}
    return {}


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


def _find_unnamed_date(table: RawTable, names: list[str]) -> int:
    numbers = {i for role in COLUMNS for i in find_columns(names, role)}
    dated = [i for i in range(len(names)) if table.holds(i, looks_like_date)]
    # Five or six digits may as well be a price or a row's number.
    plain = [i for i in dated if not table.holds(i, lambda cell: len(cell) < 8)]
    spelled = [i for i in dated if not table.holds(i, looks_like_number)]
    # yfinance heads its dates "Price", so a name rules out only a column of bare digits.
    digits = [i for i in dated if i not in numbers and (i in plain or i <= 2)]
    if found := spelled or digits or find_columns(names, "date"):
        return found[0]
    if table.holds(0, _MONTH_ONLY.fullmatch):
        raise refuse_dates(table, 0)
    raise InputError(
        f"{table.source}: no column of dates was found; the first row of data is "
        f"{list_some([repr(cell[:30]) for cell in table.sample[0]], 8)}. {ADVICE}"
    )


def _is_spelled_date(cell: str) -> bool:
    """Whether a cell is a date that could hardly be a price or a volume."""
    return looks_like_date(cell) and not re.fullmatch(r"(?!(19|20)\d{6}$)\d+([.,]\d+)?", cell)


def _has_clock(cell: str) -> bool:
    return ":" in cell


def _may_be_time(cell: str) -> bool:
    digits = re.fullmatch(r"\d{1,6}([.,]0+)?|[012]?\d{5}000|0[.,]\d+|\d{1,3}\D\d{3}", cell)
    return bool(digits) or looks_like_clock(cell)
