"""The thresholds that divide volatility into calm, normal and stress, on every bar."""

import numpy as np

from kohcore.jit import Floats64
from kohmap.features.prices import Prices
from kohmap.features.regimes import MEMORY
from kohmap.features.settings import CALM_FLOOR, STRESS_FLOOR
from kohmap.features.smoothing import trailing_quantiles

from .settings import RegimeSettings

_LEVELS = (0.4, 0.8)


def daily_thresholds(prices: Prices, settings: RegimeSettings) -> Floats64:
    """The low and the high threshold on each bar, shape (prices, 2).

    Unless the settings fix them, they are percentiles of the last five years of matured outcomes.
    Until the first has matured, the volatility so far stands in.
    """
    if settings.cuts is not None:
        return np.full((len(prices), 2), settings.cuts, np.float64)
    # The outcome that matures on a bar is that bar's trailing volatility.
    matured = np.nan_to_num(prices.volatility(settings.horizon))
    thresholds = np.column_stack([matured, matured])
    thresholds[settings.horizon :] = trailing_quantiles(
        matured[settings.horizon :], MEMORY, _LEVELS
    )
    return np.maximum(thresholds, (CALM_FLOOR, STRESS_FLOOR))
