"""Between the user's numbers and the kernels' float32, for each way of measuring distance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..jit import Floats32, Floats64
from .search import EUCLIDEAN, EUCLIDEAN_WITH_GAPS, LARGEST_VALUE, MANHATTAN

METRICS = ("euclidean", "manhattan", "cosine", "dot")
UNIT_METRICS = ("cosine", "dot")
"""These scale each sample to unit length."""

Table = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Samples:
    """Rows as the kernels take them."""

    values: Floats32
    has_gaps: bool


@dataclass(frozen=True)
class Space:
    """Kernels work on (x − center) / scale, which keeps the digits that tell samples apart."""

    metric: str
    center: Floats64
    scale: float

    @classmethod
    def around(cls, table: Table, metric: str) -> Self:
        """The space for these samples. Most need neither shift nor scale, and so no copy."""
        if metric in UNIT_METRICS:
            return cls(metric, np.zeros(table.shape[1]), 1.0)
        # Quantiles of a few hundred rows, since one wild value would drag a mean far away.
        some = table[:: 1 + len(table) // 256].astype(np.float64)
        known = np.isfinite(some).sum(axis=0)
        ranks = (np.array([[0.1], [0.5], [0.9]]) * known).astype(np.int64)
        quantiles = np.take_along_axis(np.sort(some, axis=0), ranks, 0)
        low, middle, high = np.where(np.isfinite(quantiles), quantiles, 0)
        center = np.where(np.abs(middle) / 4 > high - low, middle, 0)
        sizes = np.abs(some - center).max(axis=1, where=np.isfinite(some), initial=0)
        sizes = np.sort(sizes[sizes > 0])
        size = sizes[(len(sizes) - 1) * 9 // 10] if len(sizes) else 1.0
        usual = 2.0**-10 < size < 2.0**10
        # A power of two changes no digit.
        return cls(metric, center, 1.0 if usual else float(2.0 ** np.floor(np.log2(size))))

    def samples(self, table: Table) -> Samples:
        """Checks and converts the user's rows. NaN marks a missing value."""
        values = self.encode(unit_length(table) if self.metric in UNIT_METRICS else table)
        low, high = values.min(), values.max()
        has_gaps = bool(np.isnan(low))
        if has_gaps:
            if (empty := np.isnan(values).all(axis=1)).any():
                raise ValueError(f"Row {empty.argmax()} holds only NaN: drop it.")
            low, high = np.nanmin(values), np.nanmax(values)
        if max(-low, high) > LARGEST_VALUE:
            row, column = np.argwhere(np.abs(values) > LARGEST_VALUE)[0]
            raise ValueError(
                f"Row {row}, column {column} holds {table[row, column]:g}, which is infinity or "
                "too far from the other values to measure. Write a missing value as NaN."
            )
        return Samples(values, has_gaps)

    def encode(self, table: Table) -> Floats32:
        # An overflow becomes infinity, which `samples` reports with its place.
        with np.errstate(over="ignore"):
            if self.center.any():
                table = table - self.center
            if self.scale != 1:
                table = table / np.float64(self.scale)
            # Kernels are compiled for one kind of array: a read-only one would be compiled again.
            return np.require(table, np.float32, ["C", "A", "W", "E"])

    def decode(self, prototypes: Floats32) -> Floats64:
        return prototypes.astype(np.float64) * self.scale + self.center

    def norm(self, samples: Samples) -> int:
        if self.metric == "manhattan":
            return MANHATTAN
        return EUCLIDEAN_WITH_GAPS if samples.has_gaps else EUCLIDEAN

    def searched(self, table: Table, prototypes: Floats32) -> tuple[Floats32, Floats32, int]:
        """The samples, prototypes and norm to search with."""
        # The kernels check no index.
        if table.shape[1] != prototypes.shape[1]:
            raise ValueError(f"X must have the prototypes' {prototypes.shape[1]} features.")
        samples = self.samples(table)
        points = self.searched_samples(samples)
        return points, self.searched_prototypes(prototypes), self.norm(samples)

    def searched_samples(self, samples: Samples) -> Floats32:
        return np.pad(samples.values, ((0, 0), (0, 1))) if self.metric == "dot" else samples.values

    def searched_prototypes(self, prototypes: Floats32) -> Floats32:
        """Points whose order by Euclidean distance is the prototypes' order by this metric.

        For the dot product, one more coordinate brings all prototypes to the same length.
        """
        if self.metric not in UNIT_METRICS:
            return prototypes
        squares = _squares(prototypes)
        if self.metric == "cosine":
            return (prototypes / np.sqrt(np.where(squares > 0, squares, 1))).astype(np.float32)
        return np.hstack([prototypes, np.sqrt(squares.max() - squares)], dtype=np.float32)

    def distances(self, searched: Floats32, prototypes: Floats32) -> Floats64:
        """The search's distances in the user's terms: 1 − cosine and 1 − x·w for those metrics."""
        distances = searched.astype(np.float64)
        if self.metric not in UNIT_METRICS:
            return distances * self.scale
        longest = float(_squares(prototypes).max()) if self.metric == "dot" else 1.0
        return (distances**2 + 1 - longest) / 2

    def between(self, a: Floats64, b: Floats64) -> Floats64:
        """The distance between two prototypes, pair by pair; 1 − cosine for the unit metrics."""
        if self.metric in UNIT_METRICS:
            return _squares(unit_length(a) - unit_length(b))[:, 0] / 2
        order = 1 if self.metric == "manhattan" else 2
        lengths: Floats64 = np.linalg.norm((a - b) / self.scale, order, axis=1)
        return lengths * self.scale


def _squares(table: Table) -> Floats64:
    squares: Floats64 = np.square(table, dtype=np.float64, order="C").sum(axis=1, keepdims=True)
    return squares


def unit_length(table: Table) -> Floats64:
    largest = np.abs(table).max(axis=1, keepdims=True).astype(np.float64)
    if (bad := ~np.isfinite(largest) | (largest == 0)).any():
        raise ValueError(
            f"Row {bad.argmax()} is all zeros, or holds NaN or infinity, so it has no direction. "
            "Drop it, or use metric='euclidean', which takes zeros and missing values."
        )
    # Squares of the raw values could overflow or vanish.
    shrunk: Floats64 = table / largest
    return shrunk / np.sqrt(_squares(shrunk))
