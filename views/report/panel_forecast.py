"""The first screen: the forecast, and the map with the cell that the reader chooses."""

from typing import Any

import numpy as np

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.schema import Day
from kohmap.features.settings import REGIMES

from ..blocks import Figure, Panel
from ..card import TRAIL_DAYS
from ..cell import WEEK, Cells
from ..palette import ACCENT, FAINT
from ..text.card import CAUTION, card_facts, card_warnings
from ..text.cell import cell_summary, cell_tables
from ..text.units import percent
from . import charts, maps
from .subject import Subject

ORDER = 0
_PROFILE_ROWS = 20_000
"""In all cells together. Past that, each cell keeps only its most unusual features."""


def build(subject: Subject) -> Panel:
    card, cells = subject.card, subject.cells
    week_ago = _week_ago(subject)
    ranges = (
        f"below {card.cut_low:.1%}",
        f"{card.cut_low:.1%} to {card.cut_high:.1%}",
        f"{card.cut_high:.1%} or more",
    )
    chances = [
        (
            name,
            span,
            chance,
            percent(chance),
            percent(getattr(week_ago, f"p_{name}")) if week_ago else "",
        )
        for (name, chance), span in zip(card.probabilities.items(), ranges, strict=True)
    ]
    own = cells.describe(card.row, card.col)
    values = {
        "card": card,
        "chances": chances,
        "facts": card_facts(card).without("regime", "chances", "thresholds", "cell", "after_cell"),
        "warnings": card_warnings(card),
        "caution": CAUTION,
        "tables": cell_tables(own),
        "summary": cell_summary(own),
        "cells": {"cols": cells.chain.shape[1], "own": int(cells.of_day[-1]), **_contents(cells)},
    }
    figures = [_map(cells), _cell_days(cells)]
    span = ranges[REGIMES.index(card.regime)]
    lead = _lead(subject, span if card.regime == "calm" else f"of {span}")
    return Panel("forecast", "The forecast", lead, figures, "forecast.html", values)


def _lead(subject: Subject, span: str) -> str:
    card, settings = subject.card, subject.chain.settings
    held = f"has stood for {card.regime_days:,} trading days" if card.regime_days > 1 else "is new"
    lead = f"That means a yearly volatility {span}. The forecast {held}."
    likeliest = max(REGIMES, key=card.probabilities.__getitem__)
    if likeliest == card.regime:
        return lead
    reason = (
        "the settings weigh the cost of each miss"
        if settings.costs
        else f"the forecast changes only on a lead of {100 * settings.margin:.3g} points"
    )
    return f"{lead} {likeliest.capitalize()} is now more likely, but {reason}."


def _week_ago(subject: Subject) -> Day | None:
    bars = to_numpy(subject.chain.days["bar"])
    found = np.flatnonzero(bars == bars[-1] - WEEK)
    return subject.chain.day(int(found[0])) if len(found) else None


def _map(cells: Cells) -> Figure:
    shape, path = cells.chain.shape, cells.of_day[-TRAIL_DAYS:]
    return maps.map_figure(
        "map",
        "Where the market is on the map of its own history",
        "Similar days share a cell, and similar cells lie close together. A cell's colour is the "
        "regime that most often followed its days, all judged by the present thresholds of "
        f"{cells.thresholds[0]:.1%} and {cells.thresholds[1]:.1%}.",
        shape,
        [maps.followed_trace(cells), *maps.trail(path, shape)],
        key=[
            *maps.shade_key(cells.shades),
            maps.here_key(cells.snapshot.date),
            ("trail", f"last {len(path)} days"),
            ("next", "a week after the chosen cell"),
        ],
    )


def _cell_days(cells: Cells) -> Figure:
    days = cells.days_in(cells.of_day[-1])
    dots = charts.price_line(cells.dates[days], cells.closes[days]) | {
        "mode": "markers",
        "marker": {"color": ACCENT, "size": 8, "line": {"color": "white", "width": 1}},
        "cliponaxis": False,
    }
    price = charts.line(cells.dates, cells.closes, FAINT, None)
    return Figure(
        "cell_days",
        "The cell's days",
        "Each dot is a day that lies in the cell.",
        [price, dots],
        charts.price_layout(cells.closes),
        height=210,
    )


def _contents(cells: Cells) -> dict[str, Any]:
    """All that the page shows of each cell, so that its script has nothing to work out."""
    occupied = np.flatnonzero(cells.hits).tolist()
    features, cols = max(4, _PROFILE_ROWS // len(occupied)), cells.chain.shape[1]
    titles: dict[str, int] = {}

    def content(number: int) -> dict[str, Any]:
        cell = cells.describe(*cells.place(number), features)
        profile, *others = (table.rows for table in cell_tables(cell))
        numbered = [(titles.setdefault(title, len(titles)), *rest) for title, *rest in profile]
        return {
            "summary": cell_summary(cell),
            "tables": [numbered, *others],
            "days": cells.days_in(number).tolist(),
            "next": [(d.row * cols + d.col, d.days) for d in cell.destinations],
        }

    contents = {number: content(number) for number in occupied}
    empty = None if cells.hits.all() else content(int(cells.hits.argmin()))
    return {"contents": contents, "empty": empty, "titles": list(titles), "closes": _rounded(cells)}


def _rounded(cells: Cells) -> list[float]:
    return [float(f"{close:.6g}") for close in cells.closes.tolist()]
