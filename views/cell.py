"""What the cells of one day's map hold: their days, their profile and what came next."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.errors import InputError
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES

from .followed import UNMATURED, Followed, followed_by_cell, shades_of
from .profile import Level, Profiles

if TYPE_CHECKING:
    import pandas as pd

WEEK = 5
"""In trading days. A day is too short a step: the next cell mostly reflects one day's return."""


@dataclass(frozen=True)
class Episode:
    """Days in one cell, each less than a horizon after the one before."""

    first: datetime.date
    last: datetime.date
    days: int
    volatility: float | None
    """Over the horizon after the first day. None until that has passed, like the next two."""
    regime: str | None
    change: float | None


@dataclass(frozen=True)
class Destination:
    """A cell where the market stood a week later, and after how many of the days."""

    row: int
    col: int
    days: int
    regime: str | None
    """The one that most often followed that cell's own days."""


@dataclass(frozen=True)
class Cell:
    symbol: str
    date: datetime.date
    """Of the map."""
    row: int
    col: int
    days: int
    horizon: int
    followed: Followed
    profile: tuple[Level, ...]
    """The most unusual first."""
    episodes: tuple[Episode, ...]
    """The latest first."""
    destinations: tuple[Destination, ...]
    """The most frequent first."""
    dates: tuple[datetime.date, ...]


class Cells:
    """The map of a chain's last day. A `day` below is a number among its training days."""

    def __init__(self, chain: ChainView) -> None:
        self.chain, self.snapshot = chain, chain.snapshot()
        self.thresholds = chain.thresholds[-1]
        self.dates, self.closes, self.outcomes = (
            to_numpy(chain.inputs[name])[self.snapshot.bars]
            for name in ("date", "close", "outcome")
        )
        self.of_day = self.snapshot.cells.astype(np.int64)
        self.hits = np.bincount(self.of_day, minlength=len(self.snapshot.prototypes))
        self.followed = followed_by_cell(self.snapshot, chain, self.thresholds)
        self.shades = shades_of(self.snapshot, self.followed)
        self._regimes = regime_of(self.outcomes, self.thresholds)
        self._days = np.split(np.argsort(self.of_day, kind="stable"), self.hits.cumsum()[:-1])

    def days_in(self, cell: int) -> NDArray[np.int64]:
        return self._days[cell]

    def place(self, cell: int) -> tuple[int, int]:
        return divmod(int(cell), self.chain.shape[1])

    def regime(self, cell: int) -> str | None:
        """The one that most often followed the cell's days."""
        return REGIMES[self.shades[cell]] if self.shades[cell] < UNMATURED else None

    @cached_property
    def means(self) -> NDArray[np.float64]:
        """Raw, shape (features, cells); NaN for an empty cell."""
        sums = [
            np.bincount(self.of_day, values, len(self.hits)) for values in self.profiles.values.T
        ]
        return np.array(sums) / np.where(self.hits, self.hits, np.nan)

    @cached_property
    def gaps(self) -> NDArray[np.float64]:
        """The U-matrix: each prototype's mean distance to those of the cells that touch it."""
        rows, cols = self.chain.shape
        grid = self.snapshot.prototypes.reshape(rows, cols, -1)
        padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
        around = [
            np.linalg.norm(padded[down : down + rows, across : across + cols] - grid, axis=2)
            for down, across in np.ndindex(3, 3)
            if (down, across) != (1, 1)
        ]
        return np.nanmean(around, axis=0, dtype=np.float64).ravel()

    def describe(self, row: int, col: int, features: int | None = None) -> Cell:
        """With `features`, the profile keeps only that many."""
        rows, cols = self.chain.shape
        whole = isinstance(row, Integral) and isinstance(col, Integral)
        if not (whole and 0 <= row < rows and 0 <= col < cols):
            raise InputError(
                f"The map has no cell ({row}, {col}). "
                f"Choose a row from 0 to {rows - 1} and a column from 0 to {cols - 1}."
            )
        cell = row * cols + col
        days = self.days_in(cell)
        return Cell(
            self.chain.symbol,
            self.snapshot.date,
            *self.place(cell),
            days=len(days),
            horizon=self.chain.horizon,
            followed=Followed.count(self.outcomes[days], self.thresholds),
            profile=self.profiles.of(days, features) if len(days) else (),
            episodes=self._episodes(days) if len(days) else (),
            destinations=self._destinations(days),
            dates=tuple(self.dates[days].tolist()),
        )

    def frame(self) -> "pd.DataFrame":
        """A row per cell. The features are raw means, as in `means`."""
        import pandas as pd

        grid = pd.MultiIndex.from_product(list(map(range, self.chain.shape)), names=["row", "col"])
        columns = {
            "days": self.hits,
            "regime": list(map(self.regime, range(len(grid)))),
            **dict(zip(REGIMES, self.followed.T, strict=True)),
            "u_matrix": self.gaps,
            **{f.name: means for f, means in zip(self.chain.features, self.means, strict=True)},
        }
        return pd.DataFrame(columns, grid)

    def aftermath(self, day: int) -> tuple[float, str, float] | tuple[None, None, None]:
        """The volatility, its regime and the price's change over the horizon after a day."""
        end = day + self.chain.horizon
        if end >= len(self.closes):
            return None, None, None
        change = float(self.closes[end] / self.closes[day] - 1)
        return float(self.outcomes[day]), REGIMES[self._regimes[day]], change

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.chain.features, self.chain.feature_values()[self.snapshot.bars])

    def _episodes(self, days: NDArray[np.int64]) -> tuple[Episode, ...]:
        # A horizon apart, two episodes share none of the days that followed them.
        breaks = np.flatnonzero(np.diff(days) >= self.chain.horizon) + 1
        dates = self.dates[days].tolist()
        episodes = [
            Episode(dates[start], dates[stop - 1], stop - start, *self.aftermath(days[start]))
            for start, stop in pairwise([0, *breaks.tolist(), len(days)])
        ]
        return tuple(reversed(episodes))

    def _destinations(self, days: NDArray[np.int64]) -> tuple[Destination, ...]:
        later = days[days + WEEK < len(self.of_day)] + WEEK
        cells, counts = np.unique(self.of_day[later], return_counts=True)
        pairs = sorted(zip(cells.tolist(), counts.tolist(), strict=True), key=lambda p: -p[1])
        return tuple(Destination(*self.place(c), count, self.regime(c)) for c, count in pairs)
