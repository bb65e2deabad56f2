"""Two snapshots side by side: of two dates, two runs or two settings."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.scoring import confusion
from kohmap.record import ChainRecord

from .cell import Cells
from .compare_maps import MapChange, map_change
from .language import _
from .summary import Summary, summarise

Counts = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Side(Summary):
    """A snapshot as it was made. So its cell is on its own day's map."""

    run: int
    """The one that stored it."""


@dataclass(frozen=True)
class DailyMove:
    date: date
    change: float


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
    calls: Counts
    """Days by `[first's forecast][second's forecast]`."""
    largest_gap: float
    """Between the probabilities that the two gave one regime."""
    first_difference: date | None
    """The first day whose probabilities differ."""


@dataclass(frozen=True)
class SettingChange:
    """A value is None if that side's release had no such setting, or left it unset."""

    name: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    one_source: bool
    """Whether both come from one chain as it stood after one run."""
    notices: tuple[str, ...]
    """Such as that a date has no snapshot, so that an earlier one stands for it."""
    price_change: float | None
    """From the first day to the second, adjusted for splits. None for two symbols."""
    largest_move: DailyMove | None
    """None unless the two days are more than one bar apart."""
    maps: MapChange | None
    incomparable: str | None
    """Why `maps` is None."""
    transitions: Counts
    """Overnight, by `[forecast][next day's forecast]`, from the earlier date to the later."""
    switches: tuple[Switch, ...]
    zone_switches: tuple[Switch, ...]
    missing_days: int
    """Trading days between the dates that have no snapshot, and so are in no transition."""
    agreement: Agreement | None
    """None within one chain, and where two share no day."""
    revised_closes: tuple[date, ...]
    """The dates for which the two sides hold different closes."""
    settings: tuple[SettingChange, ...]
    """Those in which the two sides differ."""


@dataclass(frozen=True)
class Pair:
    before: Cells
    after: Cells
    asked: tuple[date, date]
    chains: tuple[ChainRecord, ChainRecord] | None = None
    """Where the sides come from two runs or settings: both chains, up to the later date."""
    since: date = date.min
    """From when the two chains' forecasts are compared."""

    @classmethod
    def of(cls, chain: ChainRecord, first: date, second: date, other: ChainRecord | None) -> Self:
        """`first` is read from `other`, if given. Within one chain, the earlier date goes first."""
        start, end = sorted((first, second))
        if other is None:
            return cls(Cells(chain.as_of(start)), Cells(chain.as_of(end)), (start, end))
        before, after = Cells(other.as_of(first)), Cells(chain.as_of(second))
        # One date alone would compare one forecast, so it stands for all the days up to it.
        since = start if start < end else date.min
        return cls(before, after, (first, second), (other.as_of(end), chain.as_of(end)), since)

    @property
    def dates(self) -> list[date]:
        return sorted((self.before.snapshot.date, self.after.snapshot.date))

    @property
    def later(self) -> Cells:
        return max(self.after, self.before, key=lambda cells: cells.snapshot.date)


def compare(pair: Pair) -> Comparison:
    incomparable = _why_incomparable(pair.before, pair.after)
    chain, start = pair.later.chain, np.datetime64(pair.dates[0])
    dates, bars = chain.by_day["date"], chain.by_day["bar"]
    forecasts = chain.forecasts
    nights = np.flatnonzero((dates[:-1] >= start) & (np.diff(bars) == 1))
    trading_days = np.count_nonzero(chain.dates >= start)

    one_symbol = pair.before.chain.symbol == pair.after.chain.symbol

    def switches(column: str) -> tuple[Switch, ...]:
        names = chain.by_day[column]
        changed = (k for k in nights.tolist() if names[k] != names[k + 1])
        return tuple(Switch(dates.item(k + 1), names[k], names[k + 1]) for k in changed)

    return Comparison(
        before=_side(pair.before.chain),
        after=_side(pair.after.chain),
        one_source=pair.chains is None,
        notices=_replaced_dates(pair),
        price_change=_price_change(pair) if one_symbol else None,
        largest_move=_largest_move(pair) if one_symbol else None,
        maps=None if incomparable else map_change(pair.before, pair.after, pair.later),
        incomparable=incomparable,
        transitions=_counts(forecasts[nights], forecasts[nights + 1]),
        switches=switches("regime"),
        zone_switches=switches("zone"),
        missing_days=int(trading_days - np.count_nonzero(dates >= start)),
        agreement=_agreement(*pair.chains, pair.since) if pair.chains else None,
        revised_closes=_revised_closes(*pair.chains) if pair.chains else (),
        settings=_setting_changes(*pair.chains) if pair.chains else (),
    )


def _setting_changes(before: ChainRecord, after: ChainRecord) -> tuple[SettingChange, ...]:
    old, new = (
        {
            f"{table}.{key}": value
            for table, values in chain.stored_settings.items()
            for key, value in values.items()
        }
        for chain in (before, after)
    )
    differing = (name for name in old | new if old.get(name) != new.get(name))
    return tuple(SettingChange(name, old.get(name), new.get(name)) for name in differing)


def _side(chain: ChainRecord) -> Side:
    return Side(**vars(summarise(chain)), run=chain.day().run)


def _why_incomparable(before: Cells, after: Cells) -> str | None:
    """Why two maps cannot be compared cell by cell, if they cannot."""
    first, second = before.chain, after.chain
    if first.shape != second.shape:
        sizes = {"first": "{} × {}".format(*first.shape), "second": "{} × {}".format(*second.shape)}
        return _(
            "The maps cannot be compared: one has {first} cells and the other {second}.", **sizes
        )
    if before.anchored != after.anchored:
        return _("The maps cannot be compared: one is anchored and the other free.")
    if first.features != second.features:
        return _("The maps cannot be compared: they describe a day by different features.")
    if len({(one.settings.scaling, one.usual is None) for one in (first, second)}) > 1:
        return _("The maps cannot be compared: they scale the features differently.")
    return None


def _replaced_dates(pair: Pair) -> tuple[str, ...]:
    found = pair.before.snapshot.date, pair.after.snapshot.date
    return tuple(
        _("{asked} has no snapshot. The last before it, of {used}, stands in.", asked=a, used=b)
        for a, b in dict.fromkeys(zip(pair.asked, found, strict=True))
        if a != b
    )


def _price_change(pair: Pair) -> float:
    # Each side's own close, but one side's splits: a longer history may hold more of them.
    chain = pair.later.chain
    adjustments = chain.split_adjusted / chain.closes
    before, after = (
        side.chain.closes.item(-1) * adjustments[chain.dates.searchsorted(side.dates[-1])]
        for side in (pair.before, pair.after)
    )
    return float(after / before - 1)


def _largest_move(pair: Pair) -> DailyMove | None:
    chain = pair.later.chain
    first = int(chain.dates.searchsorted(np.datetime64(pair.dates[0])))
    moves = np.diff(np.log(chain.prices[first:]))
    if len(moves) < 2:
        return None
    largest = int(np.abs(moves).argmax())
    return DailyMove(chain.dates.item(first + 1 + largest), float(np.expm1(moves[largest])))


def _counts(first: NDArray[np.int64], second: NDArray[np.int64]) -> Counts:
    table = confusion(first, second, len(REGIMES)).tolist()
    return {
        name: dict(zip(REGIMES, row, strict=True)) for name, row in zip(REGIMES, table, strict=True)
    }


def _agreement(first: ChainRecord, second: ChainRecord, since: date) -> Agreement | None:
    dates, ours, theirs = np.intersect1d(
        first.by_day["date"], second.by_day["date"], True, return_indices=True
    )
    kept = dates >= np.datetime64(since)
    if not kept.any():
        return None
    dates, ours, theirs = dates[kept], ours[kept], theirs[kept]
    forecasts = first.forecasts[ours], second.forecasts[theirs]
    chances = [f"p_{name}" for name in REGIMES]
    gaps = abs(first.by_day.stack(*chances)[ours] - second.by_day.stack(*chances)[theirs]).max(1)
    return Agreement(
        start=dates[0].item(),
        end=dates[-1].item(),
        days=len(dates),
        same_share=float(np.equal(*forecasts).mean()),
        calls=_counts(*forecasts),
        largest_gap=float(gaps.max()),
        first_difference=dates[gaps > 0][0].item() if gaps.any() else None,
    )


def _revised_closes(first: ChainRecord, second: ChainRecord) -> tuple[date, ...]:
    if first.symbol != second.symbol:
        return ()
    dates, ours, theirs = np.intersect1d(first.dates, second.dates, True, return_indices=True)
    differ = first.closes[ours] != second.closes[theirs]
    return tuple(dates[differ].tolist())
