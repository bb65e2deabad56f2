"""What marks a cell: how its days' features stand among those of all days."""

from dataclasses import dataclass

import numpy as np

from .names import feature_titles
from .past import Ints, PastDays


@dataclass(frozen=True)
class Level:
    """One feature in one cell, in the units of `PastDays.features`."""

    name: str
    title: str
    unit: str
    mean: float
    usual: float
    """The median of all training days."""
    rank: float
    """The share of training days that lie below the mean; ties count half."""


class Profiles:
    def __init__(self, past: PastDays, bars: slice, cell_of_day: Ints, hits: Ints) -> None:
        self._features, self._titles = past.chain.features, feature_titles(past.chain)
        values = past.features(bars)
        sums = [np.bincount(cell_of_day, row, len(hits)) for row in values]
        self.means = np.array(sums) / np.where(hits, hits, np.nan)
        """Shape (features, cells); NaN for an empty cell."""
        values.sort()
        below = [
            row.searchsorted(means, "left") + row.searchsorted(means, "right")
            for row, means in zip(values, self.means, strict=True)
        ]
        self._ranks = np.array(below) / (2 * len(cell_of_day))
        self._usual = values[:, len(cell_of_day) // 2].tolist()

    def of(self, cell: int, count: int | None = None) -> tuple[Level, ...]:
        """The most unusual first."""
        means, ranks = self.means[:, cell].tolist(), self._ranks[:, cell].tolist()
        levels = []
        for k in sorted(range(len(ranks)), key=lambda k: -abs(ranks[k] - 0.5))[:count]:
            name, unit = self._features[k].name, self._features[k].unit
            levels.append(Level(name, self._titles[name], unit, means[k], self._usual[k], ranks[k]))
        return tuple(levels)
