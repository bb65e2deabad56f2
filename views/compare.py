"""Two snapshots side by side: of two dates, two runs or two settings."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.scoring import confusion

from .cell import Cells
from .compare_maps import MapChange, map_change, obstacle

Counts = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Side:
    symbol: str
    chain: str
    run: int
    """The one that stored the snapshot."""
    date: date
    close: float
    row: int
    col: int
    regime: str
    p_calm: float
    p_normal: float
    p_stress: float
    cut_low: float
    cut_high: float
    horizon: int


@dataclass(frozen=True)
class Switch:
    date: date
    before: str
    after: str


@dataclass(frozen=True)
class Agreement:
    """The forecasts of two runs or settings on the days that both have stored."""

    start: date
    end: date
    days: int
    same_share: float
    forecasts: Counts
    """Days by `[first's forecast][second's forecast]`."""
    largest_gap: float
    """Between the probabilities that the two gave one regime."""
    first_difference: date | None
    """The first day whose probabilities differ."""


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    maps: MapChange | None
    incomparable: str | None
    """Why `maps` is None."""
    transitions: Counts
    """Overnight, by `[forecast][next day's forecast]`, from the earlier date to the later."""
    switches: tuple[Switch, ...]
    missing_days: int
    """Trading days between the dates that have no snapshot, and so are in no transition."""
    agreement: Agreement | None
    """None within one chain, and where two share no day."""
    revised_closes: tuple[date, ...]
    """The dates for which the two sides hold different closes."""


@dataclass(frozen=True)
class Pair:
    before: Cells
    after: Cells
    rivals: tuple[ChainView, ChainView] | None = None
    """Where the sides come from two runs or settings: both chains, up to the later date."""
    since: date = date.min
    """From when the rivals' forecasts are compared."""

    @classmethod
    def of(cls, chain: ChainView, first: date, second: date, other: ChainView | None) -> Self:
        """`first` is read from `other`, if given. Within one chain, the earlier date goes first."""
        if other is None:
            early, late = (Cells(chain.as_of(day)) for day in sorted((first, second)))
            return cls(early, late)
        before, after = Cells(other.as_of(first)), Cells(chain.as_of(second))
        start, end = sorted((first, second))
        # One date alone would compare one forecast, so it stands for all the days up to it.
        since = start if start < end else date.min
        return cls(before, after, (other.as_of(end), chain.as_of(end)), since)

    @property
    def dates(self) -> list[date]:
        return sorted((self.before.snapshot.date, self.after.snapshot.date))

    @property
    def later(self) -> Cells:
        return max(self.after, self.before, key=lambda cells: cells.snapshot.date)


def compare(pair: Pair) -> Comparison:
    before, after = pair.before.chain, pair.after.chain
    reason = obstacle(before, after)
    chain, start = pair.later.chain, np.datetime64(pair.dates[0])
    dates, bars = to_numpy(chain.days["date"]), to_numpy(chain.days["bar"])
    forecasts = regime_numbers(chain)
    nights = np.flatnonzero((dates[:-1] >= start) & (np.diff(bars) == 1))
    trading_days = np.count_nonzero(to_numpy(chain.inputs["date"]) >= start)
    return Comparison(
        before=_side(before),
        after=_side(after),
        maps=None if reason else map_change(pair.before, pair.after),
        incomparable=reason and f"The maps cannot be compared: {reason}.",
        transitions=_counts(forecasts[nights], forecasts[nights + 1]),
        switches=tuple(
            Switch(
                dates[night + 1].item(), REGIMES[forecasts[night]], REGIMES[forecasts[night + 1]]
            )
            for night in nights[forecasts[nights] != forecasts[nights + 1]]
        ),
        missing_days=int(trading_days - np.count_nonzero(dates >= start)),
        agreement=_agreement(*pair.rivals, pair.since) if pair.rivals else None,
        revised_closes=_revised_closes(*pair.rivals) if pair.rivals else (),
    )


def regime_numbers(chain: ChainView) -> NDArray[np.int64]:
    """Each snapshot's forecast, as its place in `REGIMES`."""
    return np.array([*map(REGIMES.index, chain.days["regime"].to_pylist())])


def _side(chain: ChainView) -> Side:
    day = vars(chain.day()) | {"close": chain.inputs["close"][-1].as_py()}
    return Side(
        symbol=chain.symbol,
        chain=chain.name,
        horizon=chain.horizon,
        **{name: day[name] for name in Side.__dataclass_fields__ if name in day},
    )


def _counts(first: NDArray[np.int64], second: NDArray[np.int64]) -> Counts:
    table = confusion(first, second, len(REGIMES)).tolist()
    return {
        name: dict(zip(REGIMES, row, strict=True)) for name, row in zip(REGIMES, table, strict=True)
    }


def _agreement(first: ChainView, second: ChainView, since: date) -> Agreement | None:
    dates, ours, theirs = np.intersect1d(
        to_numpy(first.days["date"]), to_numpy(second.days["date"]), True, return_indices=True
    )
    kept = dates >= np.datetime64(since)
    if not kept.any():
        return None
    dates, ours, theirs = dates[kept], ours[kept], theirs[kept]
    forecasts = regime_numbers(first)[ours], regime_numbers(second)[theirs]
    gaps = np.max(
        [
            np.abs(to_numpy(first.days[column])[ours] - to_numpy(second.days[column])[theirs])
            for column in (f"p_{name}" for name in REGIMES)
        ],
        axis=0,
    )
    return Agreement(
        start=dates[0].item(),
        end=dates[-1].item(),
        days=len(dates),
        same_share=float(np.equal(*forecasts).mean()),
        forecasts=_counts(*forecasts),
        largest_gap=float(gaps.max()),
        first_difference=dates[gaps > 0][0].item() if gaps.any() else None,
    )


def _revised_closes(first: ChainView, second: ChainView) -> tuple[date, ...]:
    if first.symbol != second.symbol:
        return ()
    dates, ours, theirs = np.intersect1d(
        to_numpy(first.inputs["date"]), to_numpy(second.inputs["date"]), True, return_indices=True
    )
    differ = to_numpy(first.inputs["close"])[ours] != to_numpy(second.inputs["close"])[theirs]
    return tuple(dates[differ].tolist())
