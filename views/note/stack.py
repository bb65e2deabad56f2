"""Shares by zone, stacked over time under a price, as the coordinates of an SVG chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..blocks import Stack
from ..labels import Box
from ..language import fmt
from .timeline import Scales, Tick, Values, price_range, round_levels, stretches

_WIDTH = 1100
"""About a unit a day. The page stretches it to its own width."""
_PRICE = Box(0, 14, _WIDTH, 124)
_UNDER_PRICE, _ALONE = Box(0, 140, _WIDTH, 290), Box(0, 6, _WIDTH, 96)
_LAST_DAY = 8
"""Its width, so that it can be seen."""


@dataclass(frozen=True)
class StackChart:
    width: int
    bottom: float
    across: Sequence[Tick]
    """In percent of the width, as is the x of `last`."""
    up: Sequence[Tick]
    areas: Mapping[str, str]
    """The `d` of a path for each zone, from the top down: each covers the one before."""
    line: str = ""
    last: tuple[float, float] | None = None


def stack_chart(stack: Stack) -> StackChart:
    price, plot = stack.price, _UNDER_PRICE if stack.price else _ALONE
    dates = np.union1d(stack.dates, price.dates) if price else stack.dates
    shares = Scales(dates, 0, 1, plot._replace(right=_WIDTH - _LAST_DAY))
    x, tops = shares.x(stack.dates), np.cumsum([*stack.layers.values()], axis=0)
    ends, parts = np.r_[x[:-1] + 1, _WIDTH], stretches(stack.dates)
    areas = {
        zone: "".join(_area(x[days], y[days], ends[days[-1]], plot.bottom) for days in parts)
        for zone, y in reversed([*zip(stack.layers, shares.y(tops), strict=True)])
    }
    levels = np.linspace(0, 1, 3)
    up = [*map(Tick, shares.y(levels).tolist(), (fmt(level, ".0%") for level in levels))]
    across = [Tick(100 * tick.at / _WIDTH, tick.text) for tick in shares.months()]
    if price is None:
        return StackChart(_WIDTH, plot.bottom, across, up, areas)
    prices = Scales(dates, *price_range(price.values), _PRICE._replace(right=shares.plot.right))
    levels = round_levels(prices.low, prices.high)
    up += map(Tick, prices.y(levels).tolist(), (fmt(level, ",.6g") for level in levels))
    last = 100 * prices.x(price.dates).item(-1) / _WIDTH, prices.y(price.values).item(-1)
    line = prices.line(price.dates, price.values)
    return StackChart(_WIDTH, plot.bottom, across, up, areas, line, last)


def _area(x: Values, y: Values, end: float, floor: float) -> str:
    """In steps: a day's share stands until the next day's."""
    y = y.round()
    changes = np.flatnonzero(np.diff(y, prepend=np.nan) != 0)
    steps = "".join(map("H{:.0f}V{:.0f}".format, x[changes].tolist(), y[changes].tolist()))
    return f"M{x[0]:.0f} {floor}{steps}H{end:.0f}V{floor}z"
