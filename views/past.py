"""What followed past days, each judged by its own time."""

from dataclasses import dataclass
from statistics import median
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.record import UNMATURED, ChainRecord, Floats, Ints

from .cell_risk import regime_counts


@dataclass(frozen=True, kw_only=True)
class DayOutcome:
    """What came over the horizon after a day. All is None until that has passed."""

    volatility: float | None = None
    multiple: float | None = None
    """The volatility over the day's usual. See `ChainRecord.multiples`."""
    regime: str | None = None
    change: float | None = None
    """Of the price."""


@dataclass(frozen=True)
class Followed:
    """Of some matured days, how many were followed by each regime."""

    calm: int
    normal: int
    stress: int
    median_volatility: float | None
    median_multiple: float | None

    @classmethod
    def count(cls, chain: ChainRecord, bars: Ints) -> Self:
        return cls.count_each(chain, bars, np.zeros_like(bars), 1)[0]

    @classmethod
    def count_each(cls, chain: ChainRecord, bars: Ints, groups: Ints, size: int) -> list[Self]:
        """`groups` puts each of the bars in one of `size` groups."""
        matured = chain.regimes[bars] != UNMATURED
        bars, groups = bars[matured], groups[matured]
        counts = regime_counts(groups, chain.regimes[bars], size).T.tolist()
        volatilities, multiples = (
            [None] * size if values is None else _medians(values[bars], groups, size)
            for values in (chain.outcomes, chain.multiples)
        )
        return [*map(cls, *counts, volatilities, multiples)]

    @property
    def days(self) -> int:
        return self.calm + self.normal + self.stress


def outcome_of(chain: ChainRecord, bar: int) -> DayOutcome:
    if (regime := chain.regimes.item(bar)) == UNMATURED:
        return DayOutcome()
    return DayOutcome(
        volatility=chain.outcomes.item(bar),
        multiple=None if chain.multiples is None else chain.multiples.item(bar),
        regime=REGIMES[regime],
        change=chain.changes.item(bar),
    )


def in_last_shares(chain: ChainRecord) -> Floats:
    """The closes as they are drawn: adjusted for splits, so that the last is as traded."""
    return np.asarray(chain.split_adjusted * (chain.closes[-1] / chain.split_adjusted[-1]))


def episode_starts(bars: Ints, horizon: int) -> Ints:
    """The places in `bars` of those that are at least a horizon after the one before.

    So two episodes share none of the days that followed their first days.
    """
    return np.flatnonzero(np.diff(bars, prepend=-horizon) >= horizon)


def median_of(values: NDArray[Any]) -> float | None:
    return float(median(values.tolist())) if len(values) else None


def _medians(values: Floats, groups: Ints, size: int) -> list[float | None]:
    counts, order = np.bincount(groups, minlength=size), values.argsort()
    # A stable sort of so small a type is a radix sort. The last value is for the empty groups.
    ordered = np.append(values[order[groups[order].astype(np.int16).argsort(kind="stable")]], 0)
    starts = counts.cumsum() - counts
    medians = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return [medians.item(k) if count else None for k, count in enumerate(counts.tolist())]
