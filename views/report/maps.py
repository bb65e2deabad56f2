"""Drawing the grid of cells, with row 0 at the top as in the terminal."""

import html
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES

from ..blocks import Figure, Spec, Width
from ..card import Visit
from ..cell import Cells
from ..labels import Dot, MapLayout, ZoneName
from ..language import _, fmt, ngettext
from ..map import band_names, dated_days
from ..names import name_of
from ..palette import AMOUNT_COLOURS, INK, REGIME_COLOURS, UNKNOWN

Key = list[tuple[str, str]]
_FULL_LEVEL, _UNKNOWN_LEVEL = 100, 125
_NOTES_PER_CELL = 4
_NOTE_LENGTH = 60
_LIFT = (np.nan, np.nan)
"""A point that breaks a line."""
_ACROSS, _DOWN = {-1: "left", 0: "center", 1: "right"}, {-1: "top", 0: "middle", 1: "bottom"}
_HALO = "1px 1px 1px white, -1px 1px 1px white, 1px -1px 1px white, -1px -1px 1px white"


def as_text(text: str) -> str:
    """Plotly reads tags in hover text and titles, and notebooks read $...$ as a formula."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def regime_key() -> Key:
    return [(code, name_of(code)) for code in REGIMES]


def trail_key(start: date, end: date) -> Key:
    return [("start", fmt(start)), ("trail", _("each move")), ("here", fmt(end))]


def trail_sizes(days: int) -> list[float]:
    """The widths of a trail's dots, which grow towards its last day."""
    return [round(3 + 5 * (day + 1) / days, 1) for day in range(days)]


def banded(colours: Sequence[str]) -> Spec:
    """The colouring of a heatmap whose values number the colours."""
    count = len(colours)
    scale = [[(k + end) / count, colour] for k, colour in enumerate(colours) for end in (0, 1)]
    return {"colorscale": scale, "zmin": -0.5, "zmax": count - 0.5, "showscale": False}


def level_bytes(levels: NDArray[np.float64]) -> NDArray[np.int8]:
    return np.nan_to_num(_FULL_LEVEL * levels, nan=_UNKNOWN_LEVEL).round().astype(np.int8)


class MapDrawer:
    """Draws on one day's map. Only the cells take the pointer; every mark lets it through."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.shape = cells, cells.chain.shape
        self._layout = MapLayout(self.shape, cells.anchored)
        days = cache(lambda hits: ngettext("{n:,} day", "{n:,} days", hits))
        zone = cache(lambda code: f", {name_of(code)}" if code else "")
        self._hovers = [
            f"{zone(code)}<br>{days(hits)}"
            for code, hits in zip(cells.zones, cells.hits.tolist(), strict=True)
        ]

    def figure(
        self,
        name: str,
        title: str,
        caption: str,
        ground: Spec,
        marks: Sequence[Spec],
        key: Sequence[tuple[str, str]] = (),
        width: Width = "half",
    ) -> Figure:
        """`ground` colours the cells, and the marks lie over it. Unless they are `dated`, which
        finds room for the zones' names among them, the zones are named along the map's edges."""
        rows, cols = self.shape
        tile, anchored = width == "tile", self.cells.anchored
        volatility, trend = self._layout.axes
        (quiet, _ordinary, turbulent), (fall, _range, rise) = band_names()
        across = _axis(cols, trend), (fall, trend, rise)
        down = _axis(rows, volatility), (turbulent, volatility, quiet)
        across[0]["range"], down[0]["range"] = [-0.5, cols - 0.5], [rows - 0.5, -0.5]
        for axis, (start, quantity, end) in (across, down):
            if anchored:
                axis["title"]["text"] = (
                    f"{start} ↔ {end}" if tile else f"{start} ← <b>{quantity}</b> → {end}"
                )
            if tile:
                axis["title"] |= {"font": {"size": 10}, "standoff": 0}
                axis |= {"visible": anchored, "showticklabels": False, "ticks": ""}
        margin = {"l": 18 * anchored, "b": 40 + 18 * anchored} if tile else {"l": 44, "b": 38}
        layout: Spec = {"xaxis": across[0], "yaxis": down[0], "margin": margin | {"r": 2, "t": 2}}
        line = {"color": "white" if ground["showscale"] else INK, "width": 1.5}
        borders = [self._borders | {"line": line}] if anchored else []
        if anchored and not tile and all(mark["name"] != "zones" for mark in marks):
            layout |= {"annotations": self._band_names(), "margin": margin | {"r": 18, "t": 18}}
        # A map of one row or one column still needs room to be clicked.
        aspect = min(max(cols / rows, 0.7), 3) * (0.83 if tile else 1)
        traces = [ground, *borders, *marks]
        return Figure(name, title, caption, traces, layout, width, aspect=aspect, key=key)

    def risk_heatmap(self, notes: Mapping[int, Sequence[str]] | None = None) -> Spec:
        """The colours of `palette.level_colour`. `notes` join the hover text of their cells."""
        hovers = list(self._hovers)
        for cell, texts in (notes or {}).items():
            hovers[cell] = "<br>".join([hovers[cell], *_abridged(texts)])
        calm, normal, stress = REGIME_COLOURS.values()
        full = _FULL_LEVEL / _UNKNOWN_LEVEL
        return self._heatmap(level_bytes(self.cells.levels)) | {
            "colorscale": [[0, calm], [full / 2, normal], [full, stress], [1, UNKNOWN]],
            "zmin": 0,
            "zmax": _UNKNOWN_LEVEL,
            "showscale": False,
            "text": np.array(hovers, object).reshape(self.shape).tolist(),
            "hovertemplate": cell_hover() + "%{text}<extra></extra>",
        }

    def risk_key(self, shades: NDArray[np.int8] | None = None) -> Key:
        """Of this map, or of others' `level_bytes`."""
        unknown = _UNKNOWN_LEVEL in (level_bytes(self.cells.levels) if shades is None else shades)
        others = [("blend", _("in between")), ("unknown", _("too few days"))]
        return regime_key() + others[: 1 + unknown]

    def amounts(self, values: NDArray[Any], unit: str = "") -> Spec:
        """Darker is higher, and NaN is an empty cell."""
        # One crash would otherwise take the whole scale and leave the other cells alike.
        known = np.sort(values[~np.isnan(values)])
        low, high = known[len(known) // 100], known[-1 - len(known) // 100]
        high = high if high > low else low + (abs(low) or 1)
        # Halfway to equal numbers of cells per colour, which shows detail among the quiet majority.
        even = np.arange(len(AMOUNT_COLOURS)) / (len(AMOUNT_COLOURS) - 1)
        quantiles = known[(even * (len(known) - 1)).astype(int)]
        steps = (even + ((quantiles - low) / (high - low)).clip(0, 1)) / 2
        digits = -int(np.floor(np.log10((high - low) / 4)))
        ticks = [round(float(low + share * (high - low)), digits) for share in (0.18, 0.82)]
        stops = [0, *steps[1:-1].round(3).tolist(), 1]
        return self._heatmap(values.astype(np.float32)) | {
            "colorscale": [list(pair) for pair in zip(stops, AMOUNT_COLOURS, strict=True)],
            "zmin": float(low),
            "zmax": float(high),
            "showscale": True,
            "hovertemplate": f"{cell_hover()}: %{{z:,.4~r}}{unit}<extra></extra>",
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

    def marks(self, name: str, cells: Sequence[int] | NDArray[Any], marker: Spec) -> Spec:
        """The page's scripts find them by `name`."""
        row, col = np.divmod(np.array(cells, np.int16), self.shape[1])
        return _overlay("markers", col, row) | {"name": name, "marker": {"opacity": 1} | marker}

    def here(self, size: int = 17, cell: int | None = None) -> Spec:
        """The mark of the snapshot's own day."""
        marker = {"color": INK, "size": size, "line": {"color": "white", "width": size / 7}}
        return self.marks("here", [self.cells.of_day[-1] if cell is None else cell], marker)

    def noted(self, name: str, notes: Mapping[int, Sequence[str]], symbol: str) -> Spec:
        """A mark on each cell that has notes, which grows with their number."""
        sizes = [min(7 + 2 * len(texts), 18) for texts in notes.values()]
        outline = {"color": INK, "width": 1.5}
        marker = {"symbol": symbol, "size": sizes, "color": "white", "line": outline}
        return self.marks(name, list(notes), marker)

    def here_key(self) -> tuple[str, str]:
        return "here", fmt(self.cells.snapshot.date)

    def trail(self, cells: NDArray[Any]) -> list[Spec]:
        """From a hollow square through a growing dot for each day to a large one."""
        days = {"size": trail_sizes(len(cells)), "color": INK, "line": {"width": 0}}
        line = {"mode": "lines+markers", "line": {"color": "rgba(27,32,40,0.5)", "width": 1.1}}
        start = {
            "symbol": "square",
            "size": 12,
            "color": "white",
            "line": {"color": INK, "width": 2},
        }
        return [
            self.marks("trail", cells, days) | line,
            self.marks("start", cells[:1], start),
            self.here(cell=cells[-1]),
        ]

    def dated(self, trail: Sequence[Visit]) -> list[Spec]:
        """The zones' names, and the trail's dates, each at the end of a dotted line."""
        ends = {(visit.row, visit.col) for visit in (trail[0], trail[-1])}
        cells = ((visit.row, visit.col) for visit in trail)
        dots = [Dot(*self._layout.point(*at, self.shape), 9 if at in ends else 4.5) for at in cells]
        texts = {day: fmt(trail[day].date) for day in dated_days(trail)}
        names, labels = self._layout.label_trail(dots, texts)
        lines, sides = [], []
        for label in labels:
            dot, (across, down) = label.dot, label.side
            lines.append((self._layout.place(dot.x, dot.y), self._layout.place(*label.pin), _LIFT))
            sides += 3 * [f"{_DOWN[down]} {_ACROSS[across]}"]
        y, x = np.array(lines, np.float32).reshape(-1, 2).round(3).T
        written = _overlay("lines+text", x, y) | {
            "name": "dates",
            "line": {"color": INK, "width": 1, "dash": "1px,2px"},
            "text": [text for label in labels for text in ("", label.lines[0], "")],
            "textposition": sides,
            "textfont": {"color": INK, "size": 12, "shadow": _HALO},
        }
        return [*[self._zone_names(names)] * self.cells.anchored, written]

    def _heatmap(self, values: NDArray[Any]) -> Spec:
        gap = 1 if max(self.shape) <= 50 else 0
        return {"type": "heatmap", "z": values.reshape(self.shape), "xgap": gap, "ygap": gap}

    @cached_property
    def _borders(self) -> Spec:
        (rows, cols), (downs, acrosses) = self.shape, self._layout.bands
        lines = [[(0, band.cells[0]), (cols, band.cells[0]), _LIFT] for band in downs[1:]]
        lines += [[(band.cells[0], 0), (band.cells[0], rows), _LIFT] for band in acrosses[1:]]
        x, y = np.array(lines, np.float32).reshape(-1, 2).T - 0.5
        return _overlay("lines", x, y) | {"opacity": 0.55, "name": "borders"}

    def _band_names(self) -> list[Spec]:
        """Outside the cells, where no mark can hide them."""
        downs, acrosses = self._layout.bands
        right = {"x": 1, "xref": "paper", "xanchor": "left", "textangle": 90}
        top = {"y": 1, "yref": "paper", "yanchor": "bottom"}
        return [
            {"text": band.name, along: (band.cells[0] + band.cells[-1]) / 2, **edge}
            | {"showarrow": False, "font": {"size": 11, "weight": 600}}
            for bands, along, edge in ((downs, "y", right), (acrosses, "x", top))
            for band in bands
        ]

    def _zone_names(self, names: Sequence[ZoneName]) -> Spec:
        places = [self._layout.place(*name.box.middle) for name in names]
        y, x = np.array(places, np.float32).reshape(-1, 2).T
        return _overlay("text", x, y) | {
            "name": "zones",
            "text": ["<br>".join(name.lines) for name in names],
            "textfont": {"color": INK, "size": 11, "weight": 600},
        }


def cell_hover() -> str:
    return _("Cell ({row}, {col})", row="%{y}", col="%{x}")


def _overlay(mode: str, x: NDArray[Any], y: NDArray[Any]) -> Spec:
    return {
        "type": "scatter",
        "mode": mode,
        "x": x,
        "y": y,
        "hoverinfo": "skip",
        "cliponaxis": False,
    }


def _axis(count: int, title: str) -> Spec:
    return {
        "fixedrange": True,
        "showgrid": False,
        "tick0": 0,
        "dtick": 1 if count <= 10 else 5 * -(-count // 50),
        "title": {"text": title, "standoff": 4},
    }


def _abridged(notes: Sequence[str]) -> list[str]:
    lines = [
        as_text(note if len(note) <= _NOTE_LENGTH else note[:_NOTE_LENGTH] + "…")
        for note in notes[:_NOTES_PER_CELL]
    ]
    if more := len(notes) - len(lines):
        lines.append(ngettext("and {n:,} more", "and {n:,} more", more))
    return lines
