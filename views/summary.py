"""One day's cell and forecasts: the head of the card, and a symbol's line in a list of many."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from kohmap.data.store.archive import Archive
from kohmap.data.store.chain import choose_chain, count_up_to
from kohmap.data.store.records import State
from kohmap.data.store.schema import HistoryDay
from kohmap.features.settings import REGIMES

from .notices import age_in_days, stale_notices, unseen_notices


@dataclass(frozen=True)
class Summary:
    symbol: str
    date: date
    row: int
    col: int
    regime: str
    p_calm: float
    p_normal: float
    p_stress: float
    cut_low: float
    cut_high: float
    regime_days: int
    trend: str | None
    p_bull: float | None
    unfamiliar: bool
    chain: str
    age_days: int
    notices: tuple[str, ...]

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(REGIMES, (self.p_calm, self.p_normal, self.p_stress), strict=True))


_STORED = [name for name in HistoryDay.schema().names if name in Summary.__dataclass_fields__]


def summary_fields(symbol: str, chain: str, day: dict[str, Any]) -> dict[str, Any]:
    """All but the notices, from a row of a chain's days."""
    stored = {name: day[name] for name in _STORED}
    return stored | {"symbol": symbol, "chain": chain, "age_days": age_in_days(day["date"])}


def summarise(archive: Archive, state: State, config: str | None, as_of: date | None) -> Summary:
    """Reads a tenth of what a card does, which shows with hundreds of symbols."""
    name = choose_chain(archive.symbol, sorted(state.chains), config)
    chain = state.chains[name]
    days = archive.table(chain.days if as_of else chain.days[-1:], [*_STORED, "bar"])
    (day,) = days.slice(count_up_to(archive.symbol, days, as_of) - 1, 1).to_pylist()
    notices = unseen_notices(archive, state, chain, day["bar"], latest=as_of is None)
    notices += [] if as_of else stale_notices(archive.symbol, day["date"], chain.stale_after_days)
    return Summary(**summary_fields(archive.symbol, name, day), notices=tuple(notices))
