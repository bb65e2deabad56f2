"""What the baselines may learn from on each day, and when they are refitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kohmap.features.prices import Prices
from kohmap.features.regimes import regime_of
from kohmap.features.settings import YEAR

from .memo import Memo
from .scoring import Floats, Ints

_LONG, _SLOWER = 30 * YEAR, 24
"""After so many snapshots a new day changes a fit little, and refits are this much rarer."""


@dataclass(frozen=True)
class Past:
    bars: pd.DataFrame
    outcomes: Floats
    thresholds: Floats
    """A pair for each bar."""
    first_row: int
    first_day: int
    window: int
    horizon: int
    shape: tuple[int, int]
    cells: Ints
    """Each bar's row and column on its own day's map; −1 where it has no snapshot."""
    memo: Memo

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.bars)

    @cached_property
    def regimes(self) -> Ints:
        """What followed each matured bar, by its own thresholds."""
        return regime_of(self.outcomes, self.thresholds)

    def training_rows(self, days: Ints, first: int) -> tuple[Ints, Ints]:
        """The start and stop of each day's matured training rows."""
        starts = np.maximum(first, days + 1 - self.window)
        return starts, np.maximum(starts, days + 1 - self.horizon)

    def fitted_on(self, days: Ints, every: int) -> Ints:
        """Each day's last refit. They count from the first possible snapshot, whatever is asked."""
        ages = days - self.first_day
        return days - np.where(ages < _LONG, ages % every, (ages - _LONG) % (_SLOWER * every))

    def refits(self, days: Ints, every: int, first: int) -> tuple[Ints, Ints]:
        """For each fit, a start and a stop: of its stretch of `days`, and of its rows."""
        fitted_on = self.fitted_on(days, every)
        changes = np.flatnonzero(np.diff(fitted_on, prepend=-1))
        parts = np.column_stack([changes, np.append(changes[1:], len(days))])
        return parts, np.column_stack(self.training_rows(fitted_on[changes], first))
