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
    def __init__(self, chain: ChainRecord, bars: slice, cell_of_day: Ints, hits: Ints) -> None:
        titles = feature_titles(chain)
        self._features = [(one.name, titles[one.name], one.unit) for one in chain.features]
        values = _restated(chain, bars)
        sums = [np.bincount(cell_of_day, row, len(hits)) for row in values]
        self.means = np.array(sums) / np.where(hits, hits, np.nan)
        """Shape (features, cells); NaN for an empty cell."""
        values.sort()
        below = [
            row.searchsorted(means, "left") + row.searchsorted(means, "right")
            for row, means in zip(values, self.means, strict=True)
        ]
        self._ranks = np.array(below) / (2 * len(cell_of_day))
        self._order = np.argsort(-np.abs(self._ranks - 0.5), axis=0, kind="stable")
        self._usual = values[:, len(cell_of_day) // 2].tolist()

    def of(self, cell: int, count: int | None = None) -> tuple[Level, ...]:
        """The most unusual first."""
        means, ranks = self.means[:, cell].tolist(), self._ranks[:, cell].tolist()
        levels = []
        for k in self._order[:count, cell].tolist():
            name, title, unit = self._features[k]
            levels.append(Level(name, title, unit, means[k], self._usual[k], ranks[k]))
        return tuple(levels)


def _restated(chain: ChainRecord, bars: slice) -> Floats:
    """Raw, a row for each feature. So that a quiet day of a wild year counts as quiet,
    volatilities and price moves are restated at the last bar's usual volatility."""
    values, settings = np.array(chain.feature_values()[bars].T), chain.settings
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
