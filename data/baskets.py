"""A basket's bars: its members' adjusted returns, weighted and chained. docs/baskets.md has more.

Sums run over the members one by one, so a day's prices are the same however many days follow it.
"""

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .bars import make_frame, to_columns
from .breaks import Values
from .breaks.adjust import AdjustedBars
from .instruments import Basket
from .store.schema import member_column

FIRST_CLOSE = 1000.0
_LATE_DAYS = 3
"""A member's bars may come so many trading days after the others'. Then it counts as halted."""
_SHARED_REACH = 0.5
"""Members reach their extremes at different times, so the basket goes beyond its open and close
by only this part of what they do."""
_LOWEST = 0.01
"""Keeps the low of a leveraged basket above zero, as a ratio to its close."""


def chain_basket(basket: Basket, members: Mapping[str, AdjustedBars]) -> pd.DataFrame:
    """Marked bars on each day that any member traded, with the columns of `member_column`."""
    dates = reduce(pd.Index.union, (one.prices.index for one in members.values()))
    rows = [dates.searchsorted(one.prices.index) for one in members.values()]
    days = [_member_days(one) for one in members.values()]

    def spread(figures: Iterable[Values]) -> Values:
        """A row for each member, with NaN on the days without its trades."""
        table = np.full((len(members), len(dates)), np.nan)
        for row, own_days, values in zip(table, rows, figures, strict=True):
            row[own_days] = values
        return table

    own = {name: spread(one[name] for one in days) for name in days[0]}
    if basket.is_held:
        values = spread(_held_value(basket.amounts[symbol], one) for symbol, one in members.items())
        positions = pd.DataFrame(values.T).ffill().to_numpy().T
        value = _total(np.abs(positions))
        weights = positions / value
    else:
        amounts = np.array([basket.amounts[symbol] for symbol in members])
        has_begun = np.logical_or.accumulate(~np.isnan(own["move"]), axis=1)
        value, weights = np.full(len(dates), np.nan), _constant_weights(amounts, has_begun)

    # A day's move is weighted as the close before it left the basket.
    held = np.pad(weights[:, :-1], ((0, 0), (1, 0)))
    opened, high, low, close, gap = (
        held * own[name] for name in ("open", "high", "low", "move", "gap")
    )
    ratios = _day_ratios(opened, high, low, close)
    growth = 1 + _total(close)
    if (growth <= 0).any():
        raise InputError(
            f"It would have lost all its capital on {dates[growth <= 0][0]:%Y-%m-%d}, so "
            "it has no price from then on. Scale its weights down."
        )
    closes = FIRST_CLOSE * growth.cumprod()
    prices = {name: closes * (one / growth).clip(min=_LOWEST) for name, one in ratios.items()}
    missing = np.full(len(dates), np.nan)
    columns = prices | {
        "close": closes,
        "volume": missing,
        "split": missing,
        "provisional": (_total(own["provisional"]) > 0) | _awaits_bars(dates, members.values()),
        "untraded_gap": -np.log((1 - _total(gap) / growth).clip(min=_LOWEST)),
        "value": value,
    }
    for k, symbol in enumerate(members):
        columns[member_column("weight", symbol)] = weights[k]
        for figure in ("move", "gap", "split"):
            columns[member_column(figure, symbol)] = own[figure][k]
    return make_frame(dates, columns)


def _awaits_bars(dates: pd.Index, members: Iterable[AdjustedBars]) -> NDArray[np.bool_]:
    """Which days lack a member's bar that may yet come."""
    lags = [int((dates > one.known_until).sum()) for one in members]
    awaited = max((lag for lag in lags if lag <= _LATE_DAYS), default=0)
    return np.arange(len(dates)) >= len(dates) - awaited


def _day_ratios(opened: Values, high: Values, low: Values, close: Values) -> dict[str, Values]:
    """The open, high and low over the last close, from the members' weighted returns to theirs.

    A short position is at its best at the member's low.
    """
    above = _total(np.maximum(high, low) - np.maximum(opened, close))
    below = _total(np.minimum(opened, close) - np.minimum(high, low))
    first, last = 1 + _total(opened), 1 + _total(close)
    return {
        "open": first,
        "high": np.maximum(first, last) + _SHARED_REACH * above,
        "low": np.minimum(first, last) - _SHARED_REACH * below,
    }


def _member_days(member: AdjustedBars) -> dict[str, Values]:
    """Prices as returns on the last close. A bar with only a close has no range."""
    prices = to_columns(member.prices)
    close = prices["close"]
    before = np.concatenate([close[:1], close[:-1]])
    opened = np.where(np.isnan(prices["open"]), close, prices["open"])
    ends = [opened, prices["high"], prices["low"], close]
    return {
        "open": opened / before - 1,
        "high": np.nanmax(ends, axis=0) / before - 1,
        "low": np.nanmin(ends, axis=0) / before - 1,
        "move": close / before - 1,
        "gap": close / before * -np.expm1(-prices["untraded_gap"]),
        "split": member.split_ratios,
        "provisional": member.provisional.astype(float),
    }


def _held_value(quantity: float, member: AdjustedBars) -> Values:
    """What the same stake was worth at each close. `quantity` counts the last bar's shares."""
    shares = np.nancumprod(member.split_ratios)
    # Rounded, so that restating the quantity after a split leaves the past exactly as it was.
    first_shares = float(f"{quantity / shares[-1]:.12g}")
    return member.traded["close"].to_numpy() * (first_shares * shares)


def _constant_weights(amounts: Values, has_begun: Values) -> Values:
    """Until a member's first bar, the others of its side, long or short, share its weight."""
    weights = np.where(has_begun, amounts[:, None], np.nan)
    for side in (amounts > 0, amounts < 0):
        if side.any():
            with np.errstate(divide="ignore"):
                weights[side] *= _total(amounts[side]) / _total(weights[side])
    return weights


def _total(members: Values) -> Values:
    """A missing figure adds nothing."""
    return np.asarray(reduce(np.add, np.where(np.isnan(members), 0, members)))
