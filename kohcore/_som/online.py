"""The kernels of online training: w_j ← w_j + α·h(j, winner)·(x − w_j), sample by sample."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.simd import (
    LANES,
    absolute,
    greater,
    if_less,
    least,
    lesser,
    load,
    multiply_add,
    nan_to_zero,
    not_above,
    splat,
    sqrt,
    store,
)
from ..jit import Floats32, Floats64, Ints32, Ints64, jit_exact, jit_inline
from .search import EUCLIDEAN, MANHATTAN

COSINE, DOT = MANHATTAN + 1, MANHATTAN + 2
"""Winner rules, beside the norms of the search."""
LEAST_SHARE = 3e-8
"""A smaller α·h is lost in float32 rounding, so the cells that it reaches are left alone."""


class Tiles(NamedTuple):
    """Prototypes, transposed in tiles of sixteen cells."""

    values: Floats32  # (tiles, features, LANES)
    numbers: Floats32  # each lane's cell
    handicaps: Floats32  # infinite for the lanes past the last cell, which must never win
    shares: Floats32  # working memory: α·h for each cell, and one spare tile
    limits: Floats32  # (2, features): the range to stay in, or (0, 0) if no pull is negative


class Pulls(NamedTuple):
    """A `Grid`'s table of the neighbourhood function, with one spare tile at its end."""

    table: Floats32
    origins: Ints64
    rows: int
    cols: int


@jit_inline
def _learn(
    values: Floats32, first: int, samples: Floats32, row: Any, share: Any, limits: Floats32
) -> None:
    for feature in range(samples.shape[1]):
        w = load(values, first + feature * LANES)
        w = multiply_add(share, nan_to_zero(splat(samples[row, feature]) - w), w)
        if limits.size:
            w = lesser(greater(w, splat(limits[0, feature])), splat(limits[1, feature]))
        store(values, first + feature * LANES, w)


@jit_inline
def _measure(values: Floats32, first: int, samples: Floats32, row: Any, rule: int) -> Any:
    """A figure for each cell of a tile, which is least for the winner."""
    total = splat(0)
    if rule == EUCLIDEAN:
        for feature in range(samples.shape[1]):
            gap = splat(samples[row, feature]) - load(values, first + feature * LANES)
            total = multiply_add(gap, gap, total)
    elif rule <= MANHATTAN:
        for feature in range(samples.shape[1]):
            gap = splat(samples[row, feature]) - load(values, first + feature * LANES)
            gap = absolute(nan_to_zero(gap))
            total = total + gap if rule == MANHATTAN else multiply_add(gap, gap, total)
    else:
        square = splat(1e-30)
        for feature in range(samples.shape[1]):
            w = load(values, first + feature * LANES)
            total = multiply_add(splat(-samples[row, feature]), w, total)
            square = multiply_add(w, w, square)
        if rule == COSINE:
            total = total / sqrt(square)
    return total


@jit_inline
def _learn_and_measure(
    values: Floats32, first: int, samples: Floats32, taught: Any, share: Any, row: Any
) -> Any:
    """Both steps in one pass over a tile, for the usual case: no gaps, limits or other rule."""
    total = splat(0)
    for feature in range(samples.shape[1]):
        w = load(values, first + feature * LANES)
        w = multiply_add(share, splat(samples[taught, feature]) - w, w)
        store(values, first + feature * LANES, w)
        gap = splat(samples[row, feature]) - w
        total = multiply_add(gap, gap, total)
    return total


@jit_exact
def present(
    samples: Floats32, order: Ints64, rates: Floats64, tiles: Tiles, pulls: Pulls, rule: int,
    winners: Ints32,
) -> None:  # fmt: skip
    """Learns from the samples in this order, each at its rate, and writes down the winners."""
    values, numbers, handicaps, shares, limits = tiles
    table, origins, rows, cols = pulls
    usual = rule == EUCLIDEAN and limits.size == 0
    row = np.uintp(0)
    # A tile learns from one sample just before it is measured against the next, so it is fetched
    # once for both. The last round only learns.
    for step in range(order.size + 1):
        taught = row
        if step < order.size:
            row = np.uintp(order[step])
        best, number = splat(np.inf), splat(0)
        for tile in range(values.shape[0]):
            first = tile * samples.shape[1] * LANES
            share = load(shares, tile * LANES)
            pulled = step > 0 and not_above(splat(LEAST_SHARE), absolute(share)) != 0
            if pulled and usual:
                total = _learn_and_measure(values, first, samples, taught, share, row)
            else:
                if pulled:
                    _learn(values, first, samples, taught, share, limits)
                total = _measure(values, first, samples, row, rule)
            total = total + load(handicaps, tile * LANES)
            number = if_less(total, best, load(numbers, tile * LANES), number)
            best = lesser(total, best)
        if step == order.size:
            break
        winner = np.int32(least(if_less(splat(least(best)), best, splat(np.inf), number)))
        winners[step] = winner
        rate, origin = splat(rates[step]), origins[winner]
        for line in range(rows):
            for col in range(0, cols, LANES):
                pull = load(table, origin + line * (2 * cols - 1) + col)
                store(shares, line * cols + col, rate * pull)


@jit_exact
def train_outputs(
    samples: Floats64, order: Ints64, rates: Floats64, winners: Ints32, outputs: Floats64
) -> None:
    """The Grossberg rule, v_k ← v_k + β(z − v_k), for the winners that `present` wrote down."""
    for step in range(order.size):
        row, unit = order[step], winners[step]
        for feature in range(samples.shape[1]):
            outputs[unit, feature] += rates[step] * (samples[row, feature] - outputs[unit, feature])
