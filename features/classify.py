"""Which regime a volatility belongs to. Needs numpy only, so that the card can use it."""

import numpy as np
from numpy.typing import NDArray


def regime_of(volatility: NDArray[np.float64], cuts: NDArray[np.float64]) -> NDArray[np.int64]:
    """0 below the low cut, 2 from the high cut up, else 1. `cuts` is one pair, or one a value."""
    return (volatility >= cuts[..., 0]).astype(np.int64) + (volatility >= cuts[..., 1])
