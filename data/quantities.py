"""Keeps the quantities of a basket right across its members' splits, updated by the user or not."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from .breaks import LONGEST_CLOSURE, format_ratio
from .breaks.adjust import AdjustedBars
from .breaks.jumps import explains, round_ratio
from .dividends import add_trading_days
from .instruments import Basket


def date_quantities(
    given: Basket, stored: Basket | None, members: Mapping[str, AdjustedBars], saved: date | None
) -> Basket:
    """A quantity dates from the last bar when it was first read, or from its file if that is older.

    A file that is older than all the bars has lost its true date.
    """
    stored = stored if stored and stored.is_held else Basket({})
    as_of, earlier, last = {}, {}, _last_day(members)
    for symbol, quantity in given.amounts.items():
        if stored.amounts.get(symbol) == quantity and symbol in stored.as_of:
            as_of[symbol], earlier[symbol] = stored.as_of[symbol], stored.earlier[symbol]
        else:
            first = members[symbol].traded.index[0].date()
            as_of[symbol] = str(saved if saved and first < saved < last else last)
            earlier[symbol] = stored.amounts.get(symbol, 0.0)
    return replace(given, as_of=as_of, earlier=earlier)


def count_shares(basket: Basket, members: Mapping[str, AdjustedBars], notes: list[str]) -> Basket:
    """With its quantities in the shares of the last bar. Each that this changes is noted.

    A broker shows the new shares during the halt before a split, when the prices are still old.
    """
    amounts, last = dict(basket.amounts), _last_day(members)
    for symbol, day in basket.as_of.items():
        member, quantity, earlier = members[symbol], amounts[symbol], basket.earlier[symbol]
        growth = quantity / earlier if quantity * earlier > 0 else None
        last_trade = member.traded.index[-1].date()
        is_halted = add_trading_days(last_trade, 1) <= date.fromisoformat(day)
        is_recent = (last - last_trade).days <= LONGEST_CLOSURE
        if is_halted and is_recent and growth and (coming := round_ratio(growth)):
            amounts[symbol] = earlier
            notes.append(
                f"{symbol} has had no trades since {last_trade}, so its new quantity is taken for "
                f"a coming {format_ratio(coming)} split: {quantity:,.12g} counts as "
                f"{earlier:,.12g} until it trades again"
            )
        start = int(member.traded.index.searchsorted(np.datetime64(day), "right"))
        ratios = member.split_ratios[start:]
        for bar in np.flatnonzero(~np.isnan(ratios)).tolist():
            if bar == 0 and growth and explains(ratios[0], growth):
                continue  # it was restated during the halt
            amounts[symbol] *= ratios.item(bar)
            split = (
                f"{format_ratio(ratios[bar])} split on {member.traded.index[start + bar].date()}"
            )
            notes.append(
                f"the quantity of {symbol} is older than its {split}, so {quantity:,.12g} counts "
                f"as {amounts[symbol]:,.12g}: write that in the holdings (if the quantity is "
                "right as it is, save the file again and `kohmap remove` the basket)"
            )
    return replace(basket, amounts=amounts)


def _last_day(members: Mapping[str, AdjustedBars]) -> date:
    return date.fromisoformat(str(max(one.known_until for one in members.values())))
