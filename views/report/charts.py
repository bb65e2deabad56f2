"""Drawing against time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES, YEAR
from kohmap.record import ChainRecord

from ..blocks import Figure, Spec
from ..language import _, pgettext
from ..names import name_of
from ..palette import INK, REGIME_COLOURS
from ..past import in_last_shares
from .maps import banded, regime_key

_MOST_POINTS = 10_000
_WHOLE_POINTS = 5 * YEAR
"""The latest ones, which are never thinned."""
_LONGEST_CLOSURE = np.timedelta64(45, "D")
"""The exchange's longest, in 2022, lasted 27 days. After more than this, bars are missing."""
_HALF_DAY = np.timedelta64(12, "h")
_NO_SNAPSHOT = len(REGIMES)


@dataclass(frozen=True)
class Points:
    """The rows of a series that are drawn, with a blank point on either side of each gap."""

    rows: NDArray[np.int64]
    blank: NDArray[np.bool_]
    dates: NDArray[np.datetime64]

    @classmethod
    def choose(cls, dates: NDArray[Any], values: NDArray[Any], gaps: NDArray[np.int64]) -> Self:
        """Thinning keeps the extremes of `values`. `gaps` are the rows that a gap follows."""
        edges = np.column_stack([gaps, gaps + 1]).ravel()
        kept = np.flatnonzero(np.bincount(np.append(extremes(values), edges)))
        places = kept.searchsorted(gaps + 1).repeat(2)
        rows = np.insert(kept, places, edges)
        return cls(rows, np.insert(np.zeros(len(kept), bool), places, True), dates[rows])

    def of(self, values: NDArray[Any], in_gaps: float = np.nan) -> NDArray[np.float32]:
        return np.where(self.blank, in_gaps, values[self.rows]).astype(np.float32)

    def line(self, values: NDArray[Any], colour: str, hover: str | None = None) -> Spec:
        return {
            "type": "scatter",
            "mode": "lines" if len(self.rows) > 1 else "markers",
            "x": self.dates,
            "y": self.of(values),
            "line": {"color": colour, "width": 1.3},
            **hovering(hover),
        }

    def area(self, values: NDArray[Any], colour: str, floor: float = 0) -> Spec:
        """Plotly would fill across a blank, so in a gap the area sinks to its floor."""
        filled = {"fill": "tozeroy", "fillcolor": colour, "line": {"width": 0, "color": colour}}
        return self.line(values, colour) | filled | {"y": self.of(values, floor)}


def hovering(text: str | None) -> Spec:
    return {"hovertemplate": f"%{{x}}: {text}<extra></extra>"} if text else {"hoverinfo": "skip"}


def find_gaps(dates: NDArray[Any], bars: NDArray[Any] | None = None) -> NDArray[np.int64]:
    """The rows after which bars are missing, or, if the rows are snapshots, snapshots too."""
    missing = np.diff(dates) > _LONGEST_CLOSURE
    return np.flatnonzero(missing if bars is None else missing | (np.diff(bars) > 1))


def extremes(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """The points to draw: all, or in a long series the lowest and highest of each stretch."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    thinned = len(values) - _WHOLE_POINTS
    step = -(-2 * thinned // (_MOST_POINTS - _WHOLE_POINTS))
    starts = np.arange(0, thinned - step + 1, step)
    stretches = np.nan_to_num(values[: len(starts) * step]).reshape(-1, step)
    ends = [0], starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([*ends, np.arange(len(starts) * step, len(values))]))


def time_layout(unit: str, **yaxis: Any) -> Spec:
    """The margins are fixed, so that charts above one another share their dates."""
    # With its year beside it, a month would be too wide for a phone, and be slanted and cut.
    months = {"dtickrange": ["M1", "M11"], "value": "%b\n%Y"}
    dates = {"type": "date", "showgrid": False, "ticks": "outside", "tickformatstops": [months]}
    return {
        "xaxis": dates | {"hoverformat": pgettext("d3 time format", "%Y-%m-%d")},
        "yaxis": {"title": {"text": unit, "standoff": 6}, "ticklabelstandoff": 4, **yaxis},
        "margin": {"l": 68, "r": 8, "t": 6, "b": 42},
    }


def log_axis(values: NDArray[Any], tickformat: str) -> Spec:
    """Equal falls look equal on it. Its range fits `values`, as `fit` in page.js would make it."""
    low, high = np.log10([np.nanmin(values), np.nanmax(values)]).tolist()
    room = 0.05 * (high - low) or 0.01
    # Asked for more ticks, plotly would label every digit of a decade, one over another.
    ticks = {"tickmode": "auto", "nticks": 3, "tickformat": tickformat}
    return {"type": "log", "range": [low - room, high + room], **ticks}


@dataclass(frozen=True)
class PriceLine:
    dates: NDArray[np.datetime64]
    closes: NDArray[np.float64]
    """As traded, which is how they are quoted."""
    adjusted: NDArray[np.float64]
    """In the shares of the last day, which is how they are drawn."""

    @classmethod
    def of(cls, chain: ChainRecord, bars: slice) -> Self:
        return cls(chain.dates[bars], chain.closes[bars], in_last_shares(chain)[bars])

    def points(self) -> Points:
        return Points.choose(self.dates, self.adjusted, find_gaps(self.dates))

    def layout(self, shown: slice = slice(None)) -> Spec:
        split = not np.allclose(self.adjusted, self.closes, atol=0)
        unit = _("split-adjusted close") if split else _("close, log scale")
        return time_layout(unit, **log_axis(self.adjusted[shown], ",~r"))


def forecasts_figure(
    chain: ChainRecord, name: str, title: str, first_bar: int, last_days: int | None = None
) -> Figure:
    """The price from a bar on, shaded by each day's forecast. It opens on its `last_days`."""
    prices = PriceLine.of(chain, slice(first_bar, None))
    bars = chain.by_day["bar"] - first_bar
    forecasts = np.full(len(prices.dates), _NO_SNAPSHOT, np.int8)
    forecasts[bars[bars >= 0]] = chain.forecasts[bars >= 0]
    points, shading = prices.points(), _shading(prices.dates, forecasts)
    names = [*map(name_of, REGIMES), _("no snapshot")]
    price = points.line(prices.adjusted, INK, "%{customdata:,.6~r}, %{text}") | {
        "yaxis": "y2",
        "customdata": points.of(prices.closes),
        "text": np.array(names, object)[forecasts[points.rows]],
        "meta": "fit",
    }
    shown = slice(-(last_days or 0), None)
    layout = prices.layout(shown)
    layout |= {
        "xaxis": layout["xaxis"] | date_range(prices.dates[shown]),
        "yaxis": {"visible": False, "range": [0, 1], "fixedrange": True},
        "yaxis2": layout["yaxis"] | {"overlaying": "y", "showgrid": False, "fixedrange": True},
        "hovermode": "x",
    }
    key = regime_key() + [("empty", names[-1])] * (_NO_SNAPSHOT in shading["z"])
    caption = _("The close, shaded by the forecast made on each day from what was known then.")
    return Figure(name, title, caption, [shading, price], layout, key=key)


def date_range(dates: NDArray[np.datetime64]) -> Spec:
    return {"range": [str(dates[0] - _HALF_DAY) + ":00", str(dates[-1] + _HALF_DAY) + ":00"]}


def _shading(dates: NDArray[Any], forecasts: NDArray[np.int8]) -> Spec:
    gaps = find_gaps(dates)
    edges = np.insert(dates - _HALF_DAY, gaps + 1, dates[gaps] + _HALF_DAY)
    forecasts = np.insert(forecasts, gaps + 1, _NO_SNAPSHOT)
    starts = np.flatnonzero(np.diff(forecasts, prepend=-1))
    return {
        "type": "heatmap",
        "x": np.append(edges[starts], dates[-1] + _HALF_DAY).astype("datetime64[m]"),
        "y": [0, 1],
        "z": forecasts[None, starts],
        "opacity": 0.8,
        "hoverinfo": "skip",
        **banded([*REGIME_COLOURS.values(), "white"]),
    }
