"""What followed past days, each judged by its own time."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.record import UNMATURED, ChainRecord, Floats, Ints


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
        bars = bars[chain.regimes[bars] != UNMATURED]
        calm, normal, stress = np.bincount(chain.regimes[bars], minlength=len(REGIMES)).tolist()
        multiple = None if chain.multiples is None else median_of(chain.multiples[bars])
        return cls(calm, normal, stress, median_of(chain.outcomes[bars]), multiple)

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


def find_episodes(bars: Ints, horizon: int) -> list[tuple[int, int]]:
    """The spans of `bars` in which each is less than a horizon after the one before.

    So two episodes share none of the days that followed their first days.
    """
    breaks = (bars[1:] - bars[:-1] >= horizon).nonzero()[0] + 1
    return list(pairwise([0, *breaks.tolist(), len(bars)])) if len(bars) else []


def median_of(values: NDArray[Any]) -> float | None:
    return float(median(values.tolist())) if len(values) else None
