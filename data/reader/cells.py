"""Operations on whole columns of cells that dates, numbers and tickers share."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_BLANKS = ("", "-", "--", "—", "–", ".", "null", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>")
MISSING = frozenset({*_BLANKS, "н/д", "#н/д", "нет данных", "\\n"})
"""In lower case."""
_IS_MISSING = pc.SetLookupOptions(pa.array([*MISSING]))
_NO_TEXT = pa.scalar(None, pa.string())


def to_column(cells: Iterable[str]) -> pa.ChunkedArray:
    """With null for a blank cell."""
    return pa.chunked_array([[cell or None for cell in cells]], "str")


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    if getattr(column.type, "tz", None):  # in UTC, since Arrow may know no zones on Windows
        column = pc.cast(column, pa.timestamp(column.type.unit))
    return pc.cast(column, pa.string())


def tidy(text: pa.Array) -> pa.Array:
    """Text in lower case, without padding or typographic variants, and null where missing."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.utf8_lower(pc.utf8_trim(text, " \t\r\n\0\"'\ufeff\u200b\u200e"))
    return pc.if_else(pc.is_in(text, options=_IS_MISSING), _NO_TEXT, text)


def encode(column: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """The distinct cells as text, with a null among them, and each row's position there.

    Millions of intraday rows share a few thousand dates and times, which are then parsed once.
    """
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column)
    encoded = column.combine_chunks()
    distinct = pa.concat_arrays([as_text(encoded.dictionary), pa.nulls(1, pa.string())])
    codes = pc.cast(encoded.indices, pa.int32()).fill_null(len(distinct) - 1)
    return distinct, codes.to_numpy()


def to_floats(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """Numbers, or text that holds nothing but plain numbers, with NaN for null."""
    floats = pc.cast(column, pa.float64(), safe=False)
    return np.asarray(floats.to_numpy(zero_copy_only=False))


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(text, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def extract_numbers(text: pa.Array, pattern: str) -> list[NDArray[np.float64]]:
    """Each named group of the pattern as numbers; NaN where the group or the match is absent."""
    groups = pc.extract_regex(text, pattern).flatten()
    return [to_floats(pc.if_else(pc.equal(group, ""), None, group)) for group in groups]


def plain_numbers(text: pa.Array) -> NDArray[np.float64]:
    """The cells that are a bare number, as a spreadsheet may have rewritten a date or a time."""
    text = pc.replace_substring(text, " ", "")
    grouped = pa.array(matches(text, r"^\d{1,3}([.,]\d{3})+$") & ~matches(text, "^0"))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, "[.,]", ""), text)
    pattern = r"^(?P<number>\d{1,19}(?:\.\d+)?(?:e[+-]?\d\d?)?)$"
    return extract_numbers(pc.replace_substring(text, ",", "."), pattern)[0]
