"""The kernels of a batch epoch's update: w_j = Σ_k h(j, k)·S_k / Σ_k h(j, k)·n_k.

S_k is the weighted sum of cell k's samples and n_k their weight. One row of a table of sums holds
both: S_k, then n_k in the columns that follow. Each sum runs in float64 in the order of the rows,
so it does not depend on how the cells are shared among threads.
"""

import numpy as np

from .._runtime.simd import (
    LANES,
    add_scaled,
    aligned_zeros,
    load_wide,
    narrow_quotient,
    padded,
    round_even,
    splat,
    splat_wide,
    store,
    store_first,
    store_wide,
    widen_or_one,
)
from ..jit import Bools, Floats32, Floats64, Ints32, Ints64, jit_exact, jit_inline


def new_sums(cells: int, features: int) -> Floats64:
    return aligned_zeros((cells, padded(features + 1)), np.float64)


@jit_inline
def add_sample(samples: Floats32, row: int, weight: float, sums: Floats64, cell: int) -> None:
    features, width = samples.shape[1], sums.shape[1]
    for base in range(0, width, LANES):
        x = widen_or_one(samples, row * features + base, features - base)
        at = cell * width + base
        store_wide(sums, at, add_scaled(load_wide(sums, at), weight, x))


@jit_exact
def sum_by_cell(
    samples: Floats32, weights: Floats64, winners: Ints32, sums: Floats64, start: int, stop: int
) -> None:
    """Sums the samples of the cells from `start` to `stop`."""
    width = sums.shape[1]
    for at in range(start * width, stop * width, LANES):
        store_wide(sums, at, splat_wide(0))
    for row in range(samples.shape[0]):
        cell = winners[row]
        if start <= cell < stop:
            add_sample(samples, row, weights[row], sums, cell)


@jit_exact
def smooth_along(
    pulls: Floats64, sums: Floats64, smoothed: Floats64, cells_apart: int, wanted: Bools
) -> None:
    """Smooths the wanted lines along one axis, on which neighbours lie so many cells apart."""
    side, width = pulls.shape[0], sums.shape[1]
    step = cells_apart * width
    for line in range(len(wanted)):
        if not wanted[line]:
            continue
        first = line * width * (side if cells_apart == 1 else 1)
        for base in range(first, first + width, LANES):
            # Two cells at a time share the loads and hide the latency of a multiply-add.
            for cell in range(0, side, 2):
                other = cell + 1 if cell + 1 < side else cell
                total = other_total = splat_wide(0)
                for source in range(side):
                    x = load_wide(sums, base + source * step)
                    total = add_scaled(total, pulls[np.uintp(cell), source], x)
                    other_total = add_scaled(other_total, pulls[np.uintp(other), source], x)
                store_wide(smoothed, base + cell * step, total)
                store_wide(smoothed, base + other * step, other_total)


@jit_exact
def smooth_by_table(
    pulls: Floats64, origins: Ints64, positions: Ints64, sums: Floats64, smoothed: Floats64,
    start: int, stop: int,
) -> None:  # fmt: skip
    """Smooths the cells from `start` to `stop` with any neighbourhood, on any grid."""
    cells, width = sums.shape
    for cell in range(start, stop):
        for base in range(0, width, LANES):
            total = splat_wide(0)
            for source in range(cells):
                pull = pulls[np.uintp(origins[cell] + positions[source])]
                if pull != 0:
                    total = add_scaled(total, pull, load_wide(sums, source * width + base))
            store_wide(smoothed, cell * width + base, total)


@jit_exact
def move_to_means(
    sums: Floats64, prototypes: Floats32, weight_per_feature: bool, resolution: float
) -> None:
    """Divides sums by weights, and rounds to a resolution above 0. What nothing pulls on stays."""
    cells, features = prototypes.shape
    # Storing some lanes is slow. All may spill into the next cells, if those will be written too.
    spill_until = prototypes.size
    for cell in range(cells):
        if not sums[cell, features] > 0:
            spill_until = 0
    for cell in range(cells):
        if weight_per_feature:
            for feature in range(features):
                weight = sums[cell, features + feature]
                if weight > 0:
                    prototypes[cell, feature] = sums[cell, feature] / weight
        elif sums[cell, features] > 0:
            weight = sums[cell, features]
            for base in range(0, features, LANES):
                means = narrow_quotient(load_wide(sums, cell * sums.shape[1] + base), weight)
                if resolution:
                    # Adding zero turns −0 into 0.
                    means = round_even(means * splat(1 / resolution)) * splat(resolution) + splat(0)
                at = cell * features + base
                if at + LANES <= spill_until:
                    store(prototypes, at, means)
                else:
                    store_first(prototypes, at, features - base, means)
