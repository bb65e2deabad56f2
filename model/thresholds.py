"""The thresholds that divide volatility into calm, normal and stress, on every bar."""

import numpy as np
import pandas as pd

from kohcore._runtime.jit import Floats64, jit_exact
from kohmap.features.regimes import MEMORY
from kohmap.features.settings import CALM_FLOOR, STRESS_FLOOR
from kohmap.features.volatility import trailing_volatility

from .settings import RegimeSettings

_LEVELS = (0.4, 0.8)


def daily_thresholds(bars: pd.DataFrame, settings: RegimeSettings) -> Floats64:
    """The low and the high threshold on each bar, shape (bars, 2).

    Unless the settings fix them, they are percentiles of the last five years of matured outcomes.
    Until the first has matured, the volatility so far stands in.
    """
    if settings.cuts is not None:
        return np.full((len(bars), 2), settings.cuts, np.float64)
    # The outcome that matures on a bar is that bar's trailing volatility.
    matured = np.nan_to_num(trailing_volatility(bars, settings.horizon))
    thresholds = np.column_stack([matured, matured])
    _moving_quantiles(matured[settings.horizon :], MEMORY, thresholds[settings.horizon :])
    return np.maximum(thresholds, (CALM_FLOOR, STRESS_FLOOR))


@jit_exact
def _moving_quantiles(values: Floats64, window: int, out: Floats64) -> None:
    """Keeps the window sorted. pandas' rolling quantile gives the same, several times slower."""
    ordered = np.empty(window)
    for row in range(len(values)):
        value, last = values[row], min(row, window - 1)
        place = last
        if row >= window:
            place, beyond = 0, last
            while place < beyond:
                middle = (place + beyond) // 2
                if ordered[middle] < values[row - window]:
                    place = middle + 1
                else:
                    beyond = middle
        # `place` is free, and moves to where the new value belongs.
        while place > 0 and ordered[np.uintp(place - 1)] > value:
            ordered[np.uintp(place)] = ordered[np.uintp(place - 1)]
            place -= 1
        while place < last and ordered[np.uintp(place + 1)] < value:
            ordered[np.uintp(place)] = ordered[np.uintp(place + 1)]
            place += 1
        ordered[place] = value
        for side in range(2):
            rank = _LEVELS[side] * last
            below = int(rank)
            step = ordered[min(below + 1, last)] - ordered[below]
            out[row, side] = ordered[below] + (rank - below) * step
