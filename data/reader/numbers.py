"""Reads a column of numbers, whose decimal mark is decided from all its rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import as_text, matches, tidy, to_floats

_SCALES = {"k": 3, "тыс": 3, "m": 6, "млн": 6, "b": 9, "млрд": 9, "t": 12, "трлн": 12}
_DECORATION = r"[ '’$€₽]|(руб|rub|р|usd)\.?$"
# 1,234 and 1.234 are each a fraction to some and a thousand to others.
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_MARK = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{group}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)"
    r"(?:e[+-]?\d+)?$"
    for mark, group in (".,", ",.")
}
_NUMBER = re.compile(r"[+-]?[$€₽]?\d[\d\s.,'’]*+(e[+-]?\d+)?\s*([kmb$€₽]|руб\.?|р\.?)?", re.I)
_SHAPE = str.maketrans("23456789", "11111111", "'’")
"""The patterns tell only zero from the other digits, so many cells have few shapes."""


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """NaN where a cell is missing, zero or unreadable."""
    unreadable: NDArray[np.bool_]
    ambiguous: int | None = None
    """A row whose comma may be either mark, where nothing tells which."""


def looks_like_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use."""
    shapes = Counter("".join("\0".join(cells).translate(_SHAPE).split()).split("\0"))

    def count(pattern: str) -> int:
        return sum(shapes[shape] for shape in filter(re.compile(pattern, re.ASCII).match, shapes))

    lead = count(_WITH_MARK["."]) - count(_WITH_MARK[","])
    if lead == 0 and count(r"^[1-9]\d\d$"):
        # Beside a price of 990, the point in 1.012 marks thousands.
        lead = count(r"^\d,\d{3}$") - count(r"^\d\.\d{3}$")
    return None if lead == 0 else "." if lead > 0 else ","


def parse_numbers(column: pa.ChunkedArray, mark: str | None, scaled: bool = False) -> Numbers:
    """`mark` is what the table's other cells suggest; `scaled` allows suffixes as in 83,4M."""
    kind = column.type
    if pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        # Through its shortest spelling a float32 gives 141.15, not 141.14999389648438.
        return _positive(to_floats(as_text(column)))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _positive(to_floats(column))
    text = as_text(column)
    try:
        if mark != ",":
            return _positive(to_floats(text))
        if not pc.any(pc.match_substring(text, ".")).as_py():
            return _positive(to_floats(pc.replace_substring(text, ",", ".")))
    except pa.ArrowInvalid:
        pass
    return _parse_spelled(tidy(text), mark, scaled)


def _parse_spelled(text: pa.ChunkedArray, mark: str | None, scaled: bool) -> Numbers:
    present = pc.is_valid(text).to_numpy()
    text = pc.replace_substring_regex(text, _DECORATION, "")
    if scaled and matches(text, r"[^\d]$").any():
        for suffix, power in _SCALES.items():
            text = pc.replace_substring_regex(text, rf"{suffix}\.?$", f"e{power}")
    point, comma = (matches(text, pattern) for pattern in _WITH_MARK.values())
    only_point, only_comma = point & ~comma, comma & ~point
    either_way = matches(text, _EITHER_WAY)
    ambiguous = None
    if only_point.any() or only_comma.any():
        mark = "." if only_point.sum() >= only_comma.sum() else ","
    elif mark is None and (doubtful := either_way & matches(text, ",")).any():
        ambiguous = int(doubtful.argmax())
    use_comma = only_comma | (comma & (mark == ","))
    as_comma = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    text = pc.if_else(pa.array(use_comma), as_comma, pc.replace_substring(text, ",", ""))
    readable = point | comma
    numbers = _positive(to_floats(pc.if_else(pa.array(readable), text, None)))
    return Numbers(numbers.values, numbers.unreadable | (present & ~readable), ambiguous)


def _positive(values: NDArray[np.float64]) -> Numbers:
    # No price or volume lies outside these bounds, and within them no ratio or sum overflows.
    usable = (values > 1e-100) & (values < 1e100)
    if usable.all():
        return Numbers(values, ~usable)
    return Numbers(np.where(usable, values, np.nan), ~usable & (values != 0) & ~np.isnan(values))
