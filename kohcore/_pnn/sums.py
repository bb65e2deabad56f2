"""The summation layer's kernel: each class's sum of activities, kept in log space.

Distances are found in float32, which is twice as fast. Where its rounding could show in a
probability (a tiny σ, a far query), the few patterns that matter are measured again in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Floats32, Floats64, Ints64, jit, jit_exact
from ..pnn_layers import OrderedClasses, add_squared_distances, class_sums, least

CACHED_VALUES = 6000
"""24 kB of float32, which stay in the first-level cache."""
_GROUP = 32
_ROUNDING = 2.0**-24


class PatternLayer(NamedTuple):
    """The training samples, sorted by class, and what the kernel needs to sum over them."""

    patterns: Floats64
    """(patterns, features), in the data's own units."""
    rows: Ints64
    """Each pattern's row in the training data."""
    penalties: Floats64
    """−log of each pattern's weight relative to the heaviest of its class."""
    log_heaviest: Floats64
    """By class: the log of that heaviest weight."""
    centre: Floats64
    inverse_sigma: Floats64
    tiles: Floats32
    """(tiles, coordinates, width): centred patterns in units of σ, in pieces that fit the cache.
    Uneven weights add the coordinate √penalty, so that a weight is just more distance."""
    runs: Ints64
    """(runs, 3): the start, stop and class of each stretch of one class within one tile."""
    window: float
    """Patterns farther than the nearest by this squared distance are too faint to count."""
    tolerance: float
    """The rounding error of a squared distance beyond which float64 takes over."""


@jit
def _exact_distance(query: Floats64, patterns: Floats64, index: int, scales: Floats64) -> float:
    total = 0.0
    for f in range(len(query)):
        step = (patterns[index, f] - query[f]) * scales[f]
        total += step * step
    # A query beyond float64's range is equally far from everything, not infinitely far.
    return min(total, 1e300)


@jit_exact
def _measure(points: Floats32, tile: Floats32, filled: int, out: Floats32) -> None:
    """The squared distances from each point to the first `filled` patterns of a tile."""
    for q in range(len(points)):
        for i in range(filled):
            out[q, i] = 0
    # All the points pass one slab of coordinates while it is in the cache.
    step = max(4, CACHED_VALUES // tile.shape[1] // 4 * 4)
    for first in range(0, len(tile), step):
        slab = tile[first : first + step]
        for q in range(len(points)):
            add_squared_distances(points[q][first : first + step], slab, out[q][:filled])


@jit_exact
def log_posteriors(
    layer: PatternLayer,
    queries: Floats64,
    query_rows: Ints64,
    purge: int,
    log_factors: Floats64,
    out: Floats64,
) -> None:
    """out[q, c] = log of class c's share in Σ factor·weight·exp(−‖query − pattern‖²/σ²).

    Patterns within `purge` rows of `query_rows[q]` are left out; a negative `purge` keeps all.
    """
    patterns, rows, penalties, log_heaviest, centre, scales, tiles, runs, window, tolerance = layer
    count, features = queries.shape
    classes = len(log_factors)
    _, coordinates, width = tiles.shape

    points = np.zeros((count, coordinates), np.float32)
    lengths = np.zeros(count)
    # A class's sum is out·exp(−nearest), so neither part underflows.
    nearest = np.empty((count, classes))
    for q in range(count):
        for f in range(features):
            z = (queries[q, f] - centre[f]) * scales[f]
            points[q, f] = z
            lengths[q] += z * z
        lengths[q] = math.sqrt(lengths[q]) if lengths[q] < 1e30 else np.inf
        for c in range(classes):
            nearest[q, c], out[q, c] = np.inf, 0.0

    distances, active = np.empty((_GROUP, width), np.float32), np.empty(width, np.float32)
    # All the patterns of a run belong to one class.
    one_class, run_sum = OrderedClasses(active, np.empty(0), np.float32(0)), np.empty(1)
    growth = math.sqrt(coordinates)

    last_run = 0
    for tile in range(len(tiles)):
        offset = tile * width
        first_run = last_run
        while last_run < len(runs) and runs[last_run, 0] < offset + width:
            last_run += 1
        block, filled = tiles[tile], runs[last_run - 1, 1] - offset
        for q in range(count):
            query = queries[q]
            if q % _GROUP == 0:
                _measure(points[q : q + _GROUP], block, filled, distances)
            for run in range(first_run, last_run):
                start, stop, c = runs[run, 0], runs[run, 1], runs[run, 2]
                part = distances[q % _GROUP][start - offset : stop - offset]
                row = query_rows[q]
                if purge >= 0 and rows[start] - purge <= row <= rows[stop - 1] + purge:
                    for i in range(len(part)):
                        if abs(rows[start + i] - row) <= purge:
                            part[i] = np.inf
                low, best, total = np.float64(least(part)), nearest[q, c], out[q, c]

                # Rounding moves both points, and then builds up along the sum of squares. `error`
                # is generous for rounding that partly cancels; `margin` holds even if none does.
                reach = math.sqrt(low + window)
                drift = _ROUNDING * (2 * lengths[q] + (3 + growth / 2) * reach)
                error = drift * (2 * reach + drift)
                margin = 2 * growth * error
                # After an overflow these comparisons are false, and float64 measures everything.
                if low - margin > best + window:
                    continue
                if error <= tolerance:
                    class_sums(part, low, 1.0, one_class, active, run_sum)
                    added = run_sum[0]
                    if low < best:
                        best, total = low, total * math.exp(low - best) + added
                    else:
                        total += added * math.exp(best - low)
                else:
                    limit = min(low + margin, best) + window + margin
                    for i in range(len(part)):
                        if part[i] > limit or abs(rows[start + i] - row) <= purge:
                            continue
                        distance = _exact_distance(query, patterns, start + i, scales)
                        penalty = penalties[start + i]
                        if distance + penalty < best:
                            total *= math.exp(distance + penalty - best)
                            best = distance + penalty
                        # In this order a weight still counts beside a huge distance.
                        exponent = (best - distance) - penalty
                        if exponent > -window or total == 0:
                            total += math.exp(exponent)
                nearest[q, c], out[q, c] = best, total

    for q in range(count):
        closest = np.inf
        for c in range(classes):
            if log_factors[c] > -np.inf:
                closest = min(closest, nearest[q, c])
        top = -np.inf
        for c in range(classes):
            own = np.log(out[q, c]) + log_heaviest[c] + log_factors[c]
            out[q, c] = (closest - nearest[q, c]) + own if own > -np.inf else own
            top = max(top, out[q, c])
        total = 0.0
        for c in range(classes):
            total += math.exp(out[q, c] - top)
        log_total = np.log(total)
        for c in range(classes):
            out[q, c] = (out[q, c] - top) - log_total
