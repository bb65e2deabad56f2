"""The walk's kernel. It runs many days without the GIL, so another thread can work beside it."""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Bools, Floats32, Floats64, Ints16, Ints32, Ints64, jit_exact
from .anchors import Anchors, add_anchors, add_to_moments, pin_axes, regress
from .averaging import add_sample, move_to_means, smooth_along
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
    winners: Ints32  # on the latest map
    places: Ints64  # in the blocks
    window: int


class Epoch(NamedTuple):
    """The sums of a daily epoch."""

    sums: Floats64  # by cell, of the rows in the window
    half_smoothed: Floats64
    smoothed: Floats64
    stale: Bools  # the columns whose sums changed since they were smoothed: two or three a day
    every_row: Bools
    resolution: float
    exact: bool  # whether no sum rounds, so that their order does not matter


class DayArrays(NamedTuple):
    """A stretch of `MapDays`, to be filled in."""

    prototypes: Floats32
    quantization_error: Floats64
    topographic_error: Floats64
    distance: Floats64
    distance_rank: Floats64
    drift: Floats64
    moved_share: Floats64
    move_counts: Ints64


@jit_exact
def walk_days(
    rows: TrainingWindow, blocks: Blocks, targets: Targets, scratch: Scratch,
    neighbours: Neighbours, anchors: Anchors, epoch: Epoch, results: DayArrays,
    moved_rows: Ints32, moved_cells: Ints16, first_is_trained: bool, lists_all_first: bool,
) -> int:  # fmt: skip
    """Runs a batch epoch for each day, from the prototypes in `targets`, and describes the map.

    Returns the number of moves that it listed.
    """
    samples, winners, places, window = rows
    down, across, touching, origins, positions = neighbours
    sums, half_smoothed, smoothed, stale, every_row, resolution, exact = epoch
    found, runners_up, distances = blocks.winners, blocks.runners_up, blocks.distances
    maps, latest, moved = results.prototypes, targets.prototypes, targets.moved
    days, cell_count, features = maps.shape
    # Constants would make numba compile each callee once more, for their literal types.
    zero: Any = np.int64(0)
    no: Any = np.bool_(False)
    oldest = newest = listed = 0
    cols = across.shape[0]

    for day in range(days):
        stop = samples.shape[0] - days + day + 1
        start = stop - window if stop > window else 0
        if not (day and exact):
            sums.fill(0)
            stale.fill(True)
            anchors.moments.fill(0)
            oldest = newest = start
        for first, last, weight in ((oldest, start, -1.0), (newest, stop, 1.0)):
            for row in range(first, last):
                add_sample(samples, row, weight, sums, winners[row])
                stale[winners[row] % cols] = True
                add_to_moments(samples, row, weight, anchors.moments)
        oldest, newest = start, stop

        prototypes = maps[day]
        for at in range(latest.size):
            prototypes.flat[at] = latest.flat[at]
        if day or not first_is_trained:
            smooth_along(down, sums, half_smoothed, cols, stale)
            smooth_along(across, half_smoothed, smoothed, zero + 1, every_row)
            stale.fill(False)
            if anchors.pull:
                regress(anchors, features)
                add_anchors(anchors, smoothed)
            move_to_means(smoothed, prototypes, no, resolution)
            pin_axes(anchors.points, prototypes)
        move_targets(targets, prototypes, blocks.norm)
        search(blocks, targets, scratch, zero, blocks.values.shape[0])

        own_distance, lists_all = distances[places[stop - 1]], lists_all_first and not day
        total = drift = 0.0
        smooth = nearer = changed = 0
        listed_before = listed
        for row in range(start, stop):
            # Unsigned indices spare numba's test for negative ones.
            place = np.uintp(places[np.uintp(row)])
            total += distances[place]
            nearer += distances[place] < own_distance
            pair = origins[np.uintp(found[place])] + positions[np.uintp(runners_up[place])]
            smooth += touching[np.uintp(pair)]
        # A loop of its own, or neither would have registers enough.
        for row in range(start, stop):
            winner, before = found[np.uintp(places[np.uintp(row)])], winners[np.uintp(row)]
            if winner != before or lists_all or row == stop - 1:
                add_sample(samples, row, -1.0, sums, before)
                add_sample(samples, row, 1.0, sums, winner)
                stale[before % cols] = stale[winner % cols] = True
                winners[row] = moved_cells[listed] = winner
                moved_rows[listed] = row
                listed += 1
                changed += winner != before and row < stop - 1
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
        results.moved_share[day] = changed / (count - 1) if changed else 0
        results.move_counts[day] = listed - listed_before
    return listed
