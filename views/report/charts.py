"""Drawing against time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.features.settings import REGIMES

from ..blocks import Figure, Spec
from ..compare import regime_numbers
from ..palette import INK, REGIME_COLOURS
from .maps import REGIME_KEY, banded

_MOST_POINTS = 10_000
_HALF_DAY = np.timedelta64(12, "h")
_DATES = {"type": "date", "showgrid": False, "hoverformat": "%Y-%m-%d", "ticks": "outside"}


def time_layout(unit: str, **yaxis: Any) -> Spec:
    return {
        "xaxis": _DATES | {"automargin": True},
        "yaxis": {"title": {"text": unit}, "automargin": True, "ticklabelstandoff": 4, **yaxis},
        "margin": {"l": 62, "r": 8, "t": 6, "b": 30},
    }


def price_layout(closes: NDArray[np.float64]) -> Spec:
    """Logarithmic where the price has more than tripled, so that equal falls look equal."""
    low, high = closes.min(), closes.max()
    if high < 3 * low:
        return time_layout("close", tickmode="auto", tickformat=",~r")
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    steps = (1, 2, 5) if len(powers) <= 3 else (1,)
    ticks = np.outer(powers[:: -(-len(powers) // 8)], steps).ravel().tolist()
    return time_layout(
        "close, log scale", type="log", tickmode="array", tickvals=ticks, tickformat=",~r"
    )


def line(dates: NDArray[Any], values: NDArray[Any], colour: str, hover: str | None) -> Spec:
    hovering = {"hovertemplate": f"%{{x}}: {hover}<extra></extra>"}
    return {
        "type": "scatter",
        "mode": "lines" if len(dates) > 1 else "markers",
        "x": dates,
        "y": values.astype(np.float32),
        "line": {"color": colour, "width": 1.3},
        **(hovering if hover else {"hoverinfo": "skip"}),
    }


def price_line(dates: NDArray[Any], closes: NDArray[np.float64]) -> Spec:
    return line(dates, closes, INK, "%{y:,.6~r}")


def forecasts_figure(chain: ChainView, name: str, title: str, first_bar: int) -> Figure:
    """The price from a bar on, shaded by the forecast that was made on each day."""
    dates, closes = (to_numpy(chain.inputs[column])[first_bar:] for column in ("date", "close"))
    bars = to_numpy(chain.days["bar"]) - first_bar
    forecasts = np.full(len(dates), len(REGIMES), np.int8)
    forecasts[bars[bars >= 0]] = regime_numbers(chain)[bars >= 0]
    starts = np.flatnonzero(np.diff(forecasts, prepend=-1))
    shading = {
        "type": "heatmap",
        "x": np.append(dates[starts] - _HALF_DAY, dates[-1] + _HALF_DAY).astype("datetime64[m]"),
        "y": [0, 1],
        "z": forecasts[None, starts],
        "opacity": 0.8,
        "hoverinfo": "skip",
        **banded([*REGIME_COLOURS.values(), "white"]),
    }
    kept = extremes(closes)
    price = price_line(dates[kept], closes[kept]) | {
        "yaxis": "y2",
        "text": np.array([*REGIMES, "no snapshot"])[forecasts[kept]].tolist(),
        "hovertemplate": "%{x}: %{y:,.6~r}, %{text}<extra></extra>",
    }
    layout = price_layout(closes)
    layout |= {
        "yaxis": {"visible": False, "range": [0, 1], "fixedrange": True},
        "yaxis2": layout["yaxis"] | {"overlaying": "y", "showgrid": False},
        "hovermode": "x",
    }
    key = [*REGIME_KEY, *([("empty", "no snapshot")] if len(REGIMES) in forecasts else [])]
    reading = "The close, shaded by the forecast made on each day from what was known on that day."
    return Figure(name, title, reading, [shading, price], layout, key=key)


def extremes(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """The points to draw: all, or in a long series the lowest and highest of each stretch."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    step = -(-2 * len(values) // _MOST_POINTS)
    starts = np.arange(0, len(values) - step + 1, step)
    stretches = values[: len(starts) * step].reshape(-1, step)
    ends = [0], starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([*ends, np.arange(len(starts) * step - 1, len(values))]))
