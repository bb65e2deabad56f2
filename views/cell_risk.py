"""The map's colour: what followed the days of each cell and of the cells around it."""

import numpy as np
from numpy.typing import NDArray

from kohmap.features.settings import REGIMES
from kohmap.record import UNMATURED, Floats, Ints

UNKNOWN_SHADE = len(REGIMES)
_REACH = 1 / 8
"""The σ of the weights exp(−d²/σ²), as a share of the side: 2.5 cells of 20."""


def regime_counts(cells: NDArray[np.integer], regimes: Ints, count: int) -> Ints:
    """How often each regime followed each cell's matured days, shape (cells, regimes)."""
    slots = (len(REGIMES) * cells.astype(np.int64) + regimes)[regimes != UNMATURED]
    return np.bincount(slots, minlength=count * len(REGIMES)).reshape(count, len(REGIMES))


def risk_levels(cells: NDArray[np.integer], regimes: Ints, shape: tuple[int, int]) -> Floats:
    """For each cell, from 0 if calm followed all days near it, through 1/2 for normal, to 1 for
    stress. NaN if they weigh less than one day. `cells` and `regimes` have a row for each day."""
    counts = regime_counts(cells, regimes, shape[0] * shape[1]).T.reshape(-1, *shape)
    down, across = map(_weights, shape)
    calm, normal, stress = (down @ counts @ across).reshape(len(REGIMES), -1)
    days = calm + normal + stress
    return np.asarray((normal / 2 + stress) / np.where(days >= 1, days, np.nan))


def shades_of(levels: Floats) -> Ints:
    """The number of the regime nearest to each level, else UNKNOWN_SHADE. Calm or stress means
    that it followed more than half of the days."""
    return np.where(np.isnan(levels), UNKNOWN_SHADE, (levels >= 0.25) * 1 + (levels > 0.75))


def _weights(side: int) -> Floats:
    steps = np.arange(side)
    return np.exp(-np.square((steps[:, None] - steps) / max(1, side * _REACH)))
