"""A basket on one day: its members' parts in its risk, and what past days would do to it."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from kohmap.data.breaks import LONGEST_CLOSURE
from kohmap.features.settings import YEAR
from kohmap.record import BasketRecord, Day, Floats

_WORST_DAYS = 5


@dataclass(frozen=True)
class Position:
    symbol: str
    weight: float
    """At the day's close. A short position's is negative."""
    value: float | None
    """In roubles, for holdings."""
    risk_share: float
    """Its part of the basket's variance. A hedge's is negative, and all sum to 1."""


@dataclass(frozen=True)
class WorstDay:
    """What the present weights would have lost on a past day."""

    date: date
    loss: float
    roubles: float | None
    largest: str
    """The member that would have lost the most."""
    untraded: float
    """The share of the gross weight that had no trades that day, and so lost nothing."""


@dataclass(frozen=True)
class Roubles:
    """The holdings' value, with long and short positions added up, and their VaR and ES."""

    value: float
    var_1: float
    var_10: float
    es_1: float
    es_10: float


@dataclass(frozen=True)
class BasketDay:
    members: tuple[Position, ...]
    """Those that have had a bar, the largest share of the risk first."""
    incomplete: float
    """The share of the days so far that lack a member: before its first bar, or in a hole."""
    complete_since: date | None
    """None if this day lacks one too."""
    worst_days: tuple[WorstDay, ...]
    roubles: Roubles | None


def basket_day(basket: BasketRecord, day: Day) -> BasketDay:
    past_weights, moves = basket.of_members("weight"), basket.of_members("move")
    value = basket.value
    has_begun, weights = ~np.isnan(past_weights), np.nan_to_num(past_weights[-1])
    traded = np.nan_to_num(moves - basket.of_members("gap"))
    shares = risk_shares(weights, np.where(has_begun, traded, np.nan)[-YEAR:])
    members = [
        Position(
            basket.symbols[k], weights.item(k), value and value * weights.item(k), shares.item(k)
        )
        for k in np.argsort(-shares, kind="stable")
        if has_begun[-1, k]
    ]
    lacking, roubles = _days_lacking(basket, moves), None
    first_whole = lacking[-1] + 1 if lacking else 0
    if value is not None:
        losses = (day.var_1, day.var_10, day.es_1, day.es_10)
        roubles = Roubles(value, *(value * (loss or 0) for loss in losses))
    return BasketDay(
        members=tuple(members),
        incomplete=len(lacking) / len(moves),
        complete_since=basket.dates.item(first_whole) if first_whole < len(moves) else None,
        worst_days=_worst_days(basket, weights, moves),
        roubles=roubles,
    )


def risk_shares(weights: Floats, moves: Floats) -> Floats:
    """Each position's covariance with the whole, over their sum. Moves (days, members) are NaN
    before a member's first bar, so that a young one is judged by its own days."""
    gains = np.nan_to_num(moves) * weights
    days = np.maximum(1, (~np.isnan(moves)).sum(axis=0))
    covariances = (gains * gains.sum(axis=1, keepdims=True)).sum(axis=0) / days
    return np.asarray(covariances / (covariances.sum() or 1))


def _days_lacking(basket: BasketRecord, moves: Floats) -> list[int]:
    days = basket.dates.astype(np.float64)[:, None]
    last_traded = np.maximum.accumulate(np.where(np.isnan(moves), -np.inf, days))
    return [*np.flatnonzero((days - last_traded > LONGEST_CLOSURE).any(axis=1)).tolist()]


def _worst_days(basket: BasketRecord, weights: Floats, moves: Floats) -> tuple[WorstDay, ...]:
    gains, sizes = np.nan_to_num(moves) * weights, np.abs(weights)
    losses, value = -gains.sum(axis=1), basket.value
    return tuple(
        WorstDay(
            date=basket.dates.item(row),
            loss=losses.item(row),
            roubles=value and value * losses.item(row),
            largest=basket.symbols[gains[row].argmin()],
            untraded=float(sizes[np.isnan(moves[row])].sum() / sizes.sum()),
        )
        for row in np.argsort(-losses, kind="stable")[:_WORST_DAYS]
        if losses[row] > 0
    )
