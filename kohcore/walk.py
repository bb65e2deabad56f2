"""The map as a chain: each day starts from the day before and runs one batch epoch."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._som.anchors import anchor_points, fit_anchors, new_anchors
from ._som.averaging import new_sums
from ._som.batch import BatchUpdate
from ._som.days import DayArrays, Epoch, Neighbours, TrainingWindow, walk_days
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
from .jit import Floats32, Floats64, Ints16, Ints32, Ints64
from .map_settings import MapSettings

__all__ = ["MapDays", "MapSettings", "Moves", "walk_map"]

# Rows are grouped by cell afresh after this many days. It changes the speed, never the result.
_DAYS_PER_GROUPING = 192

Values = TypeVar("Values", Floats32, Floats64)


@dataclass(frozen=True)
class Moves:
    """The training rows' cells, day by day.

    The first day lists all its rows. A later one lists those that changed cell, then its own.
    """

    offsets: Ints64
    """Day i's entries run from `offsets[i]` to `offsets[i + 1]`."""
    rows: Ints32
    cells: Ints16
    oldest: Ints64
    """Each day's first training row."""

    @property
    def own_cells(self) -> Ints16:
        """The cell of each day's own row."""
        return self.cells[self.offsets[1:] - 1]

    def cells_on(self, day: int) -> Ints16:
        """The cells of a day's training rows, oldest first. A negative day counts from the end."""
        stop, first = self.offsets[1:][day], self.oldest[0]
        cells = np.empty(self.rows[stop - 1] + 1 - first, np.int16)
        cells[self.rows[:stop] - first] = self.cells[:stop]  # of several moves, the last stays
        return cells[self.oldest[day] - first :]


@dataclass(frozen=True)
class MapDays:
    """The map at the end of each day walked. The first axis of every array is the day."""

    prototypes: Floats32
    """(days, cells, features)"""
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
    moved_share: Floats64
    """The share of the earlier training rows that changed cell in the day's epoch."""
    moves: Moves

    @cached_property
    def cells(self) -> Ints16:
        """(days, rows): each row's cell on each day's map, or −1. For many days, use `moves`."""
        moves = self.moves
        table = np.full((len(moves.oldest), moves.rows[-1] + 1), -1, np.int16)
        for day, oldest in enumerate(moves.oldest):
            listed = slice(*moves.offsets[day : day + 2])
            table[day, oldest:] = table[day - 1, oldest:]
            table[day, moves.rows[listed]] = moves.cells[listed]
        return table


def walk_map(
    samples: Floats32,
    days: int,
    window: int,
    prototypes: Floats32 | None,
    settings: MapSettings,
    anchors: ArrayLike | None = None,
    resolution: float = 0.0,
) -> MapDays:
    """Walks the last `days` rows of scaled samples, from the prototypes of the day before them.

    Each day trains on the `window` rows that end with its own. Without prototypes, the first day
    is trained as `SOM` would. `anchors` are as for `SOM`, and pull as hard as `settings.pull`.
    Given a `resolution`, a power of two, samples and prototypes are rounded to multiples of it.

    A day's result is the same to the last bit however the days are split into calls, on any number
    of threads, and whatever rows follow it.
    """
    samples = _checked("samples", samples)
    rows, features = samples.shape
    if not 1 <= days <= rows:
        raise ValueError(f"days must be from 1 to the {rows} rows of samples, not {days}.")
    if window < 1:
        raise ValueError(f"window must be at least 1, not {window}.")
    if resolution and not (2**-60 <= resolution <= 2**60 and math.frexp(resolution)[0] == 0.5):
        raise ValueError(f"resolution must be 0 or a power of two, not {resolution}.")
    days, window, resolution = int(days), int(min(window, rows)), float(resolution)
    grid = _grid(settings.rows, settings.cols)
    oldest = np.maximum(np.arange(rows - days, rows) + 1 - window, 0)
    points = _checked_points(anchors if settings.pull else None, grid, features)
    samples, points = _rounded(samples, resolution), _rounded(points, resolution)
    fresh = prototypes is None
    if prototypes is None:
        prototypes = _first_map(samples[oldest[0] : rows - days + 1], points, settings, resolution)
    prototypes = _checked("prototypes", prototypes)
    if prototypes.shape != (grid.cells, features):
        raise ValueError(
            f"prototypes must have shape {(grid.cells, features)}, not {prototypes.shape}."
        )

    results = DayArrays._make(
        [
            np.empty((days, grid.cells, features), np.float32),
            *np.empty((6, days)),
            np.empty(days, np.int64),
        ]
    )
    neighbours = Neighbours(
        *grid.gaussian_factors(settings.radius), grid.touching, grid.origins, grid.positions
    )
    # Sums of products of whole steps are exact while they stay below 2^53 squared steps.
    largest = max(float(np.abs(samples).max()), 1.0)
    exact = (window + 1) * largest**2 < 2**53 * min(resolution, 1.0) ** 2
    sums, half_smoothed, smoothed = (new_sums(grid.cells, features) for _ in range(3))
    stale, every_row = np.ones(grid.cols, np.bool_), np.ones(grid.rows, np.bool_)
    epoch = Epoch(sums, half_smoothed, smoothed, stale, every_row, resolution, exact)
    anchored = new_anchors(points, features, settings.pull if points.size else 0)
    targets, scratch = new_targets(prototypes, EUCLIDEAN), new_scratch(grid.cells)
    room = min(days, _DAYS_PER_GROUPING) * window
    listed_rows, listed_cells = np.empty(room, np.int32), np.empty(room, np.int16)
    moved_rows, moved_cells = [], []
    all_winners, placed = np.empty(rows, np.int32), oldest[0]
    for day in range(0, days, _DAYS_PER_GROUPING):
        stretch = slice(day, day + _DAYS_PER_GROUPING)
        stop = rows - days + stretch.stop
        # The walk keeps the earlier rows' winners up to date.
        all_winners[placed:stop] = search_rows(samples[placed:stop], targets, EUCLIDEAN).winners
        used, winners, placed = samples[oldest[day] : stop], all_winners[oldest[day] : stop], stop
        order = grid.group(winners)
        listed = walk_days(
            TrainingWindow(used, winners, places_of(order), window),
            new_blocks(used, order, EUCLIDEAN, with_runners_up=True, bounded_cells=grid.cells),
            targets,
            scratch,
            neighbours,
            anchored,
            epoch,
            DayArrays._make(column[stretch] for column in results),
            listed_rows,
            listed_cells,
            fresh and day == 0,
            day == 0,
        )
        moved_rows.append(listed_rows[:listed] + np.int32(oldest[day]))
        moved_cells.append(listed_cells[:listed].copy())
    offsets = np.concatenate([[0], results.move_counts.cumsum()])
    moves = Moves(offsets, np.concatenate(moved_rows), np.concatenate(moved_cells), oldest)
    return MapDays(*results[:-1], moves)


@lru_cache(maxsize=8)
def _grid(rows: int, cols: int) -> Grid:
    """Keeps a grid's tables from one call to the next."""
    return Grid(rows, cols)


def _checked(name: str, given: ArrayLike) -> Floats32:
    # Kernels are compiled for one kind of array: a read-only one would be compiled again.
    table = np.require(given, np.float32, ["C", "A", "W", "E"])
    if table.ndim != 2 or table.size == 0:
        raise ValueError(f"{name} must be a table with rows and columns, not {table.shape}.")
    if not -LARGEST_VALUE < table.min() <= table.max() < LARGEST_VALUE:
        raise ValueError(f"{name} must be scaled, and hold no NaN or infinity.")
    return table


def _checked_points(anchors: ArrayLike | None, grid: Grid, features: int) -> Floats64:
    """A row for each cell, with no columns on a free map."""
    if anchors is None:
        return np.empty((grid.cells, 0))
    points = anchor_points(anchors, grid, features)
    _checked("anchors", points)
    return points


def _first_map(
    samples: Floats32, points: Floats64, settings: MapSettings, resolution: float
) -> Floats32:
    weights, grid = np.ones(len(samples)), _grid(settings.rows, settings.cols)
    anchors = fit_anchors(samples, weights, points, settings.pull) if points.size else None
    prototypes = (
        anchors.prototypes(samples.shape[1]) if anchors else pca_prototypes(samples, weights, grid)
    )
    update = BatchUpdate(samples, weights, grid, anchors=anchors, resolution=resolution)
    for radius in falling_radii(grid, None, settings.radius, settings.epochs):
        update(prototypes, find_winners(samples, prototypes, EUCLIDEAN).winners, radius)
    return _rounded(prototypes, resolution)  # also those that nothing has pulled on


def _rounded(values: Values, resolution: float) -> Values:
    return np.rint(values / resolution) * resolution if resolution else values
