"""The thresholds that divide volatility into calm, normal and stress. Needs numpy only."""

import numpy as np
from numpy.typing import NDArray

from .settings import FLOOR, REGIMES, YEAR

_QUANTILES = (0.4, 0.8)
_MEMORY = 5 * YEAR


def regime_of(
    volatility: NDArray[np.float64], thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """0 below the low threshold, 2 from the high one up, else 1. Give one pair, or one a value."""
    return (volatility >= thresholds[..., 0]).astype(np.int64) + (volatility >= thresholds[..., 1])


def count_regimes(
    outcomes: NDArray[np.float64],
    thresholds: NDArray[np.float64],
    cell_of_day: NDArray[np.integer] | int = 0,
    cells: int = 1,
) -> NDArray[np.int64]:
    """How often each regime followed each cell's matured days, shape (cells, regimes)."""
    slots = len(REGIMES) * np.asarray(cell_of_day, np.int64) + regime_of(outcomes, thresholds)
    counts = np.bincount(slots[~np.isnan(outcomes)], minlength=cells * len(REGIMES))
    return counts.reshape(cells, len(REGIMES))


def moving_thresholds(
    dates: NDArray[np.datetime64],
    outcomes: NDArray[np.float64],
    days: range,
    first_day: int,
    horizon: int,
) -> NDArray[np.float64]:
    """The low and the high threshold on each of `days`, shape (len(days), 2).

    They are percentiles of the last five years of matured outcomes, taken on `first_day` and again
    on the first bar of each year.
    """
    thresholds = np.empty((len(days), 2))
    januaries = dates[days.start : days.stop].astype("datetime64[Y]").astype(dates.dtype)
    set_on = np.maximum(dates.searchsorted(januaries), first_day)
    for row in np.unique(set_on):
        matured = outcomes[: row + 1 - horizon][-_MEMORY:]
        thresholds[set_on == row] = np.quantile(matured, _QUANTILES)
    # Under a peg the percentiles are zero, and a price that does not move must count as calm.
    return np.maximum(thresholds, (2 * FLOOR, 4 * FLOOR))
