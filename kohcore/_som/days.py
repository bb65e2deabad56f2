"""The walk's kernel. It runs many days without the GIL, so another thread can work beside it."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.jit import Bools, Floats32, Floats64, Ints16, Ints32, Ints64, jit_exact
from .averaging import move_to_means, smooth_along, sum_by_cell
from .search import Blocks, Scratch, Targets, move_targets, search


class Neighbours(NamedTuple):
    """A `Grid`'s Gaussian factors, and its table of which cells touch."""

    down: Floats64
    across: Floats64
    touching: Bools
    origins: Ints64
    positions: Ints64


class TrainingWindow(NamedTuple):
    """The rows that a stretch of days trains on. The days are the last of them."""

    samples: Floats32
    weights: Floats64
    winners: Ints32  # on the latest map
    places: Ints64  # in the blocks
    window: int
    skipped: int  # older rows, which the results of cells counts too


class DayArrays(NamedTuple):
    """A stretch of `MapDays`, to be filled in."""

    prototypes: Floats32
    cells: Ints16
    quantization_error: Floats64
    topographic_error: Floats64
    distance: Floats64
    distance_rank: Floats64
    drift: Floats64


@jit_exact
def walk_days(
    rows: TrainingWindow, blocks: Blocks, targets: Targets, scratch: Scratch,
    neighbours: Neighbours, sums: Floats64, spare: Floats64, results: DayArrays,
    first_is_trained: bool,
) -> None:  # fmt: skip
    """Runs a batch epoch for each day, from the prototypes in `targets`, and describes the map."""
    samples, weights, winners, places, window, skipped = rows
    down, across, touching, origins, positions = neighbours
    found, runners_up, distances = blocks.winners, blocks.runners_up, blocks.distances
    maps, cells = results.prototypes, results.cells
    latest, moved = targets.prototypes, targets.moved
    days, cell_count, features = maps.shape
    # Constants would make numba compile each callee once more, for their literal types.
    zero: Any = np.int64(0)
    no: Any = np.bool_(False)

    for day in range(days):
        stop = samples.shape[0] - days + day + 1
        start = stop - window if stop > window else 0
        prototypes = maps[day]
        for cell in range(cell_count):
            for feature in range(features):
                prototypes[cell, feature] = latest[cell, feature]
        if day or not first_is_trained:
            sum_by_cell(samples[start:stop], weights, winners[start:stop], sums, zero, cell_count)
            smooth_along(down, sums, spare, across.shape[0])
            smooth_along(across, spare, sums, zero + 1)
            move_to_means(sums, prototypes, no)
        move_targets(targets, prototypes, blocks.norm)
        search(blocks, targets, scratch, zero, blocks.values.shape[0])

        own_distance = distances[places[stop - 1]]
        total = drift = 0.0
        smooth = nearer = 0
        for row in range(start, stop):
            # Unsigned indices spare numba's test for negative ones.
            place = np.uintp(places[np.uintp(row)])
            winner, runner_up = np.uintp(found[place]), np.uintp(runners_up[place])
            winners[np.uintp(row)] = cells[day, np.uintp(skipped + row)] = winner
            total += distances[place]
            nearer += distances[place] < own_distance
            smooth += touching[np.uintp(origins[winner] + positions[runner_up])]
        if stop < samples.shape[0]:
            winners[stop] = found[places[stop]]
        for cell in range(cell_count):
            drift += moved[cell]
        count = stop - start
        results.quantization_error[day] = total / count
        results.topographic_error[day] = (count - smooth) / count
        results.distance[day] = own_distance
        results.distance_rank[day] = nearer / count
        results.drift[day] = drift / cell_count
