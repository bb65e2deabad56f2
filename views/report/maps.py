"""Drawing the grid of cells, with row 0 at the top as in the terminal."""

import html
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES

from ..blocks import Figure, Spec, Width
from ..cell import Cells
from ..followed import EMPTY, UNMATURED
from ..palette import AMOUNT_COLOURS, INK, REGIME_COLOURS, UNKNOWN
from ..text.cell import counted

Shape = tuple[int, int]
REGIME_KEY = tuple((name, name) for name in REGIMES)
_SHADE_COLOURS = (*REGIME_COLOURS.values(), UNKNOWN, "white")
_PLACE = "cell (%{y}, %{x})"


def as_text(text: str) -> str:
    """Plotly reads tags in hover text and titles, and notebooks read $...$ as a formula."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def map_figure(
    name: str,
    title: str,
    reading: str,
    shape: Shape,
    traces: list[Spec],
    width: Width = "half",
    key: Sequence[tuple[str, str]] = (),
) -> Figure:
    rows, cols = shape
    labelled = width != "tile"

    def axis(count: int, word: str, ends: list[float]) -> Spec:
        return {
            "range": ends,
            "visible": labelled,
            "fixedrange": True,
            "showgrid": False,
            "tick0": 0,
            "dtick": 1 if count <= 10 else 5 * -(-count // 50),
            "title": {"text": word, "standoff": 4},
        }

    layout = {
        "xaxis": axis(cols, "column", [-0.5, cols - 0.5]),
        "yaxis": axis(rows, "row", [rows - 0.5, -0.5]),
        "margin": {"l": 44 * labelled, "r": 2, "t": 2, "b": 38},
    }
    # A map of one row or one column still needs room to be clicked.
    aspect = min(max(cols / rows, 0.7), 3) * (1 if labelled else 0.84)
    return Figure(name, title, reading, traces, layout, width, aspect=aspect, key=key)


def banded(colours: Sequence[str]) -> Spec:
    """The colouring of a heatmap whose values number the colours."""
    count = len(colours)
    scale = [[(k + end) / count, colour] for k, colour in enumerate(colours) for end in (0, 1)]
    return {"colorscale": scale, "zmin": -0.5, "zmax": count - 0.5, "showscale": False}


def shade_trace(shades: NDArray[np.int64], shape: Shape, opacity: float = 1) -> Spec:
    return _heatmap(shades.astype(np.int8), shape) | banded(_SHADE_COLOURS) | {"opacity": opacity}


def shade_key(shades: NDArray[np.int64]) -> list[tuple[str, str]]:
    others = {UNMATURED: ("unknown", "not yet known"), EMPTY: ("empty", "no days")}
    return [*REGIME_KEY, *(entry for shade, entry in others.items() if shade in shades)]


def followed_trace(cells: Cells) -> Spec:
    """The shades, with the counts behind each as its hover text."""

    def note(hits: int, counts: list[int]) -> str:
        parts = [f"{name} {count}" for name, count in zip(REGIMES, counts, strict=True) if count]
        return counted(hits, "day") + (f"<br>followed by {', '.join(parts)}" if parts else "")

    notes = np.array([*map(note, cells.hits.tolist(), cells.followed.tolist())])
    return shade_trace(cells.shades, cells.chain.shape) | {
        "text": notes.reshape(cells.chain.shape).tolist(),
        "hovertemplate": f"{_PLACE}: %{{text}}<extra></extra>",
    }


def amount_trace(values: NDArray[Any], shape: Shape, unit: str = "") -> Spec:
    """Darker is higher, and NaN is an empty cell."""
    # One crash would otherwise take the whole scale and leave the other cells alike.
    known = np.sort(values[~np.isnan(values)])
    low, high = known[len(known) // 100], known[-1 - len(known) // 100]
    high = high if high > low else low + (abs(low) or 1)
    # Halfway to equal numbers of cells per colour, which shows detail among the quiet majority.
    even = np.linspace(0, 1, len(AMOUNT_COLOURS))
    quantiles = known[(even * (len(known) - 1)).astype(int)]
    steps = (even + ((quantiles - low) / (high - low)).clip(0, 1)) / 2
    digits = -int(np.floor(np.log10((high - low) / 4)))
    ticks = [round(float(low + share * (high - low)), digits) for share in (0.15, 0.5, 0.85)]
    stops = [0, *steps[1:-1].round(3).tolist(), 1]
    return _heatmap(values.astype(np.float32), shape) | {
        "colorscale": [list(pair) for pair in zip(stops, AMOUNT_COLOURS, strict=True)],
        "zmin": float(low),
        "zmax": float(high),
        "hovertemplate": f"{_PLACE}: %{{z:,.4~r}}{unit}<extra></extra>",
        "hoverongaps": False,
        "xgap": 0,
        "ygap": 0,
        "colorbar": {
            "orientation": "h",
            "y": 0,
            "yref": "container",
            "yanchor": "bottom",
            "thickness": 7,
            "outlinewidth": 0,
            "ypad": 2,
            "xpad": 6,
            "tickvals": ticks,
            "tickangle": 0,
            "ticksuffix": unit,
        },
    }


def marks(cells: Sequence[int] | NDArray[Any], shape: Shape, marker: Spec) -> Spec:
    """Marks on cells. They let the pointer through to the cell beneath."""
    row, col = np.divmod(np.array(cells, np.int16), shape[1])
    return {
        "type": "scatter",
        "mode": "markers",
        "x": col,
        "y": row,
        "marker": marker,
        "hoverinfo": "skip",
        "cliponaxis": False,
    }


def here(cell: int, shape: Shape, size: int = 17) -> Spec:
    """The mark of the snapshot's own day."""
    outline = {"color": "white", "width": size / 7}
    return marks([cell], shape, {"color": INK, "size": size, "line": outline})


def trail(cells: NDArray[Any], shape: Shape) -> list[Spec]:
    """The path through `cells`, whose dots grow towards the last."""
    sizes = np.linspace(4, 9, len(cells)).round(1).tolist()
    dots = marks(cells, shape, {"color": INK, "size": sizes, "opacity": 1, "line": {"width": 0}})
    path = dots | {"mode": "lines+markers", "line": {"color": "rgba(27,32,40,0.6)", "width": 1.3}}
    return [path, here(cells[-1], shape)]


def here_key(day: date) -> tuple[str, str]:
    return "here", str(day)


def _heatmap(values: NDArray[Any], shape: Shape) -> Spec:
    gap = 1 if max(shape) <= 50 else 0
    return {
        "type": "heatmap",
        "z": values.reshape(shape),
        "xgap": gap,
        "ygap": gap,
        "hovertemplate": f"{_PLACE}<extra></extra>",
    }
