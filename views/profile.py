"""What marks a cell: how its days' features stand among those of all days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.records import Feature


@dataclass(frozen=True)
class Level:
    """One feature in one cell, in raw units."""

    name: str
    title: str
    unit: str
    mean: float
    usual: float
    """The median of all training days."""
    rank: float
    """The share of training days that lie below the mean; ties count half."""


class Profiles:
    def __init__(self, features: Sequence[Feature], values: NDArray[np.float64]) -> None:
        """`values` has a row for each training day."""
        self.features, self.values = features, values
        self._ordered = np.sort(np.ascontiguousarray(values.T))

    def of(self, days: NDArray[np.int64], count: int | None = None) -> tuple[Level, ...]:
        """The features of some days, the most unusual first."""
        total, levels = len(self.values), []
        means = self.values[days].mean(axis=0).tolist()
        for feature, mean, ordered in zip(self.features, means, self._ordered, strict=True):
            below = int(ordered.searchsorted(mean, "left") + ordered.searchsorted(mean, "right"))
            numbers = mean, float(ordered[total // 2]), below / (2 * total)
            levels.append(Level(feature.name, feature.title, feature.unit, *numbers))
        return tuple(sorted(levels, key=lambda level: -abs(level.rank - 0.5))[:count])
