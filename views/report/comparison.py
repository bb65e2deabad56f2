"""The page of a comparison: the terminal's panels, with figures."""

from dataclasses import replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView

from ..blocks import Block, Figure, Panel
from ..card import TRAIL_DAYS
from ..cell import Cells
from ..compare import Pair, compare
from ..palette import INK
from ..text.compare import describe_comparison, side_names, source_names
from . import charts, maps
from .render import render_page


def render_comparison(pair: Pair) -> str:
    panels = illustrated_panels(pair)
    return render_page(panels[0].title, pair.later.chain, panels)


def illustrated_panels(pair: Pair) -> list[Panel]:
    comparison = compare(pair)
    first, second = side_names(comparison)
    figures = {"overview": [_between(pair)]}
    if pair.rivals and comparison.agreement:
        rivals = zip(pair.rivals, ("before", "after"), source_names(comparison), strict=True)
        start = comparison.agreement.start
        figures["agreement"] = [
            charts.forecasts_figure(
                chain, f"forecasts_{key}", f"Forecasts: {name}", _bar_of(chain, start)
            )
            for chain, key, name in rivals
        ]
    both = [_own_map(pair.before, "before", first), _own_map(pair.after, "after", second)]
    if comparison.maps:
        figures["move"] = [_move(pair, first, second)]
        figures["change"] = [_shifts(np.array(comparison.maps.shifts), pair.after)]
    panels = [
        replace(panel, blocks=_arranged(panel, figures.get(panel.name, [])))
        for panel in describe_comparison(comparison)
    ]
    lead = "A cell's colour is the regime that had most often followed its days by then."
    return [*panels, Panel("maps", "The two maps", lead, both)]


def _arranged(panel: Panel, figures: list[Figure]) -> list[Block]:
    """A map leads its table; a chart follows it."""
    if all(figure.aspect for figure in figures):
        return [*figures, *panel.blocks]
    return [*panel.blocks, *figures]


def _bar_of(chain: ChainView, day: date) -> int:
    return int(to_numpy(chain.inputs["date"]).searchsorted(np.datetime64(day)))


def _between(pair: Pair) -> Figure:
    chain = pair.later.chain
    start = _bar_of(chain, pair.dates[0])
    figure = charts.forecasts_figure(chain, "forecasts", "The price", max(0, start - TRAIL_DAYS))
    lines = [
        {"type": "line", "x0": str(day), "x1": str(day), "yref": "paper", "y0": 0, "y1": 1}
        | {"line": {"color": INK, "width": 1.5, "dash": "dot"}}
        for day in pair.dates
    ]
    reading = f"{figure.reading} Dotted lines mark the dates compared."
    layout = figure.layout | {"shapes": lines}
    return replace(figure, layout=layout, reading=reading, width="half", height=230)


def _move(pair: Pair, first: str, second: str) -> Figure:
    after, shape = pair.after, pair.after.chain.shape
    between = after.of_day[after.dates >= np.datetime64(pair.before.snapshot.date)]
    origin = pair.before.of_day[-1]
    traces = [maps.followed_trace(after)]
    key = [*maps.shade_key(after.shades), ("start", first), ("here", second)]
    if 2 < len(between) <= 2 * TRAIL_DAYS:
        traces += maps.trail(between, shape)[:1]
        key.append(("trail", "the days between"))
    else:
        # Months of daily steps would cover the map, so one straight line stands for them.
        traces += maps.trail(np.array([origin, after.of_day[-1]]), shape)[:1]
    start = {"symbol": "diamond", "size": 17, "color": "white", "line": {"color": INK, "width": 2}}
    traces += [maps.marks([origin], shape, start), maps.here(after.of_day[-1], shape)]
    reading = f"On the map of {second}. Cells that lie close hold similar days."
    return maps.map_figure("move", "From cell to cell", reading, shape, traces, key=key)


def _shifts(shifts: NDArray[np.float64], after: Cells) -> Figure:
    shape = after.chain.shape
    figure = maps.map_figure(
        "shifts",
        "How far each prototype moved",
        "In scaled units; darker is further. A map moves most where days were added or revised.",
        shape,
        [maps.amount_trace(shifts, shape), maps.here(after.of_day[-1], shape)],
        key=[maps.here_key(after.snapshot.date)],
    )
    margin = figure.layout["margin"] | {"b": 74}
    return replace(figure, layout=figure.layout | {"margin": margin})


def _own_map(cells: Cells, name: str, title: str) -> Figure:
    shape = cells.chain.shape
    return maps.map_figure(
        name,
        title,
        "The map as it stood, with nothing learned later.",
        shape,
        [maps.followed_trace(cells), maps.here(cells.of_day[-1], shape)],
        key=[*maps.shade_key(cells.shades), maps.here_key(cells.snapshot.date)],
    )
