"""The page of a comparison: the terminal's panels, with figures."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from kohmap.record import ChainRecord

from ..blocks import Block, Figure, Panel
from ..card import TRAIL_DAYS, Visit
from ..cell import Cells
from ..compare import Pair, compare
from ..compare_maps import MapChange
from ..language import _
from ..map import colour_caption
from ..palette import INK
from ..text.compare import describe_comparison, side_names, source_names
from . import charts
from .maps import MapDrawer
from .render import notebook_figures, render_page


def render_comparison(pair: Pair) -> bytes:
    panels = illustrated_panels(pair)
    return render_page(panels[0].title, pair.later.chain, panels)


def comparison_figures(pair: Pair) -> dict[str, Any]:
    return notebook_figures(pair.later.chain, illustrated_panels(pair))


def illustrated_panels(pair: Pair) -> list[Panel]:
    """The figures' names are public, as the keys of `Market.comparison_figures`."""
    comparison = compare(pair)
    names = side_names(comparison)
    figures = {"overview": [_between(pair)]}
    if pair.chains and comparison.agreement:
        chains = zip(pair.chains, ("before", "after"), source_names(comparison), strict=True)
        start = comparison.agreement.start
        figures["agreement"] = [
            charts.forecasts_figure(
                chain, f"calls_{key}", _("Forecasts: {name}", name=name), _bar_of(chain, start)
            )
            for chain, key, name in chains
        ]
    if comparison.maps:
        figures["move"] = [_move(pair, comparison.maps, names)]
        figures["change"] = [_shifts(comparison.maps, pair.after)]
    panels = [
        replace(panel, blocks=_arranged(panel, figures.get(panel.name, [])))
        for panel in describe_comparison(comparison)
    ]
    both = [_own_map(pair.before, "before", names[0]), _own_map(pair.after, "after", names[1])]
    return [*panels, Panel("maps", _("The two maps"), colour_caption(), both)]


def _arranged(panel: Panel, figures: list[Figure]) -> list[Block]:
    """A map leads its table; a chart follows it."""
    if all(figure.aspect for figure in figures):
        return [*figures, *panel.blocks]
    return [*panel.blocks, *figures]


def _bar_of(chain: ChainRecord, day: date) -> int:
    return int(chain.dates.searchsorted(np.datetime64(day)))


def _between(pair: Pair) -> Figure:
    chain = pair.later.chain
    start = max(0, _bar_of(chain, pair.dates[0]) - TRAIL_DAYS)
    title = _("The price and the forecasts of {name}", name=f"{chain.symbol} ({chain.name})")
    figure = charts.forecasts_figure(
        chain, "calls", title if pair.chains else _("The price"), start
    )
    lines = [
        {"type": "line", "x0": str(day), "x1": str(day), "yref": "paper", "y0": 0, "y1": 1}
        | {"line": {"color": INK, "width": 1.5, "dash": "dot"}}
        for day in pair.dates
    ]
    caption = f"{figure.caption} {_('Dotted lines mark the dates compared.')}"
    layout = figure.layout | {"shapes": lines}
    return replace(figure, layout=layout, caption=caption, width="half", height=250)


def _move(pair: Pair, change: MapChange, names: tuple[str, str]) -> Figure:
    """Both days on the later map, since a cell of the earlier one is a place on that one only."""
    cells = pair.later
    grid = MapDrawer(cells)
    ends = [row * cells.chain.shape[1] + col for row, col in change.cells]
    between = cells.dates > np.datetime64(pair.dates[0])
    # Months of daily steps would cover the map, so one straight line stands for them.
    daily = not pair.chains and np.count_nonzero(between) <= 2 * TRAIL_DAYS
    path = np.array([ends[0], *cells.of_day[between]] if daily else ends)
    dates = [pair.before.snapshot.date, pair.after.snapshot.date]
    marks = grid.trail(path)
    if daily or dates[0] != dates[1]:
        days = [dates[0], *cells.dates[between].tolist()] if daily else dates
        visits = (Visit(day, *cells.place(cell)) for day, cell in zip(days, path, strict=True))
        marks[:0] = grid.dated([*visits])
    line = _("each move") if daily else _("the whole move, as a straight line")
    return grid.figure(
        "move",
        _("From cell to cell"),
        _("Both days are drawn on the map of {name}.", name=names[cells is pair.after]),
        grid.risk_heatmap(),
        marks,
        [*grid.risk_key(), ("start", names[0]), ("trail", line), ("here", names[1])],
    )


def _shifts(change: MapChange, after: Cells) -> Figure:
    grid = MapDrawer(after)
    figure = grid.figure(
        "shifts",
        _("How far each prototype moved"),
        _("In scaled units; darker is further. A map moves most where days were added or revised."),
        grid.amounts(np.ravel(change.shifts)),
        [grid.here()],
        [grid.here_key()],
    )
    margin = figure.layout["margin"] | {"b": 74}
    return replace(figure, layout=figure.layout | {"margin": margin})


def _own_map(cells: Cells, name: str, title: str) -> Figure:
    grid = MapDrawer(cells)
    caption = _("The map as it stood, with nothing learned later.")
    key = [*grid.risk_key(), grid.here_key()]
    return grid.figure(name, title, caption, grid.risk_heatmap(), [grid.here()], key)
