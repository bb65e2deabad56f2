"""What marks a cell: how its days' features stand among those of all days."""

from dataclasses import dataclass

import numpy as np

from kohmap.features.settings import FeatureSettings
from kohmap.record import ChainRecord, Floats, Ints

from .names import feature_titles


@dataclass(frozen=True)
class Level:
    """One feature in one cell, in the units of `_restated`."""

    name: str
    title: str
    unit: str
    mean: float
    usual: float
    """The median of all training days."""
    rank: float
    """The share of training days that lie below the mean; ties count half."""


class Profiles:
    """Its arrays have a row for each feature and a column for each cell."""

    def __init__(self, chain: ChainRecord, bars: slice, cell_of_day: Ints, hits: Ints) -> None:
        self._features, values = chain.features, _restated(chain, bars)
        self.titles = [*feature_titles(chain).values()]
        sums = [np.bincount(cell_of_day, row, len(hits)) for row in values]
        self.means = np.array(sums) / np.where(hits, hits, np.nan)
        """NaN for an empty cell."""
        values.sort()
        self._sorted, self.usual = values, values[:, len(cell_of_day) // 2].tolist()

    def ranked(self, cells: Ints | list[int]) -> tuple[Ints, Floats, Floats]:
        """For those cells: the features' numbers, the most unusual first, their means and ranks."""
        below = [
            row.searchsorted(means, "left") + row.searchsorted(means, "right")
            for row, means in zip(self._sorted, self.means[:, cells], strict=True)
        ]
        ranks = np.array(below) / (2 * self._sorted.shape[1])
        order = np.argsort(-np.abs(ranks - 0.5), axis=0, kind="stable")
        return order, self.means[order, cells], np.take_along_axis(ranks, order, axis=0)

    def of(self, cell: int) -> tuple[Level, ...]:
        """The most unusual first."""
        levels = []
        for k, mean, rank in zip(*(one[:, 0].tolist() for one in self.ranked([cell])), strict=True):
            one = self._features[k]
            levels.append(Level(one.name, self.titles[k], one.unit, mean, self.usual[k], rank))
        return tuple(levels)


def _restated(chain: ChainRecord, bars: slice) -> Floats:
    """Raw, a row for each feature. So that a quiet day of a wild year counts as quiet,
    volatilities and price moves are restated at the last bar's usual volatility."""
    values, settings = chain.feature_values()[bars].T, chain.settings
    if chain.usual is None or not settings.pull:
        return values
    ratio = chain.usual[-1] / chain.usual[bars]
    columns = FeatureSettings(settings.lags, tuple(settings.indicators)).columns
    for row, feature, column in zip(values, chain.features, columns, strict=True):
        if column.symbol:  # a second series, whose usual volatility is another
            continue
        if feature.unit == "log_percent":
            row += np.log(ratio)
        elif feature.unit != "number":
            row *= ratio
    return values
