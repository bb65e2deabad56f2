"""Turns a date column, and a time column if there is one, into Moscow time."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kohmap.errors import InputError

from .cells import as_text, encode, extract_numbers, matches, plain_numbers, tidy, to_floats
from .dates import Floats, parse_days
from .numbers import looks_like_number

Stamps = NDArray[np.datetime64]
"""In milliseconds, without a zone."""

_STAMP = "datetime64[ms]"
_DAY_AND_CLOCK = r"^(?P<day> *\S.*?)(?:[ Tt,_]+(?P<clock>\d\d?:\d\d.*|\d{6}))?$"
_HAS_CLOCK = r":|\d[ Tt]\d{6}"
_BARE_DAY = len("2024-01-31")
"""No cell of this length has room for a time too."""
_CLOCK = (
    r"^(?P<h>\d\d?):(?P<m>\d\d?)(?::(?P<s>\d\d?(?:\.\d+)?))? ?(?:[ap]m)? ?(?:z|utc|gmt|msk|мск)?"
    r" ?(?:(?P<zone_h>[+-]\d\d?):?(?P<zone_m>\d\d)?)?$"
)


def looks_like_clock(cell: str) -> bool:
    return re.fullmatch(r"\d\d?:\d\d?(:[\d.,]+)?( ?[A-Za-z]{1,3})?([+-][\d:]+)?", cell) is not None


def parse_stamps(
    dates: pa.ChunkedArray,
    times: pa.ChunkedArray | None,
    place: Callable[[int], str],
    date_format: str | None = None,
    *,
    utc: bool = False,
    trading_days: bool = True,
) -> Stamps:
    """NaT where a row has no readable date. `utc` says what a time without a zone is."""
    clocks = None
    if pa.types.is_timestamp(dates.type) or pa.types.is_date(dates.type):
        zoned = getattr(dates.type, "tz", None) is not None
        stamps = dates.to_numpy().astype(_STAMP)
        if zoned:  # by pandas, since Arrow may know no zones on Windows
            return _to_moscow(dates.to_pandas().dt.tz_localize(None).to_numpy(_STAMP), stamps)
    elif date_format is None and (counted := _parse_long_numbers(dates)) is not None:
        return counted
    else:
        days, clocks = _split_clock(dates)
        distinct, codes = encode(days)

        def quote(cell: int) -> str:
            return f"{place(int(np.argmax(codes == cell)))}: the date {distinct[cell].as_py()!r}"

        stamps = parse_days(tidy(distinct), date_format, trading_days, quote).astype(_STAMP)[codes]
    if times is not None:
        stamps, clocks = _floor(stamps) if _has_times(stamps) else stamps, times
    if clocks is not None:
        return _add_clocks(stamps, clocks, place, utc)
    return _to_moscow(stamps, stamps) if utc else stamps


def is_among(stamps: Stamps, others: Stamps) -> NDArray[np.bool_]:
    """`np.isin`, which is ten times as slow on dates."""
    if not (len(stamps) and len(others)):
        return np.zeros(len(stamps), bool)
    ticks, ordered = stamps.view(np.int64), np.sort(others.view(np.int64))
    return np.asarray(ordered.take(ordered.searchsorted(ticks), mode="clip") == ticks)


def _floor(stamps: Stamps) -> Stamps:
    return stamps.astype("datetime64[D]").astype(_STAMP)


def _has_times(stamps: Stamps) -> bool:
    return bool((_floor(stamps[:100]) < stamps[:100]).any())


def _to_moscow(written: Stamps, in_utc: Stamps) -> Stamps:
    # Midnight in every row marks a date, whichever zone the writer lived in.
    if not _has_times(written) and not (_floor(written) < written).any():
        return written
    moscow = pd.DatetimeIndex(in_utc, tz="UTC").tz_convert("Europe/Moscow")
    return moscow.tz_localize(None).to_numpy(_STAMP)


def _parse_long_numbers(column: pa.ChunkedArray) -> Stamps | None:
    """Unix time in any unit, or YYYYMMDDHHMM[SS], if that is what the column holds."""
    cells = tidy(as_text(column.slice(0, 50)).combine_chunks()).drop_null()
    if not any(map(looks_like_number, cells.to_pylist())):
        return None
    first = plain_numbers(cells)
    if not (first >= 1e8).sum() > len(first) / 2:
        return None
    try:
        numbers = to_floats(column)
    except pa.ArrowInvalid:
        numbers = plain_numbers(tidy(as_text(column).combine_chunks()))
    typical = np.median(first[first >= 1e8])
    for digits, pattern in ((12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1.9 <= typical / 10 ** (digits - 1) < 2.1:
            text = as_text(pa.array(np.where(numbers < 1e15, numbers, 0).astype(np.int64)))
            parsed = pc.strptime(text, pattern, "ms", error_is_null=True)
            return np.asarray(parsed.to_numpy(zero_copy_only=False))
    milliseconds = numbers * 1000.0 ** (1 - (np.log10(typical) - 8) // 3)
    milliseconds[~((milliseconds > 1e11) & (milliseconds < 1e13))] = np.nan
    in_utc = np.rint(milliseconds, out=milliseconds).astype(_STAMP)
    return _to_moscow(in_utc, in_utc)


def _split_clock(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    typical = re.match(_DAY_AND_CLOCK, str(column[len(column) // 2].as_py()))
    has_clock = typical is not None and typical["clock"] is not None
    if not has_clock and not _any_clock(column):
        return column, None
    text = as_text(column)
    if typical and has_clock:
        # Cutting at a fixed place is ten times as fast as the pattern.
        cut, raw = typical.start("clock"), pc.cast(text, pa.binary())
        fits = pc.equal(pc.binary_slice(raw, cut - 1, cut), typical[0][cut - 1].encode())
        fits = pc.and_(fits, pc.string_is_ascii(text))
        spans = ((0, typical.end("day")), (cut, 99))
        if pc.all(fits).as_py():
            with ThreadPoolExecutor() as pool:
                day, clock = pool.map(lambda s: pc.binary_slice(raw, *s).dictionary_encode(), spans)
            return day, clock
        day, clock = (pc.binary_slice(raw, *span) for span in spans)
        if not matches(text.filter(pc.invert(fits)), _HAS_CLOCK).any():
            return pc.if_else(fits, day, raw), pc.if_else(fits, clock, None)
    day, clock = pc.extract_regex(text, _DAY_AND_CLOCK).flatten()
    return day, clock


def _any_clock(column: pa.ChunkedArray) -> bool:
    text = column if pa.types.is_string(column.type) else encode(column)[0]
    longer = text.filter(pc.greater(pc.binary_length(text), _BARE_DAY))
    return len(longer) > 0 and bool(matches(longer, _HAS_CLOCK).any())


def _add_clocks(
    days: Stamps, clocks: pa.ChunkedArray, place: Callable[[int], str], utc: bool
) -> Stamps:
    distinct, codes = encode(clocks)
    text = tidy(distinct)
    seconds, zone = _parse_clocks(text)
    unreadable = np.isnan(seconds) & pc.is_valid(text).to_numpy(zero_copy_only=False)
    if unreadable.any() and (rows := unreadable[codes] & ~np.isnat(days)).any():
        row = int(rows.argmax())
        raise InputError(
            f"{place(row)}: {distinct[codes[row]].as_py()!r} is not a time of day. Correct it."
        )

    def spread(seconds: Floats) -> NDArray[np.timedelta64]:
        return (np.nan_to_num(seconds) * 1000).round().astype("timedelta64[ms]")[codes]

    written = days + spread(seconds)
    zoned = ~np.isnan(zone) | utc
    if not zoned.any():
        return written
    return np.where(zoned[codes], _to_moscow(written, written - spread(zone)), written)


def _parse_clocks(text: pa.Array) -> tuple[Floats, Floats]:
    """Seconds since midnight, and the zone's lead over UTC in seconds where one is written."""
    hour, minute, second, zone_hour, zone_minute = extract_numbers(
        pc.replace_substring(text, ",", "."), _CLOCK
    )
    half_day = matches(text, "[ap]m")
    hour = np.where(half_day, hour % 12 + 12 * matches(text, "pm"), hour)
    zone = zone_hour * 3600 + np.copysign(np.nan_to_num(zone_minute), zone_hour) * 60
    zone = np.where(np.isnan(zone) & matches(text, "z|utc|gmt"), 0, zone)

    bare = np.isnan(hour)
    numbers = np.full(len(text), np.nan)
    numbers[bare] = plain_numbers(text.filter(pa.array(bare)))
    largest = np.nanmax(numbers, initial=0)
    if 0 < largest < 1:
        return (numbers * 86_400).round(), zone  # a spreadsheet's fraction of a day
    # HH, HHMM, HHMMSS or HHMMSSmmm, perhaps without leading zeros.
    numbers *= 10_000 if largest <= 24 else 100 if largest <= 2400 else 1 if largest < 1e7 else 1e-3
    hour = np.where(bare, numbers // 10_000, hour)
    minute = np.where(bare, numbers // 100 % 100, minute)
    second = np.where(bare, numbers % 100, np.nan_to_num(second))
    seconds = hour * 3600 + minute * 60 + second
    return np.where((minute < 60) & (second < 61) & (seconds <= 86_400), seconds, np.nan), zone
