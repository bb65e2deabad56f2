"""The map's two axes. They come from the closes alone, whatever features the settings list."""

import numpy as np
from numpy.typing import NDArray

from .own_time import average_distance_days, move_scale, volatility_scale
from .prices import Prices, log_volatility
from .smoothing import ewma_volatility
from .windows import Values, trailing_mean

_ROUNDING = 1e-6


def compute_axes(prices: Prices, usual: Values) -> tuple[Values, NDArray[np.int8]]:
    """Volatility and trend for each bar: 0 is usual or flat, and 1 about a standard deviation.

    Then the signs of their main measures, which are the figures that the card shows.
    Early bars use the history that they have, so the axes never delay the first snapshot.
    """
    standardise = volatility_scale(usual).standardise
    month = standardise(log_volatility(prices.volatility(20)))
    week = standardise(log_volatility(ewma_volatility(prices.squared_returns, 5)))
    quarter = standardise(log_volatility(prices.volatility(60)))
    volatility = np.nan_to_num(month + _shrink_step(month, week) + _shrink_step(month, quarter))

    close = prices.close
    average = trailing_mean(close, 50)
    standardise = move_scale(usual, average_distance_days(50)).standardise
    today = standardise(np.log(close / average))
    fortnight = standardise(np.log(trailing_mean(close, 10) / average))
    trend = today + _shrink_step(today, fortnight)
    main = np.column_stack([month, today])
    signs = (main > _ROUNDING).astype(np.int8) - (main < -_ROUNDING)
    return np.column_stack([volatility, trend]), signs


def _shrink_step(main: Values, other: Values) -> Values:
    """A third of the way to another measure, which steadies the daily step.

    It is limited, so that a day's place follows the main measure.
    """
    return np.clip(other - main, -1, 1) / 3
