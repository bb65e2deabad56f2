"""A price and the zones' shares over time, as the coordinates of a small SVG chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from kohmap.record import Floats, Ints

from ..blocks import Curve, Timeline
from ..language import fmt

Dates = NDArray[np.datetime64]

_WIDTH = 1100
"""About a unit a day. The page stretches it to its own width."""
_LAST_DAY = 8
"""Its width, so that its shares can be seen."""
_PRICE, _UNDER_PRICE, _ALONE = (14, 124), (140, 290), (6, 96)
"""The top and the bottom of the price's plot, and of the shares'."""
_LONGEST_BREAK = np.timedelta64(14, "D")
"""Longer than any holiday. No line is drawn across a longer one."""
_MONTHS_APART = (1, 2, 3, 6, 12)
_MOST_TICKS = 6


@dataclass(frozen=True)
class Tick:
    at: float
    text: str


@dataclass(frozen=True)
class Chart:
    width: int
    bottom: int
    across: Sequence[Tick]
    """In percent of the width, as is the x of `last`."""
    up: Sequence[Tick]
    areas: Mapping[str, str]
    """The `d` of a path for each zone, from the top down: each covers the one before."""
    line: str
    shade: str
    last: tuple[float, float] | None

    @property
    def margin(self) -> int:
        """On the right, for the levels."""
        return 10 + 7 * max(len(tick.text) for tick in self.up)


def chart(timeline: Timeline) -> Chart:
    price, layers = timeline.price, timeline.layers
    ends = np.concatenate([one.dates[[0, -1]] for one in (price, *layers) if one])
    first, last = ends.min(), ends.max()

    def x(dates: Dates) -> Floats:
        share = (last - dates) / max(last - first, np.timedelta64(1, "D"))
        return np.asarray((_WIDTH - _LAST_DAY) * (1 - share))

    up: list[Tick] = []
    plot, areas, line, shade, dot = _PRICE, {}, "", "", None
    if price:
        low, high, levels = _price_scale(price.values)
        across, down = x(price.dates), _y((price.values - low) / (high - low), plot)
        up += _ticks(levels, _y((levels - low) / (high - low), plot), ",.6g")
        line, dot = _line(price, across, down), (100 * across.item(-1) / _WIDTH, down.item(-1))
        shade = "" if timeline.shaded is None else _shade(price, across, timeline.shaded)
    if layers:
        plot, levels = _UNDER_PRICE if price else _ALONE, np.linspace(0, 1, 3)
        up += _ticks(levels, _y(levels, plot), ".0%")
        tops = _y(np.cumsum([one.values for one in layers], axis=0), plot)
        for one, top in zip(layers[::-1], tops[::-1], strict=True):
            areas[one.name] = _area(one, x(one.dates), top, plot[1])
    months = _months(first, last)
    ticks = [*map(Tick, (100 * x(months) / _WIDTH).tolist(), map(_month, months.tolist()))]
    return Chart(_WIDTH, plot[1], ticks, up, areas, line, shade, dot)


def _y(shares: Floats, plot: tuple[int, int]) -> Floats:
    top, bottom = plot
    return bottom - shares * (bottom - top)


def _ticks(levels: Floats, y: Floats, spec: str) -> list[Tick]:
    return [*map(Tick, y.tolist(), (fmt(level, spec) for level in levels))]


def _price_scale(prices: Floats) -> tuple[float, float, Floats]:
    """Its ends, with a margin that a pegged price has too, and two to five round levels."""
    margin = 0.04 * float(np.ptp(prices) or prices.max())
    low, high = prices.min() - margin, prices.max() + margin
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(k * unit for k in (1, 2, 5, 10) if (high - low) / (k * unit) <= 5)
    return low, high, np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step


def _line(price: Curve, x: Floats, y: Floats) -> str:
    return "".join(
        "M" + " ".join(map("{:.1f} {:.1f}".format, x[days].tolist(), y[days].tolist()))
        for days in _stretches(price.dates)
    )


def _shade(price: Curve, x: Floats, shaded: NDArray[np.bool_]) -> str:
    """A day's shade reaches back to the day before, over the move that it made."""
    before = np.concatenate([np.r_[x[days[0]], x[days[:-1]]] for days in _stretches(price.dates)])
    (top, bottom), edges = _PRICE, np.flatnonzero(np.diff(np.r_[False, shaded, False]))
    return "".join(
        f"M{before[start]:.1f} {top}H{x[stop - 1]:.1f}V{bottom}H{before[start]:.1f}z"
        for start, stop in edges.reshape(-1, 2)
    )


def _area(layer: Curve, x: Floats, y: Floats, floor: int) -> str:
    """In steps: a day's share stands until the next day's."""
    y, ends, paths = y.round(), np.r_[x[:-1] + 1, _WIDTH], []
    for days in _stretches(layer.dates):
        changes = days[np.diff(y[days], prepend=np.nan) != 0]
        steps = "".join(map("H{:.0f}V{:.0f}".format, x[changes].tolist(), y[changes].tolist()))
        paths.append(f"M{x[days[0]]:.0f} {floor}{steps}H{ends[days[-1]]:.0f}V{floor}z")
    return "".join(paths)


def _stretches(dates: Dates) -> list[Ints]:
    """The days' numbers, split at each break in the dates."""
    return np.split(np.arange(len(dates)), np.flatnonzero(np.diff(dates) > _LONGEST_BREAK) + 1)


def _months(first: np.datetime64, last: np.datetime64) -> Dates:
    """The first days of those that get a tick."""
    months = np.arange(first.astype("datetime64[M]") + 1, last.astype("datetime64[M]") + 1)
    apart = next((k for k in _MONTHS_APART if len(months) <= k * _MOST_TICKS), 12)
    days = months[months.astype(int) % apart == 0].astype("datetime64[D]")
    return days if len(days) else np.array([first])


def _month(day: date) -> str:
    return fmt(day, "y" if day.month == 1 else "LLL").rstrip(".")
