"""Any stored day with the zone, the forecast and the cell that it had then."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.model.zones import ZONES, cell_zones

from ..blocks import Panel
from ..card import TRAIL_DAYS
from ..cell_risk import risk_levels
from ..language import _
from ..names import name_of
from ..text.units import percent
from . import charts, maps
from .subject import Subject

ORDER = 40
_MOST_STOPS = 60
"""Of the slider; and of the maps whose colours the page holds."""


def build(subject: Subject) -> Panel:
    chain, grid = subject.chain, subject.grid
    dates, bars = chain.by_day["date"], chain.by_day["bar"]
    if len(dates) == 1:
        lead = _("Only this snapshot is stored so far. A backfill adds the earlier ones.")
        return Panel("past_maps", _("Past maps"), lead)

    gaps = charts.find_gaps(dates, bars)
    stops = period_ends(dates, "M", gaps)
    # An anchored map's colours change little in a year. A free map's cells drift.
    kept = period_ends(dates, "Y", gaps) if subject.cells.anchored else stops
    earlier = (_past_shades(subject, day) for day in kept[:-1].tolist())
    shades = np.array([*earlier, maps.level_bytes(subject.cells.levels)])
    content = _content(subject) | {"stops": stops, "kept": kept, "shades": shades}
    start = bars.searchsorted(bars[-1] - TRAIL_DAYS, "right")
    hover = {"text": None, "hovertemplate": maps.cell_hover() + "<extra></extra>"}
    past_map = grid.figure(
        "past_map",
        _("The map, in its colours of {day}", day=dates.item(-1)),
        _("Each day of the trail lies in its cell on its own day's map."),
        grid.risk_heatmap() | hover,
        grid.trail(content["cells"][start:]),
        [*grid.risk_key(shades), *maps.trail_key(dates.item(start), dates.item(-1))],
    )
    first_bar = max(0, min(int(bars[0]), len(chain.dates) - TRAIL_DAYS))
    price = charts.forecasts_figure(chain, "past_price", _("Where that day lies"), first_bar)
    caption = _("The upright line is the chosen day. Click or tap to move it.")
    price = replace(price, caption=caption, width="half", height=300)
    lead = _("Type any date, or slide through the years. Nothing shown was learned later.")
    lead += " " + _(
        "The zone, the forecast and the large dot are those of that day's report. The rest can "
        "differ from it: the colours are those of the date in the map's heading, and the trail "
        "joins the cells that the days had at the time, while that report redraws them on its own "
        "map."
    )
    values = {"first": dates.item(0), "stops": len(stops), "content": content}
    return Panel("past_maps", _("Past maps"), lead, [past_map, price], "past_maps.html", values)


def _content(subject: Subject) -> dict[str, Any]:
    """For past_maps.js: a row for each snapshot."""
    chain, cells = subject.chain, subject.cells
    rows, cols = (chain.by_day[name] for name in ("row", "col"))
    chances = chain.by_day.stack(*(f"p_{name}" for name in REGIMES))
    points = np.select([chances < 0.01, chances > 0.99], [0, 100], 100 * chances)
    return {
        "dates": chain.by_day["date"],
        "bars": chain.by_day["bar"],
        "cells": (rows * chain.shape[1] + cols).astype(np.int16),
        "cols": chain.shape[1],
        "regimes": chain.forecasts.astype(np.int8),
        "zones": chain.zones.astype(np.int8) if cells.anchored else None,
        "cellZones": cell_zones(chain.shape),
        "chances": points.round().astype(np.uint8),
        "trailSizes": maps.trail_sizes(TRAIL_DAYS),
        "words": _words(),
    }


def period_ends(dates: NDArray[Any], unit: str, gaps: NDArray[np.int64]) -> NDArray[np.int32]:
    """The last snapshots of some months or years, and the first of each stored range."""
    ends = np.flatnonzero(np.diff(dates.astype(f"datetime64[{unit}]")))
    spread = (rows[:: -max(1, -(-len(rows) // _MOST_STOPS))] for rows in (ends, gaps + 1))
    return np.unique(np.concatenate([[0, len(dates) - 1], *spread])).astype(np.int32)


def _past_shades(subject: Subject, day: int) -> NDArray[np.int8]:
    """A past map is dear to read. Its fit tells it from any other map of that day."""
    chain = subject.chain
    regimes = chain.regimes[: chain.by_day["bar"][day] + 1 - chain.horizon]

    def read() -> NDArray[np.int8]:
        (snapshot,) = chain.snapshots([day], prototypes=False)
        followed = regimes[snapshot.first_bar :]
        return maps.level_bytes(risk_levels(snapshot.cells[: len(followed)], followed, chain.shape))

    fit = np.array([*chain.shape, *(chain.by_day[x][day] for x in ("quantization_error", "drift"))])
    return np.frombuffer(subject.memo.recall([fit, regimes.astype(np.int8)], read), np.int8)


def _words() -> dict[str, Any]:
    """The fields in braces are left for the page to fill."""
    return {
        "regimes": [(code, _("forecast: {regime}", regime=name_of(code))) for code in REGIMES],
        "zones": [*map(name_of, ZONES)],
        "percents": [percent(points / 100) for points in range(101)],
        "details": _("Calm {calm}, normal {normal}, stress {stress}. Cell ({row}, {col})."),
        "missing": _("There is no snapshot of {wanted}, so this is that of {day}."),
        "border": _(
            "The dot is over the border, in {zone}: the zone follows once the move is clear."
        ),
        "colours": _("The map, in its colours of {day}"),
    }
