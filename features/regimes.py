"""Which regime a volatility belongs to. Needs numpy only.

A past day is judged by the thresholds of its own time: `regime_of(outcomes, thresholds)`, with a
pair of thresholds for each bar.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .settings import YEAR

MEMORY = 5 * YEAR
"""The matured days that set the default thresholds and the class frequencies."""
_DAYS_AT_ONCE = 64


def regime_of(
    volatility: NDArray[np.float64], thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """0 below the low threshold, 2 from the high one up, else 1. Give one pair, or one a value."""
    return (volatility >= thresholds[..., 0]).astype(np.int64) + (volatility >= thresholds[..., 1])


def recent_frequencies(
    outcomes: NDArray[np.float64],
    days: NDArray[np.int64],
    thresholds: NDArray[np.float64],
    horizon: int,
) -> NDArray[np.float64]:
    """How the last five years' matured outcomes fall between each day's pair of thresholds.

    It is the forecast of someone who knows nothing of the present, and the zero of the skill.
    """
    windows = sliding_window_view(np.pad(outcomes, (MEMORY - 1, 0), constant_values=np.inf), MEMORY)
    below = np.empty((len(days), 2))
    for start in range(0, len(days), _DAYS_AT_ONCE):
        part = slice(start, start + _DAYS_AT_ONCE)
        is_below = windows[days[part] - horizon, None] < thresholds[part, :, None]
        below[part] = np.bitwise_count(np.packbits(is_below, axis=2)).sum(axis=2)
    known = np.minimum(days + 1 - horizon, MEMORY)[:, None]
    return np.asarray(np.diff(below, prepend=0, append=known) / known)
