"""One day's place and forecasts: the head of the card, and a symbol's line in a list of many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError, NoSnapshotError
from kohmap.features.settings import REGIMES, YEAR
from kohmap.record import ChainRecord, Day, Selection

from .language import _
from .notices import age_in_days, notices_of
from .var_breach import VarBreach, change_without_dividend, find_breach

RECENT_DAYS, AVERAGE_DAYS = 20, 50
_LONGEST_WEEK = 11
"""In calendar days: a week that began in a long weekend. Anything longer spans a closure."""


@dataclass(frozen=True)
class Summary:
    """The fields up to `es_10_short` are those of `history`. Those that a chain lacks are None,
    as the zone is on a free map."""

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
    zone: str | None
    zone_days: int | None
    close: float
    usual_volatility: float | None
    volatility: float | None
    volatility_low: float | None
    volatility_high: float | None
    price_low: float | None
    price_high: float | None
    p_fall: float | None
    var_1: float | None
    var_10: float | None
    es_1: float | None
    es_10: float | None
    var_1_short: float | None
    var_10_short: float | None
    es_1_short: float | None
    es_10_short: float | None
    horizon: int
    previous_zone: str | None
    """That of the snapshot before."""
    recent_volatility: float
    """Of the last 20 trading days."""
    average_distance: float
    """Of the price from its 50-day average."""
    week_change: float | None
    """Of the price. None if the market was closed a week ago."""
    var_breach: VarBreach | None
    """None unless the day's move broke the VaR of the day before."""
    provisional: bool
    """Whether the day's bar is not final."""
    chain: str
    age_days: int
    notices: tuple[str, ...]
    left_out: tuple[str, ...]
    """In the first of a list: why the store's other symbols are not in it."""

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(REGIMES, (self.p_calm, self.p_normal, self.p_stress), strict=True))

    @property
    def multiple(self) -> float | None:
        """The recent volatility over the usual."""
        return self.usual_volatility and self.recent_volatility / self.usual_volatility


_STORED = [name for name in Day.schema().names if name in Summary.__dataclass_fields__]
_S = TypeVar("_S", bound=Summary)


def summarise(chain: ChainRecord) -> Summary:
    """Of the chain's last day, with all its warnings."""
    fields: dict[str, Any] = chain.by_day.row(-1, _STORED)
    chain.by_bar.load("date", "close", "adjustment", "untraded_gap", "provisional")
    dates, prices, closes = chain.dates, chain.prices, chain.split_adjusted
    returns = np.diff(np.log(prices[-RECENT_DAYS - 1 :]))
    before = week_before(dates)
    a_week = is_week(dates[before].item(), fields["date"])
    fields |= {
        "symbol": chain.symbol,
        "close": chain.closes.item(-1),
        "horizon": chain.horizon,
        "previous_zone": chain.by_day.row(-2, ["zone"])["zone"] if len(chain.by_day) > 1 else None,
        "recent_volatility": float(np.sqrt(YEAR * np.square(returns).mean())),
        "average_distance": float(prices[-1] / prices[-AVERAGE_DAYS:].mean() - 1),
        "week_change": float(closes[-1] / closes[before] - 1) if a_week else None,
        "var_breach": find_breach(chain, change_without_dividend(chain)),
        "provisional": chain.provisional,
        "left_out": (),
        "chain": chain.name,
        "age_days": age_in_days(fields["date"]),
        "notices": tuple(notices_of(chain)),
    }
    return Summary(**fields)


def summarise_each(
    selection: Selection, as_of: date | None, describe: Callable[[ChainRecord], _S]
) -> list[_S]:
    """A symbol that cannot be read is named in `left_out` of the first that can."""
    (first, *others), errors = selection.read_each(lambda chain: describe(chain.as_of(as_of)))
    return [replace(first, left_out=why_left_out(errors, selection.missing)), *others]


def why_left_out(errors: Mapping[str, InputError], missing: Sequence[str] = ()) -> tuple[str, ...]:
    """Those that are missing, and those that wait for their first snapshot, share a line each."""
    waiting = [symbol for symbol, error in errors.items() if isinstance(error, NoSnapshotError)]
    lines = [
        _("{symbol} is left out. {error}", symbol=symbol, error=str(error))
        for symbol, error in errors.items()
        if symbol not in waiting
    ]
    if missing:
        lines.append(
            _("Left out, with no bars in the store: {symbols}.", symbols=", ".join(missing))
        )
    if waiting:
        lines.append(_("Left out, with no snapshot yet: {symbols}.", symbols=", ".join(waiting)))
    return tuple(lines)


def week_before(dates: NDArray[np.datetime64]) -> int:
    """The last bar that is at least seven days older than the last."""
    return max(0, int(dates.searchsorted(dates[-1] - np.timedelta64(7, "D"), "right")) - 1)


def is_week(first: date, last: date) -> bool:
    return (last - first).days <= _LONGEST_WEEK
