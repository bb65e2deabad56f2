"""Reads a column of days. Of several readings that fit, the trading calendar picks one."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kohmap.errors import InputError

from ..clock import moscow_now
from .cells import extract_numbers, matches, plain_numbers

Days = NDArray[np.datetime64]
Floats = NDArray[np.float64]

_MONTHS = (
    *("jan|янв", "feb|фев", "mar|мар", "apr|апр", "may|ма[йя]", "jun|июн"),
    *("jul|июл", "aug|авг", "sep|сен", "oct|окт", "nov|ноя", "dec|дек"),
)
_MONTH = re.compile("(?<![^\\W\\d])(?:" + "|".join(f"({month})" for month in _MONTHS) + ")")
_THREE_NUMBERS = (
    r"^(?:\pL{2,11}\.?,? )?"  # a weekday
    r"(?P<a>\d{1,4})[-./ 年]+(?P<b>\d\d?)[-./ 月]+(?P<c>\d{1,4})[ \pL.]*$"
)
_DOTTED = r"^\d\d?\. ?\d\d?\. ?\d\d"
_DATE = re.compile(
    r"""
    (\w{2,11}\.?,?\ )? \d{1,4} ([-./年]|\.\ ) \d\d? ([-./月]|\.\ ) \d{1,4} (?!\d)
        ([ Tt_,]+\d.* | [ \w.]{0,6})                # three numbers, then a time or a word
    | \d{5,8} ([.,]0+)? ([ Tt]\d[\d:]+)?            # no separators, or a serial day
    | [2-5]\d{4} [.,]\d+                            # a serial day with its time
    | \d{9,10} (\.\d+)? | \d{12,14} | \d{16} | \d{19}   # Unix time, or YYYYMMDDHHMMSS
    | (19|20) ([ ,.]\d{3}){2} | [12][.,]\d+[eE]\+?(07|09|12)   # as a spreadsheet shows those
    """,
    re.VERBOSE,
)
_SPELLED_FORMAT = {"YYYY": "%Y", "YY": "%y", "MMM": "%b", "MM": "%m", "DD": "%d", "HH": "%H"}
_EXCEL_EPOCH = np.datetime64("1899-12-30", "s")
# How much less likely one reading must be than another, as a log, to be ruled out.
_DECISIVE = 4.0


def looks_like_date(cell: str) -> bool:
    """A quick test that finds rows and columns. `parse_days` has the last word."""
    cell = cell.strip(" \"'\t")
    if not 5 <= len(cell) <= 48:
        return False
    cell = unicodedata.normalize("NFKC", cell)
    return _DATE.fullmatch(cell) is not None or _from_month_name(cell.lower()) is not None


def parse_days(
    text: pa.Array, date_format: str | None, trading_days: bool, quote: Callable[[int], str]
) -> Days:
    """The day of each distinct, tidy cell, in seconds, or NaT. `quote` tells where one is."""
    if date_format is not None:
        return _parse_as_told(text, date_format)
    readings = _find_readings(text)
    counts = {order: int((~np.isnat(days)).sum()) for order, days in readings.items()}
    fitting: dict[str, Days] = {}
    for order, days in readings.items():
        is_new = not any(np.array_equal(days, other, equal_nan=True) for other in fitting.values())
        if counts[order] == max(counts.values()) and is_new:
            fitting[order] = days
    # Nobody writes the month first with dots, nor a short year.
    dotted = len(fitting) > 1 and matches(text, _DOTTED).sum() >= max(counts.values())
    if dotted and "dmy" in fitting:
        fitting = {order: fitting[order] for order in ("dmy", "ymd") if order in fitting}
    if len(fitting) == 1:
        return next(iter(fitting.values()))

    costs = {order: _cost(days) if trading_days else 0.0 for order, days in fitting.items()}
    if dotted and "dmy" in costs:
        costs["dmy"] -= 2 * _DECISIVE
    best, second = sorted(costs, key=costs.__getitem__)[:2]
    decided = costs[second] - costs[best] >= _DECISIVE
    for order, days in fitting.items():
        # The firsts of successive months also read as the first days of January.
        if trading_days and (months := _count_months(days)) > 1:
            if months > 12 or dotted:
                return days
            decided, second = False, second if order == best else order
    if decided:
        return fitting[best]
    position = int(np.argmax((fitting[best] != fitting[second]) & ~np.isnat(fitting[best])))
    one, other = (str(fitting[order][position])[:10] for order in (best, second))
    raise InputError(
        f"{quote(position)} is ambiguous: it may be {one} or {other}, and the other dates do not "
        "tell. Give --date-format, such as %d/%m/%Y, %m/%d/%Y or %y%m%d, or write dates as "
        "YYYY-MM-DD."
    )


def _find_readings(text: pa.Array) -> dict[str, Days]:
    """The days under each order of day, month and year. Cells that leave no doubt are in all."""
    # Most files have ISO dates, which Arrow reads far faster than a pattern does.
    with suppress(pa.ArrowInvalid):
        days = pc.cast(text, pa.date32()).to_numpy(zero_copy_only=False).astype("datetime64[s]")
        if not (days < np.datetime64("1000")).any():
            return {"ymd": days}
    if matches(text, r"\pL{3}").any():
        text = pa.array([cell and (_from_month_name(cell) or cell) for cell in text.to_pylist()])
    a, b, c = extract_numbers(text, _THREE_NUMBERS)
    year_first = a >= 1000
    certain = _make_days(np.where(year_first, a, np.nan), b, c)
    readings = {
        "ymd": _make_days(_full_year(a), b, c),
        "dmy": _make_days(_full_year(c), b, a),
        "mdy": _make_days(_full_year(c), a, b),
    }
    numbers = np.where(np.isnan(a), plain_numbers(text), np.nan)
    if not np.isnan(numbers).all():
        for order, days in _read_digits(numbers).items():
            readings[order] = _either(readings.get(order, days), days)
    found = {order: _either(certain, days) for order, days in readings.items()}
    # A spreadsheet set to the other order swaps day and month in the dates that it can read,
    # and leaves the rest as text.
    rest = np.fmax(a, b)[a < 32]
    if year_first.any() and (c[year_first] <= 12).all() and len(rest) and (rest > 12).all():
        swapped = _make_days(np.where(year_first, a, np.nan), c, b)
        found |= {f"{o} swapped": _either(swapped, readings[o]) for o in ("dmy", "mdy")}
    return found


def _read_digits(numbers: Floats) -> dict[str, Days]:
    """Dates without separators, whose leading zeros a spreadsheet may have dropped."""
    whole = np.where((numbers % 1 == 0) & (numbers < 1e8), numbers, np.nan)
    long = whole >= 1e6
    head, middle, tail = whole // 10_000, whole // 100 % 100, whole % 100
    first, second = np.where(long, whole // 10**6, head), np.where(long, head % 100, middle)
    year = np.where(long, whole % 10_000, _full_year(tail))
    year = np.where((year >= 1900) & (year < 2100), year, np.nan)
    serial = np.where((numbers > 20_000) & (numbers < 60_000), numbers, np.nan)
    return {
        "ymd": _make_days(_full_year(head), middle, tail),
        "dmy": _make_days(year, second, first),
        "mdy": _make_days(year, first, second),
        "serial": _EXCEL_EPOCH + (serial * 86_400).round().astype("timedelta64[s]"),
    }


def _from_month_name(cell: str) -> str | None:
    """`5 января 2024 г.`, `Jan 5, 2024` or `05-Jan-24` with the year first, in numbers."""
    month = _MONTH.search(cell)
    if month is None:
        return None
    numbers = re.findall(r"\d+", re.sub(r"\d\d?:\d\d.*", "", cell), flags=re.ASCII)
    if len(numbers) != 2 or len(re.findall(r"[^\W\d]+", cell)) > 4:
        return None
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    return f"{_full_year(np.array(float(year))):.0f}-{month.lastindex}-{day}"


def _full_year(year: Floats) -> Floats:
    return np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))


def _make_days(year: Floats, month: Floats, day: Floats) -> Days:
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.where(valid, day - 1, 0).astype(int)
    valid &= days.astype("datetime64[M]") == months
    return np.where(valid, days.astype("datetime64[s]"), np.datetime64("NaT", "s"))


def _either(first: Days, second: Days) -> Days:
    return np.where(np.isnat(first), second, first)


def _distinct(days: Days) -> Days:
    return np.unique(days[~np.isnat(days)].astype("datetime64[D]"))


def _cost(days: Days) -> float:
    """Roughly minus the log of the chance that a market traded on just these days."""
    days = _distinct(days)
    gaps = np.busday_count(days[:-1], days[1:])
    weekends, future = ~np.is_busday(days), days > np.datetime64(moscow_now().date())
    return float(2.5 * weekends.sum() + 5 * future.sum() + (2 + np.log(gaps[gaps > 1])).sum())


def _count_months(days: Days) -> int:
    """How many days there are, if they are the firsts of successive months."""
    days = _distinct(days)
    months = days.astype("datetime64[M]")
    return len(days) if (months == days).all() and (np.diff(months).astype(int) == 1).all() else 0


def _parse_as_told(text: pa.Array, date_format: str) -> Days:
    pattern = date_format
    if "%" not in pattern:
        pattern = re.sub(
            "|".join(_SPELLED_FORMAT), lambda m: _SPELLED_FORMAT[m[0]], pattern.upper()
        )
    # The time of day has been split off already.
    pattern = re.split(r"[ T,_]+%[HI]", pattern)[0]
    try:
        if not all(re.search(part, pattern) for part in ("%d", "%[mbB]", "%[yY]")):
            raise ValueError("it needs a day, a month and a year")
        told = pd.to_datetime(text.to_pylist(), format=pattern, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(
            f"The date format {date_format!r} cannot be used: {error}. Write it like %d/%m/%Y or "
            "DD/MM/YYYY."
        ) from error
    # A workbook's own dates arrive in ISO form, whatever its text cells look like.
    iso = _make_days(*extract_numbers(text, r"^(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)$"))
    return _either(told.to_numpy("datetime64[s]"), iso)
