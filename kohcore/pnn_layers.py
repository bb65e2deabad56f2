"""The pattern layer and the summation layer of a PNN, as kernels that other kernels can call.

`kohcore.PNN` is `squared_distances` followed by `class_sums`. Call them yourself for a network
whose patterns, distances or classes differ from query to query; docs/pnn.md has an example.

Patterns are stored transposed, a row per feature, so that every loop here runs along memory and
compiles to SIMD. Arrays are C-contiguous float32, and their shapes are not checked. A pattern's
distance and activity do not depend on its position or on the number of patterns, and a sum adds
its terms in an order that their number alone sets.
"""

from typing import NamedTuple

import numpy as np

from .jit import Floats32, Floats64, jit, jit_exact, jit_fused, jit_inline

__all__ = [
    "OrderedClasses",
    "activities",
    "add_squared_distances",
    "class_sums",
    "effective_count",
    "least",
    "share_below",
    "squared_distances",
    "sum_below",
    "total",
]

_LEAST_EXPONENT = np.float32(-60.0)
"""Activities below exp(−60) are zero, which keeps them and their products clear of denormals."""

_LOG2_E = np.float32(1.4426950408889634)
_LN_2 = np.float32(0.6931471805599453)
# Adding 1.5·2²³ rounds to a whole number and leaves it, plus the exponent bias, in the low bits.
# Reordered arithmetic would undo that, so `activities` allows fusing only.
_ROUNDER = np.float32(1.5 * 2**23 + 127)
# The Taylor series of exp, highest power first: good to 2e-7 for |r| ≤ ln(2)/2.
_SERIES = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))


@jit_inline
def squared_distances(query: Floats32, patterns: Floats32, out: Floats32) -> None:
    """out[i] = Σ_f (query[f] − patterns[f, i])² for the first len(out) patterns."""
    for i in range(len(out)):
        out[i] = 0
    add_squared_distances(query, patterns, out)


@jit_fused
def add_squared_distances(query: Floats32, patterns: Floats32, out: Floats32) -> None:
    """Like `squared_distances`, but adds to `out`: features can be taken a few at a time."""
    count = len(out)
    # Four features a pass, because loading and storing `out` costs as much as the arithmetic.
    whole = len(query) // 4 * 4
    for f in range(0, whole, 4):
        q0, q1, q2, q3 = query[f], query[f + 1], query[f + 2], query[f + 3]
        p0, p1, p2, p3 = patterns[f], patterns[f + 1], patterns[f + 2], patterns[f + 3]
        for i in range(count):
            d0, d1, d2, d3 = p0[i] - q0, p1[i] - q1, p2[i] - q2, p3[i] - q3
            out[i] = out[i] + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
    for f in range(whole, len(query)):
        q0, p0 = query[f], patterns[f]
        for i in range(count):
            d0 = p0[i] - q0
            out[i] += d0 * d0


@jit
def least(distances: Floats32) -> np.float32:
    """The least of some non-negative distances; infinity if there are none."""
    # Non-negative floats sort as their bits do, and only the integer minimum vectorises.
    bits = np.float32(np.inf).view(np.int32)
    for i in range(len(distances)):
        bits = min(bits, np.float32(distances[i]).view(np.int32))
    return np.int32(bits).view(np.float32)


@jit_fused
def activities(distances: Floats32, nearest: float, sharpness: float, out: Floats32) -> None:
    """out[i] = exp(−sharpness·(distances[i] − nearest)), where sharpness is 1/σ².

    With `nearest = least(distances)` the greatest activity is 1, so a sum is never 0. No distance
    may lie below `nearest`; an infinite one gives 0. The relative error is under 1e-5. Give `out`
    its own memory: in place, the loop falls back to scalar code.
    """
    shift, factor = np.float32(nearest), np.float32(sharpness)
    for i in range(len(out)):
        x = (shift - distances[i]) * factor
        # exp(x) = 2ⁿ·exp(r): libm's exp is a call, which would keep the loop from vectorising.
        rounded = np.float32(x * _LOG2_E + _ROUNDER)
        r = x - (rounded - _ROUNDER) * _LN_2
        c6, c5, c4, c3, c2, c1, c0 = _SERIES
        series = (((((c6 * r + c5) * r + c4) * r + c3) * r + c2) * r + c1) * r + c0
        power = np.int32(rounded.view(np.int32) << 23).view(np.float32)
        out[i] = series * power if x > _LEAST_EXPONENT else np.float32(0)


class OrderedClasses(NamedTuple):
    """The classes into which some edges cut the patterns' outcomes. No edge makes one class."""

    outcomes: Floats32
    """A number for each pattern. It is not read if there is no edge."""
    edges: Floats64
    """From the lowest up."""
    slope: np.float32
    """Each outcome is spread evenly over the width 1/slope, so it can lie partly below an edge."""


@jit_inline
def class_sums(
    distances: Floats32, nearest: float, sharpness: float, classes: OrderedClasses,
    active: Floats32, sums: Floats64,
) -> None:  # fmt: skip
    """Sums the patterns' `activities` by class, and leaves them at the start of `active`.

    The sums are cumulative: one for what lies below each edge, and a last one for all patterns.
    """
    used, edges = active[: len(distances)], classes.edges
    activities(distances, nearest, sharpness, used)
    for k in range(len(edges)):
        sums[k] = sum_below(used, classes, edges[k])
    sums[len(edges)] = total(used)


@jit
def sum_below(weights: Floats32, classes: OrderedClasses, edge: float) -> float:
    """The weight of the outcomes below any edge: their distribution function, not yet scaled."""
    outcomes, slope = classes.outcomes, classes.slope
    found, bound = np.float32(0), np.float32(edge)
    for i in range(len(weights)):
        found += weights[i] * share_below(outcomes[i], bound, slope)
    return np.float64(found)


@jit_inline
def share_below(outcome: np.float32, edge: np.float32, slope: np.float32) -> np.float32:
    """How much of one outcome lies below an edge, from 0 to 1."""
    share = np.float32(0.5) + (edge - outcome) * slope
    share = share if share > np.float32(0) else np.float32(0)
    return share if share < np.float32(1) else np.float32(1)


@jit_exact
def effective_count(weights: Floats32) -> float:
    """Kish's effective sample size: how many equally weighted patterns would be as precise."""
    whole = total(weights)
    return whole * whole / _sum_of_squares(weights) if whole > 1e-9 else 0.0


@jit
def total(values: Floats32) -> float:
    """Σ values[i]. Unlike numba's own `sum`, it compiles to SIMD."""
    found = np.float32(0)
    for i in range(len(values)):
        found += values[i]
    return np.float64(found)


@jit
def _sum_of_squares(values: Floats32) -> float:
    found = np.float32(0)
    for i in range(len(values)):
        found += values[i] * values[i]
    return np.float64(found)
