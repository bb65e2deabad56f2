"""The map's two axes. They come from the closes alone, whatever features the settings list."""

import numpy as np
import pandas as pd

from .own_time import Values, average_distance_days, macd_days, move_scale, volatility_scale
from .volatility import ewma_volatility, log_returns, log_volatility, trailing_volatility


def compute_axes(bars: pd.DataFrame, usual: Values) -> Values:
    """Volatility and trend for each bar: 0 is usual or flat, and 1 about a standard deviation.

    Early bars use the history that they have, so the axes never delay the first snapshot.
    """
    volatilities = [
        ewma_volatility(log_returns(bars) ** 2, 5),
        trailing_volatility(bars, 20),
        trailing_volatility(bars, 60),
    ]
    level = sum(map(log_volatility, volatilities), np.zeros(len(bars))) / len(volatilities)
    volatility = np.nan_to_num(volatility_scale(usual).standardise(level))

    close = bars["close"]
    distance = np.log(close / close.rolling(50, min_periods=1).mean()).to_numpy()
    macd = np.log(close.ewm(span=12).mean() / close.ewm(span=26).mean()).to_numpy()
    # The distance keeps the zones' names true, and the slower MACD steadies the daily step.
    trend = (
        2 * move_scale(usual, average_distance_days(50)).standardise(distance)
        + move_scale(usual, macd_days(12, 26)).standardise(macd)
    ) / 3
    return np.column_stack([volatility, trend])
