"""The anchored map of each day: one batch epoch from the day before, and the day's zone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohcore.jit import Bools, Floats32, Floats64, Ints8, Ints16, Ints64
from kohcore.walk import MapSettings, Moves, walk_map
from kohmap.features.build import Features

from .axes import RESOLUTION, axis_weight, cell_points, with_axes
from .zones import ZONES, days_in_zone, follow_zones

UNFAMILIAR = 0.99
"""A day is unfamiliar if this share of the training days lie nearer to their prototypes."""

# At unit length, days differ only in the third digit.
_RESOLUTIONS = {"robust": RESOLUTION, "unit": RESOLUTION / 256}


@dataclass(frozen=True)
class MapState:
    """What training needs of the day before."""

    prototypes: Floats32
    zone: str | None
    zone_days: int | None


@dataclass(frozen=True)
class MapFigures:
    """A row for each day. A free map has no zones, so theirs are None or masked."""

    row: Ints16
    col: Ints16
    zone: NDArray[Any]
    zone_days: Ints64
    usual_volatility: Floats64
    unfamiliar: Bools
    moved_share: Floats64
    quantization_error: Floats64
    topographic_error: Floats64
    distance: Floats64
    distance_rank: Floats64
    drift: Floats64


@dataclass(frozen=True)
class MapWalk:
    prototypes: Floats32
    """(days, cells, inputs), in the scale of `map_inputs`."""
    resolution: float
    moves: Moves
    """Its rows are bars."""
    figures: MapFigures

    @property
    def end(self) -> MapState:
        zone = self.figures.zone[-1]
        return MapState(self.prototypes[-1], zone, zone and int(self.figures.zone_days[-1]))


def map_inputs(features: Features, settings: MapSettings, rows: slice) -> Floats32:
    """The scaled features of these bars and, for an anchored map, their two weighted axes."""
    if not settings.pull:
        return features.samples_of(rows)
    return with_axes(features.samples_of(rows), features.axes[rows], features.weights)


def walk_cells(
    features: Features, settings: MapSettings, start: int, stop: int, before: MapState | None
) -> MapWalk:
    """The maps of the bars from `start` to `stop`. A day's is the same in whichever range."""
    oldest, shape = features.oldest_row(start), (settings.rows, settings.cols)
    resolution = _RESOLUTIONS[features.settings.scaling]
    days = walk_map(
        map_inputs(features, settings, slice(oldest, stop)),
        stop - start,
        features.window,
        before.prototypes if before else None,
        settings,
        cell_points(shape) * axis_weight(features.weights),
        resolution,
    )
    moves, signs = days.moves, features.axis_signs[start:stop]
    zones = (
        _zones(moves.own_cells, signs, shape, before) if settings.pull else _no_zones(len(signs))
    )
    figures = MapFigures(
        *np.divmod(moves.own_cells, settings.cols),
        *zones,
        usual_volatility=features.usual_volatility[start:stop],
        unfamiliar=days.distance_rank >= UNFAMILIAR,
        moved_share=days.moved_share,
        quantization_error=days.quantization_error,
        topographic_error=days.topographic_error,
        distance=days.distance,
        distance_rank=days.distance_rank,
        drift=days.drift,
    )
    bars = replace(moves, rows=moves.rows + np.int32(oldest), oldest=moves.oldest + oldest)
    return MapWalk(days.prototypes, resolution, bars, figures)


def _zones(
    cells: Ints16, signs: Ints8, shape: tuple[int, int], before: MapState | None
) -> tuple[NDArray[Any], Ints64]:
    last = ZONES.index(before.zone) if before and before.zone else None
    zones = follow_zones(cells, shape, last, signs)
    return np.array(ZONES, object)[zones], days_in_zone(
        zones, last, (before and before.zone_days) or 0
    )


def _no_zones(days: int) -> tuple[NDArray[Any], Ints64]:
    return np.full(days, None), np.ma.array(np.zeros(days, np.int64), mask=True)
