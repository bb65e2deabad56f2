"""A series over time, as the coordinates of a small SVG chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ..blocks import Timeline
from ..labels import Box
from ..language import fmt

Dates = NDArray[np.datetime64]
Values = NDArray[np.float64]

WIDTH = 400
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
    height: int
    plot: Box
    across: Sequence[Tick]
    up: Sequence[Tick]
    line: str
    area: str
    """Like `line`, the `d` of a path."""
    last: tuple[float, float]


@dataclass(frozen=True)
class Scales:
    dates: Dates
    low: float
    high: float
    plot: Box

    def x(self, dates: Dates) -> Values:
        span = max(self.dates[-1] - self.dates[0], np.timedelta64(1, "D"))
        share: Values = (self.dates[-1] - dates) / span
        return self.plot.right - share * (self.plot.right - self.plot.left)

    def y(self, values: Values) -> Values:
        share = (values - self.low) / (self.high - self.low)
        return self.plot.bottom - share * (self.plot.bottom - self.plot.top)

    def line(self, dates: Dates, values: Values) -> str:
        """The `d` of a path."""
        x, y = self.x(dates), self.y(values)
        return "".join(
            "M" + " ".join(map("{:.1f} {:.1f}".format, x[days], y[days]))
            for days in stretches(dates)
        )

    def months(self) -> list[Tick]:
        first, last = self.dates[[0, -1]].astype("datetime64[M]")
        months = np.arange(first + 1, last + 1)
        apart = next((k for k in _MONTHS_APART if len(months) <= k * _MOST_TICKS), 12)
        days = months[months.astype(int) % apart == 0].astype("datetime64[D]")
        days = days if len(days) else self.dates[:1]
        return [*map(Tick, self.x(days).tolist(), map(_month, days.tolist()))]


def chart(timeline: Timeline) -> Chart:
    shaded = np.zeros(len(timeline.dates), bool) if timeline.shaded is None else timeline.shaded
    return price_chart(timeline.dates, timeline.values, shaded)


def price_chart(dates: Dates, prices: Values, shaded: NDArray[np.bool_]) -> Chart:
    height, (low, high) = 140, price_range(prices)
    levels = round_levels(low, high)
    texts = [fmt(level, ",.6g") for level in levels]
    plot = Box(4, 8, WIDTH - 10 - 7 * max(map(len, texts)), height - 22)
    scales = Scales(dates, low, high, plot)
    # A day's shade reaches back to the day before, over the move that it made.
    x = scales.x(dates)
    before = np.where(np.diff(dates, prepend=dates[0]) > _LONGEST_BREAK, x, np.r_[x[0], x[:-1]])
    edges = np.flatnonzero(np.diff(np.r_[False, shaded, False])).reshape(-1, 2)
    area = "".join(
        f"M{before[start]:.1f} {plot.top}H{x[stop - 1]:.1f}V{plot.bottom}H{before[start]:.1f}z"
        for start, stop in edges
    )
    up = [*map(Tick, scales.y(levels).tolist(), texts)]
    last = plot.right, float(scales.y(prices)[-1])
    return Chart(height, plot, scales.months(), up, scales.line(dates, prices), area, last)


def price_range(prices: Values) -> tuple[float, float]:
    """With a margin, which a pegged price has too."""
    low, high = float(prices.min()), float(prices.max())
    margin = 0.04 * (high - low or high)
    return low - margin, high + margin


def stretches(dates: Dates) -> list[NDArray[np.int64]]:
    """The days' numbers, split at each break in the dates."""
    return np.split(np.arange(len(dates)), np.flatnonzero(np.diff(dates) > _LONGEST_BREAK) + 1)


def round_levels(low: float, high: float) -> Values:
    """Two to five round numbers between the two."""
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(k * unit for k in (1, 2, 5, 10) if (high - low) / (k * unit) <= 5)
    levels: Values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return levels


def _month(day: date) -> str:
    return fmt(day, "y" if day.month == 1 else "LLL").rstrip(".")
