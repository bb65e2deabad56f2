"""The map of each day: one batch epoch from the day before."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kohcore._runtime.jit import Bools, Floats32, Floats64, Ints16, Ints64
from kohcore.walk import MapSettings, walk_map
from kohmap.features.build import Features
from kohmap.features.scaling import Scaler

UNFAMILIAR = 0.99
"""A day is unfamiliar if this share of the training days lie nearer to their prototypes."""
_FIGURES = ("quantization_error", "topographic_error", "distance", "distance_rank", "drift")


class MapState(Protocol):
    """What training needs of the day before."""

    @property
    def prototypes(self) -> Floats32: ...
    @property
    def center(self) -> Floats64: ...
    @property
    def spread(self) -> Floats64: ...
    @property
    def first_bar(self) -> int: ...
    @property
    def cells(self) -> Ints16: ...


@dataclass(frozen=True)
class TrainedMap:
    prototypes: Floats32
    center: Floats64
    spread: Floats64
    first_bar: int
    cells: Ints16


@dataclass(frozen=True)
class MapFigures:
    row: Ints64
    col: Ints64
    unfamiliar: Bools
    moved_share: Floats64
    quantization_error: Floats64
    topographic_error: Floats64
    distance: Floats64
    distance_rank: Floats64
    drift: Floats64


def train_maps(
    features: Features, settings: MapSettings, start: int, stop: int, last: MapState | None
) -> tuple[list[TrainedMap], MapFigures]:
    maps, moved, figures = [], [], []
    for period in features.periods(start, stop):
        scaler, count = period.scaler, period.stop - period.start
        carried = _carry(last, scaler) if last else None
        days = walk_map(period.samples, count, features.window, carried, settings)
        for index, row in enumerate(range(period.start, period.stop)):
            first = features.oldest_row(row)
            cells = days.cells[index, first - period.offset : row + 1 - period.offset]
            before = last.cells[first - last.first_bar :] if last else cells[:-1]
            moved.append(np.count_nonzero(cells[:-1] != before) / (len(cells) - 1))
            last = TrainedMap(days.prototypes[index], scaler.center, scaler.spread, first, cells)
            maps.append(last)
        figures.append([getattr(days, name) for name in _FIGURES])
    columns = dict(zip(_FIGURES, np.concatenate(figures, axis=1), strict=True))
    rows, cols = np.divmod([one.cells[-1] for one in maps], settings.cols)
    unfamiliar = columns["distance_rank"] >= UNFAMILIAR
    return maps, MapFigures(rows, cols, unfamiliar, np.array(moved), **columns)


def _carry(last: MapState, scaler: Scaler) -> Floats32:
    """The prototypes on the scale now in force; untouched, to the bit, unless it was refitted."""
    before = Scaler(last.center, last.spread)
    if np.array_equal((before.center, before.spread), (scaler.center, scaler.spread)):
        return last.prototypes
    return scaler.carry(last.prototypes, before)
