"""The map as a chain: each day starts from the day before and runs one batch epoch."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ._runtime.jit import Floats32, Floats64, Ints16
from ._som.averaging import new_sums
from ._som.batch import BatchUpdate
from ._som.days import DayArrays, Neighbours, TrainingWindow, walk_days
from ._som.grid import Grid, falling_radii
from ._som.pca import pca_prototypes
from ._som.search import EUCLIDEAN, LARGEST_VALUE
from ._som.winners import (
    find_winners,
    new_blocks,
    new_scratch,
    new_targets,
    places_of,
    search_rows,
)
from .map_settings import MapSettings

__all__ = ["MapDays", "MapSettings", "walk_map"]

# Rows are grouped by cell afresh after this many days. It changes the speed, never the result.
_DAYS_PER_GROUPING = 64


@dataclass(frozen=True)
class MapDays:
    """The map at the end of each day walked. The first axis of every array is the day."""

    prototypes: Floats32
    """(days, cells, features)"""
    cells: Ints16
    """(days, rows): each training row's cell on that day's map; −1 outside that day's window."""
    quantization_error: Floats64
    """The mean distance from a training row to its prototype."""
    topographic_error: Floats64
    """The share of training rows whose two nearest prototypes are not in touching cells."""
    distance: Floats64
    """The distance from the day's own row to its prototype."""
    distance_rank: Floats64
    """The share of training rows that are nearer to their prototype than the day's own row."""
    drift: Floats64
    """The mean distance that prototypes moved in the day's epoch; 0 on the first snapshot."""


def walk_map(
    samples: Floats32, days: int, window: int, prototypes: Floats32 | None, settings: MapSettings
) -> MapDays:
    """Walks the last `days` rows of scaled samples, from the prototypes of the day before them.

    Each day trains on the `window` rows that end with its own. Without prototypes, the first day
    is trained from a PCA start. A day's result is the same to the last bit however the days are
    split into calls, on any number of threads, and whatever rows follow it.
    """
    samples = _checked("samples", samples)
    rows, features = samples.shape
    if not 1 <= days <= rows:
        raise ValueError(f"days must be from 1 to the {rows} rows of samples, not {days}.")
    if window < 1:
        raise ValueError(f"window must be at least 1, not {window}.")
    days, window = int(days), int(window)
    grid = _grid(settings.rows, settings.cols)
    first = rows - days
    fresh = prototypes is None
    if prototypes is None:
        prototypes = _first_map(samples[max(0, first + 1 - window) : first + 1], grid, settings)
    prototypes = _checked("prototypes", prototypes)
    if prototypes.shape != (grid.cells, features):
        raise ValueError(
            f"prototypes must have shape {(grid.cells, features)}, not {prototypes.shape}."
        )

    results = DayArrays(
        np.empty((days, grid.cells, features), np.float32),
        np.full((days, rows), -1, np.int16),
        *np.empty((5, days)),
    )
    neighbours = Neighbours(
        *grid.gaussian_factors(settings.radius), grid.touching, grid.origins, grid.positions
    )
    sums, spare = new_sums(grid.cells, features), new_sums(grid.cells, features)
    targets, scratch = new_targets(prototypes, EUCLIDEAN), new_scratch(grid.cells)
    for day in range(0, days, _DAYS_PER_GROUPING):
        stretch = slice(day, day + _DAYS_PER_GROUPING)
        skipped = max(0, first + day + 1 - window)
        used = samples[skipped : first + stretch.stop]
        winners = search_rows(used, targets, EUCLIDEAN).winners
        order = grid.group(winners)
        walk_days(
            TrainingWindow(used, np.ones(len(used)), winners, places_of(order), window, skipped),
            new_blocks(used, order, EUCLIDEAN, with_runners_up=True, bounded_cells=grid.cells),
            targets,
            scratch,
            neighbours,
            sums,
            spare,
            DayArrays._make(column[stretch] for column in results),
            fresh and day == 0,
        )
    return MapDays(*results)


@lru_cache(maxsize=8)
def _grid(rows: int, cols: int) -> Grid:
    """Keeps a grid's tables from one call to the next."""
    return Grid(rows, cols)


def _checked(name: str, table: Floats32) -> Floats32:
    # Kernels are compiled for one kind of array: a read-only one would be compiled again.
    table = np.require(table, np.float32, ["C", "A", "W", "E"])
    if table.ndim != 2 or table.size == 0:
        raise ValueError(f"{name} must be a table with rows and columns, not {table.shape}.")
    if not -LARGEST_VALUE < table.min() <= table.max() < LARGEST_VALUE:
        raise ValueError(f"{name} must be scaled, and hold no NaN or infinity.")
    return table


def _first_map(samples: Floats32, grid: Grid, settings: MapSettings) -> Floats32:
    weights = np.ones(len(samples))
    prototypes = pca_prototypes(samples, weights, grid)
    update = BatchUpdate(samples, weights, grid)
    for radius in falling_radii(grid, None, settings.radius, settings.epochs):
        update(prototypes, find_winners(samples, prototypes, EUCLIDEAN).winners, radius)
    return prototypes
