"""Every cell's contents, ready worded, so that the page's script has nothing to work out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kohmap.features.settings import REGIMES

from ..blocks import Figure
from ..cell import Cells
from ..language import _
from ..names import name_of
from ..palette import ACCENT, FAINT
from ..text.cell import cell_rows, cell_summary
from . import charts

_PROFILE_ROWS = 8_000
"""In all cells together. Past that, each cell keeps only its most unusual features."""
EPISODES = 50
"""The latest of each cell."""


def cell_contents(cells: Cells) -> dict[str, Any]:
    features = max(4, _PROFILE_ROWS // int(np.count_nonzero(cells.hits)))
    cols = cells.chain.shape[1]
    texts: dict[str, int] = {}

    def numbered(row: Sequence[str]) -> list[int]:
        """The same names and figures recur from cell to cell, so the page holds each once."""
        return [texts.setdefault(text, len(texts)) for text in row]

    def content(number: int) -> dict[str, Any]:
        cell = cells.describe(*cells.place(number), features, EPISODES, dates=False)
        return {
            "summary": cell_summary(cell),
            "tables": [[*map(numbered, rows)] for rows in cell_rows(cell)],
            "unlisted": cell.episode_count - len(cell.episodes),
            "next": [(one.row * cols + one.col, one.days) for one in cell.destinations],
        }

    # Empty cells of one zone read alike.
    firsts: dict[str | None, int] = {}
    described = [
        number if hits else firsts.setdefault(zone, number)
        for number, (hits, zone) in enumerate(zip(cells.hits.tolist(), cells.zones, strict=True))
    ]
    prices = charts.Prices.of(cells.chain, cells.snapshot.bars)
    return {
        "shape": cells.chain.shape,
        "own": cells.of_day.item(-1),
        "described": described,
        "contents": {number: content(number) for number in sorted(set(described))},
        "texts": [*texts],
        "regimes": {name_of(code): code for code in REGIMES},
        "title": _("Cell ({row}, {col})", row="{row}", col="{col}"),
        "unlisted": _(
            "Earlier episodes, which the command kohmap cell lists: {count}.", count="{count}"
        ),
        "days": {
            "cells": cells.of_day.astype(np.int16),
            "dates": prices.dates,
            "prices": prices.adjusted.astype(np.float32),
            "closes": prices.closes.astype(np.float32),
        },
    }


def days_figure(cells: Cells) -> Figure:
    prices = charts.Prices.of(cells.chain, cells.snapshot.bars)
    days = cells.days_in(cells.of_day[-1])
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": prices.dates[days],
        "y": prices.adjusted[days].astype(np.float32),
        "customdata": prices.closes[days].astype(np.float32),
        "marker": {"color": ACCENT, "size": 8, "line": {"color": "white", "width": 1}},
        "cliponaxis": False,
        **charts.hovering("%{customdata:,.6~r}"),
    }
    layout = prices.layout()
    layout["xaxis"] |= charts.date_range(prices.dates)
    traces = [prices.points().line(prices.adjusted, FAINT), dots]
    caption = _("Each dot is a day that lies in the cell.")
    return Figure("cell_days", _("The cell's days"), caption, traces, layout, height=210)
