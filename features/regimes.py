"""The cuts that divide volatility into calm, normal and stress."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.features.settings import RegimeSettings
from kohmap.features.volatility import FLOOR, YEAR

_QUANTILES = (0.4, 0.8)
_MEMORY = 5 * YEAR


def cuts_in_force(
    dates: pd.Index,
    outcomes: NDArray[np.float64],
    days: range,
    first_day: int,
    settings: RegimeSettings,
) -> NDArray[np.float64]:
    """The low and the high cut on each of `days`, shape (len(days), 2).

    Unless the settings fix them, they are percentiles of the last five years of matured outcomes,
    taken on `first_day` and again on the first bar of each year.
    """
    cuts = np.empty((len(days), 2))
    if settings.cuts is not None:
        cuts[:] = settings.cuts
        return cuts
    stamps = dates.to_numpy()
    januaries = stamps[days.start : days.stop].astype("datetime64[Y]").astype(stamps.dtype)
    set_on = np.maximum(stamps.searchsorted(januaries), first_day)
    for row in np.unique(set_on):
        matured = outcomes[: row + 1 - settings.horizon][-_MEMORY:]
        cuts[set_on == row] = np.quantile(matured, _QUANTILES)
    # Under a peg the percentiles are zero, and a price that does not move must count as calm.
    return np.maximum(cuts, (2 * FLOOR, 4 * FLOOR))
