"""How the two axes anchor the map: where each cell lies on them, and their weight. Numpy only."""

import numpy as np
from numpy.typing import NDArray

from .zones import COLUMN_BORDERS, ROW_BORDERS, centres

# The anchors' points, as (share of the way down or across, value on the axis). The last rows are
# far apart: few days lie there, but they are the ones to tell apart. In multiples of the usual
# volatility, quiet ends at 0.82 and turbulent begins at 1.25.
_VOLATILITY_POINTS = (
    *((0, -1.7), (0.1, -1.1), (ROW_BORDERS[0], -0.4), (ROW_BORDERS[1], 0.45)),
    *((0.8, 1.2), (0.9, 2.4), (1, 4.7)),
)
_TREND_POINTS = (
    *((0, -1.9), (0.12, -1.1), (COLUMN_BORDERS[0], -0.3), (COLUMN_BORDERS[1], 0.35)),
    *((0.85, 1.0), (1, 1.7)),
)
# Prices stray farther when volatility is high, so each unit of it widens the columns by this much.
_WIDENING = 0.2
# Each axis weighs this much against all features together, however many a user lists.
_AXIS_WEIGHT = 0.8
_AXIS_LIMITS = ((-2.5, -4.0), (6.0, 4.0))


def cell_points(shape: tuple[int, int]) -> NDArray[np.float64]:
    """(rows, cols, 2): each cell's fixed volatility and trend, on the scale of `Features.axes`."""
    volatility = np.interp(centres(shape[0]), *np.transpose(_VOLATILITY_POINTS))[:, None]
    trend = np.interp(centres(shape[1]), *np.transpose(_TREND_POINTS))
    return np.stack(np.broadcast_arrays(volatility, trend * (1 + _WIDENING * volatility)), axis=-1)


def axis_weight(weights: NDArray[np.float64]) -> float:
    """The weight of each axis beside features of these weights."""
    return _AXIS_WEIGHT * float(np.sqrt(max(np.square(weights).sum(), 1)))


def with_axes(
    samples: NDArray[np.float32], axes: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float32]:
    """What an anchored map takes for a day or for several: its scaled features, then its axes."""
    weighted = axes.clip(*_AXIS_LIMITS) * axis_weight(weights)
    return np.concatenate([samples, weighted], axis=-1, dtype=np.float32)
