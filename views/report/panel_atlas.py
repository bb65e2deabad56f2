"""The atlas: the same cells, coloured by one quantity at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..blocks import Figure, Panel
from ..language import _, ngettext
from ..names import capitalised, feature_titles
from ..text.units import shown, suffix
from .subject import Subject

ORDER = 30
_MOST_VALUES = 650_000
"""Enough for 256 features on 50 × 50 cells. It keeps the page small enough to mail."""


def build(subject: Subject) -> Panel:
    cells, grid, titles = subject.cells, subject.grid, feature_titles(subject.chain)

    def tile(name: str, title: str, caption: str, values: NDArray[Any], unit: str = "") -> Figure:
        ground = grid.amounts(values, unit)
        return grid.figure(name, title, caption, ground, [grid.here(11)], width="tile")

    features = subject.chain.features[: _MOST_VALUES // len(cells.hits)]
    mean, geometric = _("Each cell's mean."), _("Geometric mean, per year.")
    tiles = [
        tile(
            f"feature_{feature.name}",
            capitalised(titles[feature.name]),
            geometric if feature.unit == "log_percent" else mean,
            shown(means, feature.unit),
            suffix(feature.unit),
        )
        for feature, means in zip(features, cells.profiles.means, strict=False)
    ]
    hits = np.where(cells.hits, cells.hits, np.nan)
    tiles.append(tile("hits", _("Hit counts"), _("The number of days in the cell."), hits))
    caption = _("Scaled distance to the neighbours. Dark ridges part unlike states.")
    tiles.append(tile("u_matrix", _("U-matrix"), caption, cells.gaps))
    lead = [
        _(
            "The same cells, one feature at a time. Darker is higher, a white cell has no days, "
            "and the dot is {day}. Click any cell.",
            day=cells.snapshot.date,
        )
    ]
    if cells.anchored:
        lead.append(
            _(
                "Lines part the zones. Past volatilities and price moves are restated at that "
                "day's usual volatility."
            )
        )
    if len(features) < len(titles):
        lead.append(
            ngettext(
                "The map is so large that only its first {n:,} feature is drawn.",
                "The map is so large that only its first {n:,} features are drawn.",
                len(features),
            )
        )
    return Panel("atlas", _("Atlas"), " ".join(lead), tiles)
