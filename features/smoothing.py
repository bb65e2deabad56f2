"""The statistics that need a loop over the rows: exponential means and trailing quantiles."""

import math

import numpy as np

from kohcore.jit import jit_exact, jit_inline

from .settings import YEAR
from .windows import Values


def ewma(values: Values, half_life: float) -> Values:
    """The exponentially weighted mean of the values so far. A NaN only ages the earlier ones."""
    return _ewma(np.array(values, np.float64), 0.5 ** (1 / half_life))


def ewma_volatility(variance: Values, half_life: float) -> Values:
    """√(252 · exponentially weighted mean) of daily variances."""
    return np.sqrt(YEAR * ewma(variance, half_life))


def trailing_quantiles(values: Values, days: int, levels: tuple[float, ...]) -> Values:
    """Shape (rows, levels): of the last `days` values, linearly interpolated.

    Leaves out NaN, which may come only before the first number.
    """
    found, first = np.full((len(values), len(levels)), np.nan), np.isnan(values).sum()
    _walk_quantiles(np.array(values[first:], np.float64), days, np.array(levels), found[first:])
    return found


@jit_exact
def _ewma(values: Values, keep: float) -> Values:
    total = weight = 0.0
    for row in range(len(values)):
        total, weight = keep * total, keep * weight
        if not math.isnan(values[row]):
            total, weight = total + values[row], weight + 1
        values[row] = total / weight
    return values


@jit_exact
def _walk_quantiles(values: Values, days: int, levels: Values, found: Values) -> None:
    """Keeps the window sorted: the values between the oldest's place and the new one's move up."""
    window = np.empty(days)
    for row in range(len(values)):
        size, value = min(row + 1, days), values[row]
        place = row if row < days else _count_below(values[row - days], window, days)
        goal = _count_below(value, window, min(row, days))
        goal -= goal > place
        for at in range(place, goal):
            window[np.uintp(at)] = window[np.uintp(at + 1)]
        for at in range(place, goal, -1):
            window[np.uintp(at)] = window[np.uintp(at - 1)]
        window[goal] = value
        for k in range(len(levels)):
            rank = levels[k] * (size - 1)
            low, high = window[int(rank)], window[min(int(rank) + 1, size - 1)]
            found[row, k] = low + (high - low) * (rank - int(rank))


@jit_inline
def _count_below(value: float, ordered: Values, size: int) -> int:
    """Among the first `size`, by bisection."""
    count = 0
    while size:
        half = (size + 1) // 2
        count += half * (ordered[np.uintp(count + half - 1)] < value)
        size -= half
    return count
