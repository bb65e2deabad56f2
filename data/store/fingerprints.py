"""The hash that says whether a stored day's inputs still hold. docs/store.md defines it."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def running_hash(
    columns: Sequence[NDArray[Any]], known: ArrayLike, days: NDArray[np.datetime64]
) -> NDArray[np.int64]:
    """For each day, the sum of the hashes of the rows known by then. Sums wrap around."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= _words(column)
        _mix(hashes)
    sums = np.zeros(len(days) + 1, np.int64)
    np.add.at(sums, days.searchsorted(np.asarray(known, days.dtype)), hashes.view(np.int64))
    return sums[:-1].cumsum()


def _words(values: NDArray[Any]) -> NDArray[np.uint64]:
    """64 bits for each value: a day's number, a float's bits, or the start of a text's SHA-256."""
    if values.dtype.kind == "M":
        return values.astype("datetime64[D]").view(np.uint64)
    if values.dtype.kind == "O":
        digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in values)
        return np.frombuffer(digests, "<u8")
    # NaN has many patterns of bits, and zero has two.
    return np.where(np.isnan(values), 0.0, values + 0.0).view(np.uint64)


def _mix(words: NDArray[np.uint64]) -> None:
    """A step of SplitMix64, in place, after which each bit depends on all the others."""
    words += np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> 30
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> 27
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> 31
