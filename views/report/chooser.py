"""Every cell's summary and tables, so that the page's script has only numbers to fill in."""

from collections.abc import Sequence, Sized
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.record import UNMATURED, Ints

from ..blocks import Figure
from ..cell import Cells
from ..language import _, blanks
from ..names import name_of
from ..palette import ACCENT, FAINT
from ..past import DayOutcome
from ..text import cell as text
from ..text.outcomes import followed_figures, outcome_row
from ..text.units import SPECS, format_feature, formattable
from . import charts

_PROFILE_ROWS = 8_000
"""In all cells together. Past that, each cell keeps only its most unusual features."""
EPISODES = 50
"""The latest of each cell."""


def cell_contents(cells: Cells) -> dict[str, Any]:
    prices = charts.PriceLine.of(cells.chain, cells.snapshot.bars)
    episodes = np.bincount(cells.episodes[:, 0], minlength=len(cells.hits))
    origins, later, days = cells.moves.T
    profiles, traits = _profiles(cells)
    return {
        "shape": cells.chain.shape,
        "own": cells.of_day.item(-1),
        "title": _("Cell ({row}, {col})"),
        "regimes": {name_of(code): code for code in REGIMES},
        "days": {
            "cells": cells.of_day.astype(np.int16),
            "dates": prices.dates,
            "prices": prices.adjusted.astype(np.float32),
            "closes": prices.closes.astype(np.float32),
        },
        "next": _by_cell(cells, origins, cell=later.astype(np.int16), days=days.astype(np.int16)),
        "summaries": _summaries(cells, episodes, traits),
        "tables": [profiles, _episodes(cells), _destinations(cells)],
        "remarks": [
            _("Earlier episodes, which the command kohmap cell lists: {count}.", count=unlisted)
            if unlisted > 0
            else ""
            for unlisted in (episodes - EPISODES).tolist()
        ],
    }


def _by_cell(cells: Cells, owners: Ints, **fields: NDArray[Any]) -> dict[str, Any]:
    """Rows that run by cell, with an array for each field. `owners` has the cell of each row.

    A table adds `forms`, which are rows of messages, and a row's field `form` chooses among them.
    """
    return {"starts": _starts(cells, owners).astype(np.int32), "fields": fields}


def _starts(cells: Cells, owners: Ints) -> Ints:
    """The first row of each cell, and then the number of rows."""
    return np.searchsorted(owners, np.arange(len(cells.hits) + 1))


def _owners(rows: Sequence[Sized]) -> Ints:
    """The cell of each row, from the rows of each cell."""
    return np.arange(len(rows)).repeat([*map(len, rows)])


def _summaries(cells: Cells, episodes: Ints, traits: Ints) -> dict[str, Any]:
    counts = cells.hits.tolist(), episodes.tolist(), traits.tolist()
    each = zip(cells.zones, *counts, cells.outcomes, strict=True)
    forms = [[*text.summary_forms(*cell)] for cell in each]
    figures = [*map(followed_figures, cells.outcomes)]
    return {
        "forms": _by_cell(cells, _owners(forms), form=np.array([*chain(*forms)], object)),
        "figures": {name: np.array([one[name] for one in figures], float) for name in figures[0]},
    }


def _profiles(cells: Cells) -> tuple[dict[str, Any], Ints]:
    """The table, and each cell's number of traits."""
    profiles, held = cells.profiles, np.flatnonzero(cells.hits)
    listed = max(4, _PROFILE_ROWS // len(held))
    order, means, ranks = profiles.ranked(held)
    order, means, ranks = order[:listed].T, means[:listed].T, ranks[:listed].T
    forms: list[tuple[str, ...]] = []
    form = np.empty(order.shape, np.int16)
    for number, feature in enumerate(cells.chain.features):
        own, usual = order == number, format_feature(profiles.usual[number], feature.unit)
        means[own], decimals = formattable(means[own], feature.unit)
        form[own] = len(forms) + decimals
        forms += [
            ("{title}", f"{{mean:{spec}}}", usual, "{percentile}") for spec in SPECS[feature.unit]
        ]
    traits = np.zeros_like(cells.hits)
    traits[held] = text.count_traits(ranks.T)
    table = _by_cell(
        cells,
        held.repeat(order.shape[1]),
        form=form.ravel(),
        title=np.array(profiles.titles, object)[order.ravel()],
        mean=means.ravel(),
        percentile=(100 * ranks.ravel()).round().astype(np.uint8),
    )
    return table | {"forms": forms}, traits


def _episodes(cells: Cells) -> dict[str, Any]:
    owners = cells.episodes[:, 0]
    listed = np.arange(len(owners)) - _starts(cells, owners)[owners] < EPISODES
    owners, first, last, days = cells.episodes[listed].T
    bars, multiples = cells.snapshot.first_bar + first, cells.chain.multiples
    outcomes = {"change": cells.chain.changes[bars]}
    if multiples is None:
        outcomes["volatility"] = cells.chain.outcomes[bars]
    else:
        outcomes["multiple"] = multiples[bars]
    forms = {}
    for number, code in [*enumerate(REGIMES), (UNMATURED, None)]:
        after = DayOutcome(regime=code, **blanks(*outcomes))
        forms[number] = "{first:date}", "{last:date}", "{days}", *outcome_row(after)
    return {"forms": forms} | _by_cell(
        cells,
        owners,
        form=cells.regimes[first].astype(np.int8),
        first=cells.dates[first],
        last=cells.dates[last],
        days=days.astype(np.int16),
        **outcomes,
    )


def _destinations(cells: Cells) -> dict[str, Any]:
    names = [
        text.destination_names(*cells.place(cell), zone or cells.regime(cell))
        for cell, zone in enumerate(cells.zones)
    ]
    origins, later, days = cells.moves.T
    places, counts = [names[cell] for cell in later.tolist()], days.tolist()
    spans = pairwise(_starts(cells, origins).tolist())
    rows = [text.destination_rows(places[a:b], counts[a:b]) for a, b in spans]
    where, total, share, kind = np.array([*chain(*rows)], object).reshape(-1, 4).T
    table = _by_cell(cells, _owners(rows), where=where, days=total, share=share, kind=kind)
    return table | {"forms": [("{where}", "{days}", "{share}", "{kind}")]}


def days_figure(cells: Cells) -> Figure:
    prices = charts.PriceLine.of(cells.chain, cells.snapshot.bars)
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
