"""A listed dividend, and its ex-day by the calendar alone. The card imports this, so no pandas."""

from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np

ROUBLES = "RUB"
LEEWAY = 2
"""In trading days: how far from the calendar's ex-day the price may show a dividend."""

_HOLIDAYS = (
    "01-01",
    "01-02",
    "01-07",
    "02-23",
    "03-08",
    "05-01",
    "05-09",
    "06-12",
    "11-04",
    "12-31",
)
"""Those that the exchange keeps nearly every year."""
_SETTLEMENT_DAYS = ((date(2023, 8, 1), 1), (date(2013, 9, 2), 2), (date.min, 0))
"""By the first record date: T+1, T+2 and T+0."""


@dataclass(frozen=True, order=True)
class Dividend:
    """All that a share pays on one date in one currency."""

    day: date
    """As listed: the record date, unless `is_ex_day`."""
    amount: float
    currency: str = ROUBLES
    is_ex_day: bool = False

    def __str__(self) -> str:
        return f"{self.day} ({self.amount:.6g} {self.currency})"

    @property
    def ex_day(self) -> date:
        """The first trading day on which a purchase settles after the record date."""
        if self.is_ex_day:
            return self.day
        lag = next(days for first, days in _SETTLEMENT_DAYS if self.day >= first)
        return add_trading_days(self.day, 1 - lag)


def add_trading_days(day: date, count: int) -> date:
    """Counted from the last trading day on or before `day`."""
    found = np.busday_offset(day, count, "backward", busdaycal=_calendar(day.year))
    return date.fromisoformat(str(found))


@cache
def _calendar(year: int) -> np.busdaycalendar:
    days = [f"{one:04d}-{day}" for one in (year - 1, year, year + 1) for day in _HOLIDAYS]
    return np.busdaycalendar(holidays=np.array(days, "datetime64[D]"))
