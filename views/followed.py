"""What followed days: the regime of the volatility that came after them."""

import math

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.data.store.maps import Snapshot
from kohmap.features.regimes import count_regimes
from kohmap.features.settings import REGIMES

UNMATURED, EMPTY = len(REGIMES), len(REGIMES) + 1
"""The shades of cells that have no regime; the others are numbered as in `REGIMES`."""


def followed_by_cell(
    snapshot: Snapshot, chain: ChainView, thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Counts of shape (cells, regimes) over the days that had matured by the snapshot's date."""
    matured = snapshot.cells[: -chain.horizon]
    outcomes = to_numpy(chain.inputs["outcome"])[snapshot.bars][: len(matured)]
    return count_regimes(outcomes, thresholds, matured, math.prod(chain.shape))


def shades_of(snapshot: Snapshot, followed: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each cell, the regime that most often followed its days, else UNMATURED or EMPTY."""
    shades = np.full(len(followed), EMPTY)
    shades[snapshot.cells] = UNMATURED
    return np.where(followed.any(axis=1), followed.argmax(axis=1), shades)
