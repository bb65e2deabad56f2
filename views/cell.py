"""What the cells of one day's map hold: their days, their profile and what came next."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError
from kohmap.features.scaling import Scaler
from kohmap.features.settings import REGIMES
from kohmap.model.zones import ZONES, cell_zones, follow_zones
from kohmap.record import ChainRecord, Floats, Ints

from .cell_risk import UNKNOWN_SHADE, regime_counts, risk_levels, shades_of
from .past import DayOutcome, Followed, episode_starts, outcome_of
from .profile import Level, Profiles

WEEK = 5
"""In trading days. A day is too short a step: the next cell mostly reflects one day's return."""


@dataclass(frozen=True)
class Episode(DayOutcome):
    """Days in one cell, each less than a horizon after the one before, and what followed the
    first."""

    first: datetime.date
    last: datetime.date
    days: int


@dataclass(frozen=True)
class Destination:
    """A cell where the market stood five trading days later, and after how many of the days."""

    row: int
    col: int
    days: int
    regime: str | None
    """That cell's shade."""
    zone: str | None


@dataclass(frozen=True)
class Cell:
    symbol: str
    date: datetime.date
    """Of the map."""
    row: int
    col: int
    zone: str | None
    """None on a free map."""
    days: int
    episode_count: int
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
    """The map of a chain's last day. A `day` below is a number among its training days, by which
    `dates`, `closes` (the model's), `regimes` and `of_day` run."""

    def __init__(self, chain: ChainRecord) -> None:
        self.chain, self.snapshot = chain, chain.snapshot()
        self.anchored = bool(chain.settings.pull)
        bars = self.snapshot.bars
        self.dates, self.closes = self.chain.dates[bars], self.chain.prices[bars]
        self.regimes = self.chain.regimes[bars]
        self.of_day = self.snapshot.cells.astype(np.int64)
        self.hits = np.bincount(self.of_day, minlength=len(self.snapshot.prototypes))
        self.levels = risk_levels(self.of_day, self.regimes, chain.shape)
        self.shades = shades_of(self.levels)

    def days_in(self, cell: int) -> Ints:
        return np.flatnonzero(self.of_day == cell)

    def place(self, cell: int) -> tuple[int, int]:
        return divmod(int(cell), self.chain.shape[1])

    def regime(self, cell: int) -> str | None:
        """The cell's shade."""
        shade: int = self.shades.item(cell)
        return None if shade == UNKNOWN_SHADE else REGIMES[shade]

    @cached_property
    def zones(self) -> list[str | None]:
        """Of each cell. A free map has none."""
        numbers = cell_zones(self.chain.shape).tolist()
        return [ZONES[number] if self.anchored else None for number in numbers]

    @cached_property
    def day_zones(self) -> Ints:
        """The number of each day's zone: as in `history`, or by this map if it has no snapshot."""
        zones = follow_zones(self.of_day, self.chain.shape).astype(np.int64)
        days = self.chain.by_day["bar"] - self.snapshot.first_bar
        zones[days[days >= 0]] = self.chain.zones[days >= 0]
        return zones

    @cached_property
    def followed(self) -> Ints:
        return regime_counts(self.of_day, self.regimes, len(self.hits))

    @cached_property
    def outcomes(self) -> list[Followed]:
        """What followed the days of each cell."""
        bars = self.snapshot.first_bar + np.arange(len(self.of_day))
        return Followed.count_each(self.chain, bars, self.of_day, len(self.hits))

    @cached_property
    def episodes(self) -> Ints:
        """A row for each: its cell, its first and last day, and its number of days. They run by
        cell, the latest first."""
        days, horizon = self.snapshot.cells.argsort(kind="stable"), self.chain.horizon
        cells = self.of_day[days]
        # Laid end to end, with more than a horizon between one cell's days and the next's.
        starts = episode_starts(days + cells * (len(days) + horizon), horizon)
        stops = np.append(starts[1:], len(days))
        rows = np.column_stack([cells[starts], days[starts], days[stops - 1], stops - starts])
        return rows[np.lexsort((-starts, cells[starts]))]

    @cached_property
    def moves(self) -> Ints:
        """A row for each pair of cells a week apart: the earlier, the later, and on how many days.
        They run by the earlier cell, the most frequent first."""
        size = len(self.hits)
        pairs, days = np.unique(self.of_day[:-WEEK] * size + self.of_day[WEEK:], return_counts=True)
        earlier, later = np.divmod(pairs, size)
        return np.column_stack([earlier, later, days])[np.lexsort((-days, earlier))]

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.chain, self.snapshot.bars, self.of_day, self.hits)

    @cached_property
    def scaler(self) -> Scaler:
        """That of the snapshot's own day."""
        features, settings = self.chain.features, self.chain.settings
        return Scaler(
            self.snapshot.center,
            self.snapshot.spread,
            np.array([feature.weight for feature in features]),
            np.array([feature.asinh for feature in features]),
            settings.clip,
            unit_length=settings.scaling == "unit",
        )

    @property
    def raw_prototypes(self) -> Floats:
        return self.unscale(self.snapshot.prototypes[:, : len(self.chain.features)])

    def unscale(self, prototypes: NDArray[np.float32]) -> Floats:
        """Anchors extrapolate an empty cell's prototype, so that its RSI could exceed 100. All but
        volatilities are therefore kept within what the days have shown."""
        raw = self.scaler.unscale(prototypes)
        if not self.anchored:
            return raw
        seen = self.chain.feature_values()[self.snapshot.bars]
        bounded = [feature.unit != "log_percent" for feature in self.chain.features]
        return np.where(bounded, raw.clip(seen.min(axis=0), seen.max(axis=0)), raw)

    @cached_property
    def gaps(self) -> Floats:
        """The U-matrix: each prototype's mean distance to those of the cells that touch it, in the
        features alone, since on the axes it never moves."""
        rows, cols = self.chain.shape
        grid = self.snapshot.prototypes.reshape(rows, cols, -1)[..., : len(self.chain.features)]
        padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
        around = [
            np.linalg.norm(padded[down : down + rows, across : across + cols] - grid, axis=2)
            for down, across in np.ndindex(3, 3)
            if (down, across) != (1, 1)
        ]
        return np.nanmean(around, axis=0, dtype=np.float64).ravel()

    def after(self, day: int) -> DayOutcome:
        return outcome_of(self.chain, self.snapshot.first_bar + day)

    def after_days(self, days: Ints) -> Followed:
        return Followed.count(self.chain, self.snapshot.first_bar + days)

    def describe(self, row: int, col: int) -> Cell:
        rows, cols = self.chain.shape
        whole = isinstance(row, Integral) and isinstance(col, Integral)
        if not (whole and 0 <= row < rows and 0 <= col < cols):
            raise InputError(
                f"The map has no cell ({row}, {col}). "
                f"Choose a row from 0 to {rows - 1} and a column from 0 to {cols - 1}."
            )
        cell = row * cols + col
        days = self.days_in(cell)
        episodes, moves = (
            table[table[:, 0] == cell, 1:].tolist() for table in (self.episodes, self.moves)
        )
        return Cell(
            self.chain.symbol,
            self.snapshot.date,
            *self.place(cell),
            zone=self.zones[cell],
            days=len(days),
            episode_count=len(episodes),
            horizon=self.chain.horizon,
            followed=self.outcomes[cell],
            profile=self.profiles.of(cell) if len(days) else (),
            episodes=tuple(starmap(self._episode, episodes)),
            destinations=tuple(starmap(self._destination, moves)),
            dates=tuple(self.dates[days].tolist()),
        )

    def _episode(self, first: int, last: int, days: int) -> Episode:
        span = self.dates.item(first), self.dates.item(last), days
        return Episode(*span, **vars(self.after(first)))

    def _destination(self, cell: int, days: int) -> Destination:
        return Destination(*self.place(cell), days, self.regime(cell), self.zones[cell])
