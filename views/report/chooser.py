"""What the page's script describes any cell from: the map's days, the profiles and the wording.

templates/cell.js words a cell as `text/cell.py` does, and a browser test holds it to that.
"""

from typing import Any

import numpy as np

from kohmap.features.settings import REGIMES

from ..blocks import Figure
from ..cell import WEEK, Cells
from ..language import _, blanks, ngettext
from ..names import name_of
from ..palette import ACCENT, FAINT
from ..text import cell as text
from ..text.units import SPECS, format_feature, shown
from . import charts

_PROFILE_ROWS = 8_000
"""In all cells together. Past that, each cell keeps only its most unusual features."""
EPISODES = 50
"""The latest of each cell."""


def cell_contents(cells: Cells) -> dict[str, Any]:
    chain, bars = cells.chain, cells.snapshot.bars
    prices = charts.Prices.of(chain, bars)
    kinds = [zone or cells.regime(cell) for cell, zone in enumerate(cells.zones)]
    names = {kind: text.kind_name(kind) for kind in set(kinds)}
    return {
        "shape": chain.shape,
        "horizon": chain.horizon,
        "own": cells.of_day.item(-1),
        "zones": cells.anchored,
        "kinds": [names[kind] for kind in kinds],
        "regimes": {name_of(code): code for code in REGIMES},
        "days": {
            "cells": cells.of_day.astype(np.int16),
            "dates": prices.dates,
            "prices": prices.adjusted.astype(np.float32),
            "closes": prices.closes.astype(np.float32),
            "regimes": cells.regimes.astype(np.int8),
            "volatilities": (chain.outcomes if chain.multiples is None else chain.multiples)[bars],
            "changes": chain.changes[bars],
        },
        "profile": _profiles(cells),
        "limits": {
            "episodes": EPISODES,
            "fewEpisodes": text.FEW_EPISODES,
            "destinations": text.DESTINATIONS,
            "week": WEEK,
        },
        "words": _words(in_multiples=chain.multiples is not None),
    }


def _profiles(cells: Cells) -> dict[str, Any]:
    """A row for each cell that has days, with its most unusual features first."""
    profiles, held = cells.profiles, np.flatnonzero(cells.hits)
    (order, ranks), listed = profiles.ranked(held), max(4, _PROFILE_ROWS // len(held))
    order, ranks = order[:listed], ranks[:listed]
    units = [feature.unit for feature in cells.chain.features]
    means = np.array([*map(shown, profiles.means, units)])
    features = zip(profiles.titles, units, profiles.usual, strict=True)
    return {
        "features": [(title, SPECS[unit], format_feature(x, unit)) for title, unit, x in features],
        "cells": held.astype(np.int16),
        "order": order.T.astype(np.int16),
        "means": means[order, held].T,
        "percentiles": (100 * ranks.T).round().astype(np.uint8),
        "traits": (abs(ranks[: text.TRAITS] - 0.5) >= text.UNUSUAL).sum(axis=0, dtype=np.uint8),
    }


def _words(in_multiples: bool) -> dict[str, Any]:
    """A message that counts is given for each number up to 11, which covers every plural form."""
    counts, fields = range(12), blanks("n", "days", *REGIMES)
    shares = (
        ngettext(
            "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} day",
            "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} days",
            n,
            **fields,
        )
        for n in counts
    )
    median = f"; {_('median volatility {multiple:.1f}x usual')}" if in_multiples else ""
    return {
        "title": _("Cell ({row}, {col})"),
        "zone": _("Zone: {zone}."),
        "empty": _("This cell is empty: no day lies nearer to its prototype than to another."),
        "days": [ngettext("{n:,} day", "{n:,} days", n, **fields) for n in counts],
        "episodes": [
            ngettext("{days} in {n:,} episode.", "{days} in {n:,} episodes.", n, **fields)
            for n in counts
        ],
        "trait": _("{feature} at {value}"),
        "traits": _("Unusual for: {traits}."),
        "followed": _("What followed: {followed}."),
        "shares": [form + median for form in shares],
        "unmatured": _("no such day has matured yet"),
        "few": _("So few episodes say little: the map's colour draws on nearby cells too."),
        "regimes": [*map(name_of, REGIMES)],
        "unknown": _("not yet known"),
        "volatility": _("{multiple:.1f}x usual") if in_multiples else "{multiple:.1%}",
        "others": [ngettext("{n:,} other cell", "{n:,} other cells", n, **fields) for n in counts],
        "unlisted": _("Earlier episodes, which the command kohmap cell lists: {count}."),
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
