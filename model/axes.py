"""How the two axes anchor the map: where each cell lies on them, and their weight. Numpy only."""

import numpy as np
from numpy.typing import NDArray

from .zones import COLUMN_BORDERS, ROW_BORDERS, centres

RESOLUTION = 2.0**-10
"""Inputs and prototypes are rounded to it. So sums are exact, and stored maps compress well."""

# The anchors' points, as (share of the way down or across, value on the axis). The last rows are
# far apart: few days lie there, but they are the ones to tell apart. In multiples of the usual
# volatility, quiet ends at 0.82 and turbulent begins at 1.25.
_VOLATILITY_POINTS = (
    *((0, -1.7), (0.1, -1.1), (ROW_BORDERS[0], -0.4), (ROW_BORDERS[1], 0.45)),
    *((0.8, 1.2), (0.9, 2.4), (1, 4.7)),
)
_TREND_POINTS = (
    *((0, -1.7), (0.12, -1.1), (COLUMN_BORDERS[0], -0.3), (COLUMN_BORDERS[1], 0.35)),
    *((0.85, 1.05), (1, 1.55)),
)
# Prices stray farther when volatility is high, so the columns widen: (volatility, factor).
_WIDENING = ((-1.7, 0.8), (0, 1), (1.2, 1.35), (4.7, 2.05))
# An axis weighs this much against all features together, and at least this much against any one.
# So the zones' names stay true whatever features a user lists.
_AGAINST_ALL, _AGAINST_ANY = 1.15, 3.25
# Days far outside the anchors, as under a peg, would drag one prototype out to them and then stay
# in its cell whatever their trend.
_AXIS_LIMITS = ((-1.9, -4.0), (5.0, 4.0))
_FEATURE_LIMIT = 2.5  # plus the volatility axis, where that is above 0


def cell_points(shape: tuple[int, int]) -> NDArray[np.float64]:
    """(rows, cols, 2): each cell's fixed volatility and trend, on the scale of `Features.axes`."""
    volatility = np.interp(centres(shape[0]), *np.transpose(_VOLATILITY_POINTS))[:, None]
    trend = np.interp(centres(shape[1]), *np.transpose(_TREND_POINTS))
    widening = np.interp(volatility, *np.transpose(_WIDENING))
    return np.stack(np.broadcast_arrays(volatility, trend * widening), axis=-1)


def axis_weight(weights: NDArray[np.float64]) -> float:
    """The weight of each axis beside features of these weights."""
    together = np.sqrt(np.square(weights).sum())
    return float(max(_AGAINST_ALL * together, _AGAINST_ANY * weights.max(initial=1)))


def with_axes(
    samples: NDArray[np.float32], axes: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float32]:
    """What an anchored map takes for a day or for several: its scaled features, then its axes."""
    axes = axes.clip(*_AXIS_LIMITS)
    limits = (_FEATURE_LIMIT + axes[..., :1].clip(0)) * weights
    inputs = [samples.clip(-limits, limits), axes * axis_weight(weights)]
    steps = np.rint(np.concatenate(inputs, axis=-1, dtype=np.float32) / np.float32(RESOLUTION))
    return np.asarray(steps * RESOLUTION, np.float32)
