"""The arithmetic of a PNN's pattern layer, for the estimator and for other packages' kernels.

Patterns are stored transposed, a row per feature, so that every loop here runs along memory and
compiles to SIMD. Arrays are C-contiguous float32. An element's result does not depend on its
position or on the array's length, so adding patterns changes no earlier distance or activity.
"""

import numpy as np

from .._runtime.jit import Floats32, Kernel, _compile, jit, jit_inline

LEAST_EXPONENT = np.float32(-60.0)
"""Activities below exp(−60) are zero, which keeps them and their products clear of denormals."""

_LOG2_E = np.float32(1.4426950408889634)
_LN_2 = np.float32(0.6931471805599453)
# Adding 1.5·2²³ rounds to a whole number and leaves it, plus the exponent bias, in the low bits.
_ROUNDER = np.float32(1.5 * 2**23 + 127)
# The Taylor series of exp, highest power first: good to 2e-7 for |r| ≤ ln(2)/2.
_SERIES = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))


def _jit_in_order(function: Kernel) -> Kernel:
    """Fuses multiplications with additions but reorders nothing, which would undo `_ROUNDER`."""
    return _compile(function, fastmath={"contract"})


@jit_inline
def squared_distances(query: Floats32, patterns: Floats32, out: Floats32) -> None:
    """out[i] = Σ_f (query[f] − patterns[f, i])² for the first len(out) patterns."""
    for i in range(len(out)):
        out[i] = 0
    add_squared_distances(query, patterns, out)


@_jit_in_order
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


@_jit_in_order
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
        out[i] = series * power if x > LEAST_EXPONENT else np.float32(0)


@jit
def weighted_sum(values: Floats32, weights: Floats32) -> np.float32:
    """Σ values[i]·weights[i] over len(values) terms, in an order set by that length alone."""
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i] * weights[i]
    return total
