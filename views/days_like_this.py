"""The past days on which a few symbols all stood nearest to where they stand now."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError
from kohmap.record import UNMATURED, ChainRecord

from .desk import MOST_OF_FEW, Desk
from .past import DayOutcome, outcome_of

SIDE = 20
"""Distances are in cells of a map with this side, whatever each symbol's own grid."""
NEAR = 4.0
"""About as far as symbols move in ten trading days. Two days taken at random lie 9 to 11 apart."""
_APART = np.timedelta64(90, "D")
"""Days closer than this are one episode."""
_MOST_EPISODES = 3


@dataclass(frozen=True)
class PastEpisode:
    """An episode's nearest day."""

    date: datetime.date
    distance: float
    """The root mean square of the distances between each symbol's cells, then and now."""
    outcomes: dict[str, DayOutcome]
    """What followed, by symbol. A group's index or basket is here too, if it had begun."""


@dataclass(frozen=True)
class DaysLikeThis:
    date: datetime.date
    symbols: tuple[str, ...]
    """Those compared."""
    episodes: tuple[PastEpisode, ...]
    """The near ones, nearest first."""
    nearest: PastEpisode | None
    """However far it is. None if the symbols share no day that is old enough."""


def find_days_like_this(desk: Desk) -> DaysLikeThis:
    counted = {one.day.symbol: one.chain for one in desk.counted}
    if not 2 <= len(counted) <= MOST_OF_FEW:
        raise InputError(
            f"Days like this takes 2 to {MOST_OF_FEW} symbols that have recent data and a map "
            f"with zones, which a free map lacks; here there are {len(counted)}. Choose a group, "
            "or a list of symbols."
        )
    chains = [counted[symbol] for symbol in desk.chosen or sorted(counted) if symbol in counted]
    dates = reduce(np.intersect1d, map(_matured_dates, chains))
    dates = dates[dates <= np.datetime64(desk.date) - _APART]
    distances = np.sqrt(np.mean([_squared_distances(chain, dates) for chain in chains], axis=0))
    shown = [desk.whole.chain, *chains] if desk.whole else chains
    found: list[PastEpisode] = []
    while len(dates) and len(found) < _MOST_EPISODES:
        day, distance = dates[distances.argmin()], float(distances.min())
        found.append(PastEpisode(day.item(), distance, _after(shown, day)))
        others = abs(dates - day) >= _APART
        dates, distances = dates[others], distances[others]
    near = tuple(one for one in found if one.distance <= NEAR)
    symbols = tuple(chain.symbol for chain in chains)
    return DaysLikeThis(desk.date, symbols, near, found[0] if found else None)


def _matured_dates(chain: ChainRecord) -> NDArray[np.datetime64]:
    return np.asarray(chain.by_day["date"][chain.regimes[chain.by_day["bar"]] != UNMATURED])


def _squared_distances(chain: ChainRecord, dates: NDArray[np.datetime64]) -> NDArray[np.float64]:
    cells = chain.by_day.stack("row", "col")
    steps = (cells[chain.by_day["date"].searchsorted(dates)] - cells[-1]) * SIDE / chain.shape
    return np.asarray(np.square(steps).sum(axis=1))


def _after(chains: Sequence[ChainRecord], day: np.datetime64) -> dict[str, DayOutcome]:
    return {
        chain.symbol: outcome_of(chain, bar)
        for chain in chains
        for bar in np.flatnonzero(chain.dates == day).tolist()
    }
