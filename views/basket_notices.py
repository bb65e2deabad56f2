"""What a basket's card says of its members' last days."""

from collections.abc import Iterator

import numpy as np

from kohmap.data.breaks import format_ratio
from kohmap.record import BasketRecord

from .language import _, fmt

_RECENT_BARS = 20
_MOST_NAMED = 5


def basket_notices(basket: BasketRecord) -> Iterator[str]:
    dates, traded = basket.dates, ~np.isnan(basket.of_members("move"))
    idle = [
        f"{symbol} ({fmt(dates[days].item(-1))})"
        for symbol, days in zip(basket.symbols, traded.T, strict=True)
        if days.any() and not days[-1]
    ]
    if idle:
        yield _(
            "Members with no trades on this day count at their last close, so their risk is "
            "understated: {members}.",
            members=", ".join(idle[:_MOST_NAMED]) + ", …" * (len(idle) > _MOST_NAMED),
        )
    if basket.is_held:
        splits = basket.of_members("split")[-_RECENT_BARS:]
        for row, k in np.argwhere(~np.isnan(splits)):
            yield _(
                "{symbol} had a {ratio} split on {day}. A quantity from before that day is "
                "multiplied by the ratio, and a later one counts the new shares.",
                symbol=basket.symbols[k],
                ratio=format_ratio(splits[row, k]),
                day=dates[-_RECENT_BARS:].item(row),
            )
