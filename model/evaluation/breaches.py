"""The breaches of the one-day 99% VaR: their number, Basel's traffic light, and their dates."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from ..sample.levels import VAR_LEVELS
from .significance import binomial, binomial_chances
from .stored import SIGNS, Side, StoredForecasts

Colour = Literal["green", "yellow", "red"]
_LEVEL = VAR_LEVELS[0]
_BASEL_DAYS = 250
_YELLOW, _RED = 0.95, 0.9999
"""Each begins where a right VaR has this chance of so many breaches or fewer."""


@dataclass(frozen=True)
class TrafficLight:
    """Of the last 250 days, or of all if there are fewer. The dates are those of the losses."""

    start: date
    end: date
    days: int
    breaches: int
    colour: Colour


@dataclass(frozen=True)
class BreachCount:
    """Of one side, on all days."""

    days: int
    breaches: int
    binomial: float | None
    """The exact p-value of that number."""
    traffic_light: TrafficLight


@dataclass(frozen=True)
class Breach:
    date: date
    """Of the loss. The VaR is that of the trading day before."""
    side: Side
    loss: float
    var: float
    by_gap: bool
    """Whether the VaR would have held but for an untraded gap: a dividend, or overnight news."""


def count_breaches(stored: StoredForecasts, side: Side) -> BreachCount | None:
    """None if no day has both a VaR of that side and a next close."""
    gains, var = stored.position(side)
    known = ~np.isnan(gains[:, 0])
    if not known.any():
        return None
    days, broke = stored.days[known], (gains[:, 0] < -var[:, 0, 0])[known]
    dates, recent = stored.history.dates[days[-_BASEL_DAYS:] + 1], int(broke[-_BASEL_DAYS:].sum())
    light = TrafficLight(
        dates.item(0), dates.item(-1), len(dates), recent, basel_colour(recent, len(dates))
    )
    return BreachCount(len(days), int(broke.sum()), binomial(broke, days, 1, _LEVEL), light)


def basel_colour(breaches: int, days: int) -> Colour:
    """In 250 days, yellow is from 5 breaches and red from 10."""
    chance = binomial_chances(days, _LEVEL)[: breaches + 1].sum()
    # In five days or fewer, even no breach has a chance of 95%.
    if chance < _YELLOW or not breaches:
        return "green"
    return "yellow" if chance < _RED else "red"


def list_breaches(stored: StoredForecasts) -> tuple[Breach, ...]:
    """Of both sides, by date."""
    history, found = stored.history, []
    for side, sign in SIGNS.items():
        gains, var = stored.position(side)
        for row in np.flatnonzero(gains[:, 0] < -var[:, 0, 0]):
            bar, loss, limit = stored.days[row] + 1, -gains.item(row, 0), var.item(row, 0, 0)
            traded = (1 - sign * loss) / np.exp(history.untraded_gaps[bar]) - 1
            by_gap = bool(-sign * traded <= limit)
            found.append(Breach(history.dates.item(bar), side, loss, limit, by_gap))
    return tuple(sorted(found, key=lambda breach: breach.date))
