"""The kernels of online training: w_j ← w_j + α·h(j, winner)·(x − w_j), sample by sample."""

from typing import NamedTuple

import numpy as np

from kohcore._jit import Floats32, Floats64, Ints32, Ints64, jit_exact
from kohcore._lanes import (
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
from kohcore._search import EUCLIDEAN, MANHATTAN

COSINE, DOT = MANHATTAN + 1, MANHATTAN + 2
"""Winner rules, beside the norms of the search."""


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


@jit_exact
def present(
    samples: Floats32, order: Ints64, rates: Floats64, tiles: Tiles, pulls: Pulls, rule: int,
    winners: Ints32,
) -> None:  # fmt: skip
    """Learns from the samples in this order, each at its rate, and writes down the winners."""
    values, numbers, handicaps, shares, limits = tiles
    table, origins, rows, cols = pulls
    features = samples.shape[1]
    zero = splat(0)
    for step in range(order.size):
        row = np.uintp(order[step])
        best, number = splat(np.inf), zero
        for tile in range(values.shape[0]):
            first = tile * features * LANES
            total = load(handicaps, tile * LANES)
            if rule == EUCLIDEAN:
                for feature in range(features):
                    gap = splat(samples[row, feature]) - load(values, first + feature * LANES)
                    total = multiply_add(gap, gap, total)
            elif rule <= MANHATTAN:
                for feature in range(features):
                    gap = splat(samples[row, feature]) - load(values, first + feature * LANES)
                    gap = absolute(nan_to_zero(gap))
                    total = total + gap if rule == MANHATTAN else multiply_add(gap, gap, total)
            else:
                dot, square = zero, splat(1e-30)
                for feature in range(features):
                    w = load(values, first + feature * LANES)
                    dot = multiply_add(splat(samples[row, feature]), w, dot)
                    square = multiply_add(w, w, square)
                total = total - (dot / sqrt(square) if rule == COSINE else dot)
            number = if_less(total, best, load(numbers, tile * LANES), number)
            best = lesser(total, best)
        winner = np.int32(least(if_less(splat(least(best)), best, splat(np.inf), number)))
        winners[step] = winner

        rate, origin = splat(rates[step]), origins[winner]
        for line in range(rows):
            for col in range(0, cols, LANES):
                pull = load(table, origin + line * (2 * cols - 1) + col)
                store(shares, line * cols + col, rate * pull)
        for tile in range(values.shape[0]):
            share = load(shares, tile * LANES)
            if not_above(splat(1e-30), absolute(share)):
                first = tile * features * LANES
                for feature in range(features):
                    w = load(values, first + feature * LANES)
                    gap = splat(samples[row, feature]) - w
                    if rule != EUCLIDEAN:
                        gap = nan_to_zero(gap)
                    w = multiply_add(share, gap, w)
                    if limits.size:
                        w = lesser(greater(w, splat(limits[0, feature])), splat(limits[1, feature]))
                    store(values, first + feature * LANES, w)


@jit_exact
def teach_outputs(
    samples: Floats64, order: Ints64, rates: Floats64, winners: Ints32, outputs: Floats64
) -> None:
    """The Grossberg rule, v_k ← v_k + β(z − v_k), for the winners that `present` wrote down."""
    for step in range(order.size):
        row, unit = order[step], winners[step]
        for feature in range(samples.shape[1]):
            outputs[unit, feature] += rates[step] * (samples[row, feature] - outputs[unit, feature])
