"""How a chain stands to the rest of the store: whether it is still the latest word."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from kohmap.data.breaks import has_trades
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Chain, State, digest_members
from kohmap.data.store.schema import StoredBar, TradedBar
from kohmap.errors import StoreError
from kohmap.features.settings import Indicator
from kohmap.model.settings import MODEL

from .columns import Columns

_SKIPS_IDLE_BARS = 3
"""The first model that left out the bars without trades."""


@dataclass(frozen=True)
class Status:
    last_stored: date
    """Of the store's last bar, which may be later than the chain's."""
    newer_bars: bool = False
    """Whether there are bars with trades that the chain lacks."""
    idle_until: date | None = None
    """The last of the bars without trades that follow the chain's last day."""
    revised: bool = False
    earlier_release: bool = False
    unfinished: bool = False
    """Whether the chain is being computed again, or was when its run stopped."""
    ended: tuple[tuple[str, date], ...] = ()
    """The second series that have gone stale, each with its last day."""
    redeclared: bool = False
    """Whether the symbol's kind or its dividends have changed since the chain's last run."""
    members_changed: bool = False
    """Whether a basket's members, or their bars, have changed since the chain's last run."""


@dataclass(frozen=True)
class SettingsCheck:
    """Why the settings file that a reader named is not the chain's own."""

    file: str
    differing: tuple[str, ...] = ()
    error: str | None = None


def find_status(
    series: SeriesStore, state: State, name: str, seen: Columns, asked: date | None
) -> Status:
    """`seen` are the chain's bars, as of the day that was `asked` for."""
    chain, day = state.chains[name], seen["date"][-1]
    last = Columns.stored(series, state.bars, ["date"]).row(-1)["date"]
    end, is_current = min(last, asked or last), chain.bars_fingerprint == state.bars_fingerprint
    newer, idle_until, revised = False, None, False
    if day < np.datetime64(end) or not is_current:
        bars = Columns.of(StoredBar.conform(series.table(state.bars)))
        dates = bars["date"]
        traded = has_trades(*bars.stack("high", "low", "close", "volume", "split").T)
        later = (dates > day) & (dates <= np.datetime64(end))
        newer = asked is None and bool(traded[later].any())
        if np.is_busday(dates[later]).any() and not traded[later].any():
            idle_until = dates[later].item(-1)
        counted = (traded | (chain.model < _SKIPS_IDLE_BARS)) & (dates <= day)
        revised = not is_current and _differ(bars, counted, seen)
    redeclared = chain.reference_digest != state.reference.digest
    unfinished, ended = name in state.unfinished, find_ended(series, chain, day.item())
    status = Status(last, newer, idle_until, revised, chain.model < MODEL, unfinished, ended)
    if basket := state.reference.basket:
        has_moved_on = asked is None and _members_changed(series, basket.amounts, state)
        return replace(status, members_changed=redeclared or has_moved_on)
    return replace(status, redeclared=redeclared)


def _members_changed(series: SeriesStore, members: Iterable[str], state: State) -> bool:
    try:
        states = [series.store.series(symbol).state() for symbol in members]
    except StoreError:  # a member's damage must not stop the basket's card
        return True
    return state.members_digest != digest_members(states)


def _differ(bars: Columns, counted: np.ndarray, seen: Columns) -> bool:
    for name in TradedBar.schema().names:
        if not np.array_equal(bars[name][counted], seen[name], equal_nan=True):
            return True
    declared, applied = bars["split"][counted][1:], seen["adjustment"][1:] / seen["adjustment"][:-1]
    is_provisional = bool(bars["provisional"][counted][-1])
    is_declared = (declared > 0) & (seen["break_kind"][1:] != "dividend")
    same_splits = np.allclose(declared[is_declared], applied[is_declared])
    return not same_splits or is_provisional != seen["provisional"][-1]


def find_ended(series: SeriesStore, chain: Chain, day: date) -> tuple[tuple[str, date], ...]:
    """The second series whose last bar is stale on that day."""
    symbols = {Indicator.parse(text).symbol for text in chain.settings["features"]["indicators"]}
    ended = []
    for symbol in sorted(filter(None, symbols)):
        other = series.store.series(symbol)
        if pieces := other.state().bars:
            dates = Columns.stored(other, pieces, ["date"])["date"]
            lasts = dates[dates <= np.datetime64(day)][-1:].tolist()
            ended += [
                (symbol, last) for last in lasts if (day - last).days > chain.stale_after_days
            ]
    return tuple(ended)
