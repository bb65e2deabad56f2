"""A chain's stored forecasts as arrays, and what followed them. Needs numpy only."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError
from kohmap.features.regimes import regime_of

from ..sample.levels import SHORT_SPANS
from .scoring import Floats, Ints, brier_losses, smooth

Side = Literal["long", "short"]
SIGNS: dict[Side, int] = {"long": 1, "short": -1}
"""What a position gains when the price gains 1."""


@dataclass(frozen=True)
class History:
    """A value for each bar."""

    dates: NDArray[Any]
    closes: Floats
    untraded_gaps: Floats
    """The logarithm of an overnight fall that was never traded back; 0 or NaN without one."""
    outcomes: Floats
    """The volatility of the next `horizon` bars; NaN until they have passed."""
    horizon: int


@dataclass(frozen=True)
class RegimeChances:
    """All that the skill is judged by. Each array has a row for each snapshot."""

    history: History
    dates: NDArray[np.datetime64]
    days: Ints
    """The snapshots' rows among the bars."""
    thresholds: Floats
    probabilities: Floats
    frequencies: Floats

    def take(self, rows: NDArray[Any] | slice) -> Self:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return type(self)(arrays.pop("history"), *(values[rows] for values in arrays.values()))

    def between(self, start: date | None, end: date | None) -> Self:
        if start and end and start > end:
            raise InputError(f"--from {start} is later than --to {end}. Swap them.")
        first, last = np.datetime64(start or date.min), np.datetime64(end or date.max)
        return self.take(
            slice(self.dates.searchsorted(first), self.dates.searchsorted(last, "right"))
        )

    def matured(self) -> Self:
        return self.take(slice(np.count_nonzero(~np.isnan(self.outcomes))))

    @property
    def outcomes(self) -> Floats:
        return self.history.outcomes[self.days]

    @cached_property
    def truth(self) -> Ints:
        """The regime that followed each matured day."""
        return regime_of(self.outcomes, self.thresholds)

    @property
    def present(self) -> Ints:
        """The regime of the horizon that ended on each day."""
        return regime_of(self.history.outcomes[self.days - self.history.horizon], self.thresholds)

    @cached_property
    def losses(self) -> tuple[Floats, Floats]:
        """Each matured day's Brier score: the forecast's, and the class frequencies'."""
        reference = smooth(self.frequencies)
        return brier_losses(self.probabilities, self.truth), brier_losses(reference, self.truth)

    @property
    def block(self) -> int:
        """The bootstrap's: outcomes overlap for a horizon, and volatility lingers for longer."""
        return max(63, 3 * self.history.horizon)


@dataclass(frozen=True)
class StoredForecasts(RegimeChances):
    """What a chain's format lacks is NaN."""

    regimes: Ints
    equal_weights: Floats
    p_bull: Floats
    volatility_range: Floats
    price_range: Floats
    """As changes of the close."""
    p_fall: Floats
    var: Floats
    """(snapshots, spans, `VAR_LEVELS`)."""
    shortfall: Floats
    """For the first two spans."""
    var_short: Floats
    """Of a short position. Like `var`, but of the first two spans and the first level only."""

    @property
    def spans(self) -> tuple[int, int, int]:
        return *SHORT_SPANS, self.history.horizon

    @property
    def has_risk(self) -> bool:
        return not np.isnan(self.p_fall).any()

    @cached_property
    def returns(self) -> Floats:
        """The change of the close over each of `spans` after each day; NaN if not yet known."""
        closes = np.concatenate([self.history.closes, np.full(max(self.spans), np.nan)])
        return np.asarray(closes[self.days[:, None] + self.spans] / closes[self.days, None] - 1)

    def position(self, side: Side) -> tuple[Floats, Floats]:
        """Its gains (snapshots, spans), NaN where they or its VaR are not known; and that VaR."""
        var = self.var if side == "long" else self.var_short
        gains = SIGNS[side] * self.returns[:, : var.shape[1]]
        return np.where(np.isnan(var[:, :, 0]), np.nan, gains), var
