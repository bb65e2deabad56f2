"""Finds winners: once for any number of samples, or again and again as prototypes move."""

from dataclasses import dataclass

import numpy as np

from .._runtime.simd import LANES, aligned_zeros, padded
from ..jit import Floats32, Ints32, Ints64
from ..threads import parallel_for, thread_count
from .grid import Grid
from .search import Blocks, Scratch, Targets, fill_blocks, measure, move_targets, search

# The searches before which samples are grouped by cell afresh. They part ways ever more slowly.
_REGROUPINGS = (2, 8, 32, 128)
_MOST_BOUNDS = 2**26  # 256 MB


@dataclass(frozen=True)
class Matches:
    """For each sample: its winner, its runner-up and its distance to the winner."""

    winners: Ints32
    runners_up: Ints32
    distances: Floats32


def new_blocks(
    samples: Floats32, order: Ints64, norm: int, with_runners_up: bool, bounded_cells: int = 0
) -> Blocks:
    """Blocks of the samples in this order, with bounds for that many cells."""
    places = padded(len(order))
    values = aligned_zeros((places // LANES, samples.shape[1], LANES), np.float32)

    def fill_chunk(start: int, stop: int) -> None:
        fill_blocks(samples, order[start * LANES : stop * LANES], values[start:stop])

    parallel_for(fill_chunk, len(values), 1 + 2**15 // samples.shape[1])
    return Blocks(
        values=values,
        winners=np.zeros(places, np.int32),
        runners_up=np.zeros(places, np.int32),
        distances=np.zeros(places, np.float32),
        reach=np.zeros(places, np.float32),
        grown=np.zeros(len(values), np.float32),
        slack=aligned_zeros((len(values), padded(bounded_cells)), np.float32),
        norm=norm,
        with_runners_up=with_runners_up,
    )


def new_targets(prototypes: Floats32, norm: int) -> Targets:
    cells = len(prototypes)
    moved, travelled = aligned_zeros((2, padded(cells)), np.float32)
    targets = Targets(prototypes.copy(), np.zeros(cells, np.float32), moved, travelled)
    move_targets(targets, prototypes, norm)
    return targets


def new_scratch(cells: int) -> Scratch:
    lists = np.empty((2, cells + 3), np.int64)
    tables = aligned_zeros((2, cells + 3, LANES), np.float32)
    return Scratch(lists[0], lists[1], tables[0], tables[1])


def blocks_per_chunk(prototypes: Floats32) -> int:
    """Enough blocks to keep a thread busy for about a quarter of a millisecond."""
    cells, features = prototypes.shape
    return max(4, 800_000 // ((cells + 32) * (features + 4)))


def search_rows(
    samples: Floats32, targets: Targets, norm: int, with_runners_up: bool = False
) -> Matches:
    """Searches once, on this thread."""
    count = len(samples)
    blocks = new_blocks(samples, np.arange(count), norm, with_runners_up)
    search(blocks, targets, new_scratch(len(targets.prototypes)), 0, len(blocks.values))
    return Matches(blocks.winners[:count], blocks.runners_up[:count], blocks.distances[:count])


def find_winners(
    samples: Floats32, prototypes: Floats32, norm: int, with_runners_up: bool = False
) -> Matches:
    """Searches once, on all cores, holding only a few blocks at a time."""
    count = len(samples)
    found = Matches(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, "f4"))
    targets = new_targets(prototypes, norm)

    def search_chunk(start: int, stop: int) -> None:
        part = search_rows(samples[start:stop], targets, norm, with_runners_up)
        found.winners[start:stop] = part.winners
        found.runners_up[start:stop] = part.runners_up
        found.distances[start:stop] = part.distances

    parallel_for(search_chunk, count, 2 * LANES * blocks_per_chunk(prototypes))
    return found


def places_of(order: Ints64) -> Ints64:
    """Where each row stands in this order."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def all_distances(samples: Floats32, prototypes: Floats32, norm: int) -> Floats32:
    """The distance from each sample to each prototype."""
    distances = np.empty((padded(len(samples)), len(prototypes)), np.float32)

    def measure_chunk(start: int, stop: int) -> None:
        blocks = new_blocks(samples, np.arange(start, stop), norm, False)
        measure(blocks.values, prototypes, norm, new_scratch(len(prototypes)), distances[start:])

    parallel_for(measure_chunk, len(samples), LANES * blocks_per_chunk(prototypes))
    return distances[: len(samples)]


class Tracker:
    """Searches for the same samples' winners again and again, with bounds while they pay."""

    def __init__(self, samples: Floats32, grid: Grid, norm: int) -> None:
        self._samples, self._grid, self._norm = samples, grid, norm
        self._targets = new_targets(np.zeros((grid.cells, samples.shape[1]), np.float32), norm)
        self._blocks = new_blocks(samples, np.arange(len(samples)), norm, False)
        self._places = np.arange(len(samples))
        self._searches = 0
        self._idle_scratch: list[Scratch] = []
        # A few chunks a thread balance the load; more only cost calls.
        share = -(-len(self._blocks.values) // (6 * thread_count()))
        self._chunk = max(share, blocks_per_chunk(self._targets.prototypes))

    def winners(self, prototypes: Floats32) -> Ints32:
        cells, features = prototypes.shape
        regrouped = self._searches in _REGROUPINGS
        if regrouped:
            self._regroup()
        self._searches += 1
        blocks, targets = self._blocks, self._targets
        move_targets(targets, prototypes, self._norm)
        looked_at: list[int] = []

        def search_chunk(start: int, stop: int) -> None:
            try:
                scratch = self._idle_scratch.pop()
            except IndexError:
                scratch = new_scratch(cells)
            looked_at.append(search(blocks, targets, scratch, start, stop))
            self._idle_scratch.append(scratch)

        parallel_for(search_chunk, len(blocks.values), self._chunk)
        # Keeping a cell's bound costs as much as about six features do.
        if (
            not regrouped
            and sum(looked_at) * (features + 6) > len(blocks.values) * cells * features
        ):
            self._blocks = blocks._replace(slack=np.empty((len(blocks.values), 0), np.float32))
        return blocks.winners.take(self._places)

    def _regroup(self) -> None:
        """A bound holds for a whole block, so it is tight where its samples share a cell."""
        cells = self._grid.cells
        if len(self._blocks.values) * cells <= _MOST_BOUNDS:
            order = self._grid.group(self._blocks.winners[self._places])
            self._blocks = new_blocks(self._samples, order, self._norm, False, cells)
            self._places = places_of(order)
