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
class _Scales:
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

    def stretches(self, values: Values) -> list[tuple[Values, Values]]:
        """The points, split at each break in the dates."""
        breaks = np.flatnonzero(np.diff(self.dates) > _LONGEST_BREAK) + 1
        parts = (np.split(each, breaks) for each in (self.x(self.dates), self.y(values)))
        return list(zip(*parts, strict=True))

    def months(self) -> list[Tick]:
        first, last = self.dates[[0, -1]].astype("datetime64[M]")
        months = np.arange(first + 1, last + 1)
        apart = next((k for k in _MONTHS_APART if len(months) <= k * _MOST_TICKS), 12)
        days = months[months.astype(int) % apart == 0].astype("datetime64[D]")
        days = days if len(days) else self.dates[:1]
        return [*map(Tick, self.x(days).tolist(), map(_month, days.tolist()))]


def chart(timeline: Timeline) -> Chart:
    if timeline.shaded is None:
        return share_chart(timeline.dates, timeline.values)
    return price_chart(timeline.dates, timeline.values, timeline.shaded)


def share_chart(dates: Dates, shares: Values) -> Chart:
    levels, height = np.linspace(0, 1, 3), 130
    scales = _Scales(dates, 0, 1, Box(4, 8, WIDTH - 42, height - 22))
    stretches = scales.stretches(shares)
    floor = f"{scales.plot.bottom:.0f}"
    area = "".join(f"M{x[0]:.1f} {floor}{_steps(x, y)}V{floor}z" for x, y in stretches)
    line = "".join(f"M{x[0]:.1f} {y[0]:.1f}{_steps(x, y)}" for x, y in stretches)
    up = [*map(Tick, scales.y(levels).tolist(), (fmt(level, ".0%") for level in levels))]
    last = scales.plot.right, float(stretches[-1][1][-1])
    return Chart(height, scales.plot, scales.months(), up, line, area, last)


def price_chart(dates: Dates, prices: Values, shaded: NDArray[np.bool_]) -> Chart:
    low, high, height = float(prices.min()), float(prices.max()), 140
    margin = 0.04 * (high - low or high)
    levels = _round_levels(low - margin, high + margin)
    texts = [fmt(level, ",.6g") for level in levels]
    plot = Box(4, 8, WIDTH - 10 - 7 * max(map(len, texts)), height - 22)
    scales = _Scales(dates, low - margin, high + margin, plot)
    stretches = scales.stretches(prices)
    line = "".join("M" + " ".join(map("{:.1f} {:.1f}".format, x, y)) for x, y in stretches)
    # A day's shade reaches back to the day before, over the move that it made.
    x = scales.x(dates)
    before = np.where(np.diff(dates, prepend=dates[0]) > _LONGEST_BREAK, x, np.r_[x[0], x[:-1]])
    edges = np.flatnonzero(np.diff(np.r_[False, shaded, False])).reshape(-1, 2)
    area = "".join(
        f"M{before[start]:.1f} {plot.top}H{x[stop - 1]:.1f}V{plot.bottom}H{before[start]:.1f}z"
        for start, stop in edges
    )
    up = [*map(Tick, scales.y(levels).tolist(), texts)]
    last = plot.right, float(stretches[-1][1][-1])
    return Chart(height, plot, scales.months(), up, line, area, last)


def _steps(x: Values, y: Values) -> str:
    changes = np.flatnonzero(np.diff(y, prepend=np.nan) != 0)
    return "".join(f"H{x[k]:.1f}V{y[k]:.1f}" for k in changes) + f"H{x[-1]:.1f}"


def _round_levels(low: float, high: float) -> Values:
    """Two to five round numbers between the two."""
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(k * unit for k in (1, 2, 5, 10) if (high - low) / (k * unit) <= 5)
    levels: Values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return levels


def _month(day: date) -> str:
    return fmt(day, "y" if day.month == 1 else "LLL").rstrip(".")
