"""Keeps the quantities of a basket right across its members' splits, updated by the user or not."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from .breaks import format_ratio
from .breaks.adjust import AdjustedBars
from .breaks.jumps import explains
from .instruments import Basket


def date_quantities(
    given: Basket, stored: Basket | None, members: Mapping[str, AdjustedBars], saved: date | None
) -> Basket:
    """A quantity dates from the last bar when it was first read, or from its file if that is older.

    A file that is older than all the bars has lost its true date.
    """
    stored = stored if stored and stored.is_held else Basket({})
    as_of, earlier = {}, {}
    for symbol, quantity in given.amounts.items():
        if stored.amounts.get(symbol) == quantity and symbol in stored.as_of:
            as_of[symbol], earlier[symbol] = stored.as_of[symbol], stored.earlier[symbol]
        else:
            first, last = (day.date() for day in members[symbol].traded.index[[0, -1]])
            as_of[symbol] = str(saved if saved and first < saved < last else last)
            earlier[symbol] = stored.amounts.get(symbol, 0.0)
    return replace(given, as_of=as_of, earlier=earlier)


def count_shares(basket: Basket, members: Mapping[str, AdjustedBars], notes: list[str]) -> Basket:
    """With its quantities in the shares of the last bar. Each that this changes is noted."""
    amounts = dict(basket.amounts)
    for symbol, day in basket.as_of.items():
        member, quantity, earlier = members[symbol], amounts[symbol], basket.earlier[symbol]
        start = int(member.traded.index.searchsorted(np.datetime64(day), "right"))
        ratios = member.split_ratios[start:]
        for bar in np.flatnonzero(~np.isnan(ratios)).tolist():
            # A broker shows the new shares during the halt, before their first bar.
            if bar == 0 and quantity * earlier > 0 and explains(ratios[0], quantity / earlier):
                continue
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
