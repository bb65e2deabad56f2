"""The atlas: the same cells, coloured by one quantity at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..blocks import Figure, Panel
from ..text.units import shown, suffix
from . import maps
from .subject import Subject

ORDER = 30
_MOST_VALUES = 650_000
"""Enough for 256 features on 50 × 50 cells. It keeps the page small enough to mail."""


def build(subject: Subject) -> Panel:
    cells, shape = subject.cells, subject.chain.shape

    def tile(name: str, title: str, reading: str, values: NDArray[Any], unit: str = "") -> Figure:
        traces = [maps.amount_trace(values, shape, unit), maps.here(cells.of_day[-1], shape, 11)]
        return maps.map_figure(name, title, reading, shape, traces, "tile")

    features = subject.chain.features[: _MOST_VALUES // len(cells.hits)]
    tiles = [
        tile(
            f"feature_{feature.name}",
            feature.title[:1].upper() + feature.title[1:],
            "Geometric mean, per year." if feature.unit == "log_percent" else "Each cell's mean.",
            shown(means, feature.unit),
            suffix(feature.unit),
        )
        for feature, means in zip(features, cells.means, strict=False)
    ]
    hits = np.where(cells.hits, cells.hits, np.nan)
    tiles.append(tile("hits", "Hit counts", "The number of days in the cell.", hits))
    reading = "Scaled distance to the neighbours. Dark ridges part unlike states."
    tiles.append(tile("u_matrix", "U-matrix", reading, cells.gaps))
    lead = (
        "What each part of the map stands for: the same cells, one feature at a time. Darker is "
        f"higher, a white cell has no days, and the dot is {cells.snapshot.date}. Click any cell."
    )
    if len(features) < len(cells.means):
        lead += f" The map is so large that only its first {len(features)} features are drawn."
    return Panel("atlas", "Atlas", lead, tiles)
