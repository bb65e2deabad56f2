"""Past days, each judged by its own time: by its own thresholds and its own usual volatility."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES, FeatureSettings

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
UNMATURED = -1
"""In place of a regime's number, until a horizon has passed."""


@dataclass(frozen=True, kw_only=True)
class DayOutcome:
    """What came over the horizon after a day. All is None until that has passed."""

    volatility: float | None = None
    multiple: float | None = None
    """The volatility over the day's usual. See `PastBars.multiples`."""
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
    def count(cls, past: "PastBars", bars: Ints) -> Self:
        bars = bars[past.regimes[bars] != UNMATURED]
        calm, normal, stress = np.bincount(past.regimes[bars], minlength=len(REGIMES)).tolist()
        multiple = None if past.multiples is None else median(past.multiples[bars])
        return cls(calm, normal, stress, median(past.outcomes[bars]), multiple)

    @property
    def days(self) -> int:
        return self.calm + self.normal + self.stress


class PastBars:
    """Each array has a row for each of a chain's bars."""

    def __init__(self, chain: ChainView) -> None:
        self.chain, self.horizon = chain, chain.horizon
        self.dates, self.outcomes = (to_numpy(chain.inputs[name]) for name in ("date", "outcome"))
        self.prices = chain.prices

    @cached_property
    def usual(self) -> Floats | None:
        """The usual volatility, which format 1 lacks."""
        inputs, name = self.chain.inputs, "usual_volatility"
        return to_numpy(inputs[name]) if name in inputs.column_names else None

    @cached_property
    def multiples(self) -> Floats | None:
        """The outcomes over the usual volatility. None where the settings fix the thresholds,
        since the outcome itself then tells the regime."""
        return (
            None if self.usual is None or self.chain.settings.cuts else self.outcomes / self.usual
        )

    @cached_property
    def regimes(self) -> Ints:
        """The number of the regime that followed, or UNMATURED."""
        regimes = regime_of(self.outcomes, self.chain.thresholds_by_bar)
        return np.where(np.isnan(self.outcomes), UNMATURED, regimes)

    @cached_property
    def changes(self) -> Floats:
        """Of the price over the horizon; NaN until that has passed."""
        changes = np.full(len(self.prices), np.nan)
        changes[: -self.horizon] = self.prices[self.horizon :] / self.prices[: -self.horizon] - 1
        return changes

    def outcome(self, bar: int) -> DayOutcome:
        if (regime := self.regimes.item(bar)) == UNMATURED:
            return DayOutcome()
        return DayOutcome(
            volatility=self.outcomes.item(bar),
            multiple=None if self.multiples is None else self.multiples.item(bar),
            regime=REGIMES[regime],
            change=self.changes.item(bar),
        )

    def episodes(self, bars: Ints) -> list[tuple[int, int]]:
        """The spans of `bars` in which each is less than a horizon after the one before.

        So two episodes share none of the days that followed their first days.
        """
        breaks = (bars[1:] - bars[:-1] >= self.horizon).nonzero()[0] + 1
        return list(pairwise([0, *breaks.tolist(), len(bars)])) if len(bars) else []

    def features(self, bars: slice) -> Floats:
        """Raw, a row for each feature. So that a quiet day of a wild year counts as quiet,
        volatilities and price moves are restated at the last bar's usual volatility."""
        features = self.chain.features
        values = np.array([to_numpy(self.chain.inputs[one.name])[bars] for one in features])
        if self.usual is None or not self.chain.settings.pull:
            return values
        ratio = self.usual[-1] / self.usual[bars]
        shift = np.log(ratio)
        settings = self.chain.settings
        columns = FeatureSettings(settings.lags, tuple(settings.indicators)).columns
        for row, feature, column in zip(values, features, columns, strict=True):
            if column.symbol:  # a second series, whose usual volatility is another
                continue
            if feature.unit == "log_percent":
                row += shift
            elif feature.unit != "number":
                row *= ratio
        return values


def median(values: NDArray[np.floating] | Ints) -> float | None:
    """numpy's own imports numpy.ma, which would show in `today`."""
    ordered = values.copy()
    ordered.sort()
    half = len(ordered) // 2
    return (ordered.item(half) + ordered.item(~half)) / 2 if len(ordered) else None


def day_numbers(chain: ChainView, column: str, codes: Sequence[str]) -> Ints:
    """Each snapshot's regime or zone, as its place in `codes`."""
    places = {code: place for place, code in enumerate(codes)}
    return np.fromiter(map(places.__getitem__, chain.days[column].to_pylist()), np.int64)


def regime_numbers(chain: ChainView) -> Ints:
    """Each snapshot's forecast."""
    return day_numbers(chain, "regime", REGIMES)
