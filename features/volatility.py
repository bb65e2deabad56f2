"""Yearly volatility before and after each bar, as fractions, one value a bar."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .settings import FLOOR, YEAR
from .windows import trailing_mean


def log_returns(bars: pd.DataFrame) -> NDArray[np.float64]:
    """ln(close / previous close); NaN on the first bar."""
    close = bars["close"].to_numpy(np.float64)
    returns = np.full(len(close), np.nan)
    returns[1:] = np.log(close[1:] / close[:-1])
    return returns


def traded_returns(bars: pd.DataFrame) -> NDArray[np.float64]:
    """The log returns less a share's untraded gaps. Every volatility is one of these."""
    return np.asarray(log_returns(bars) - np.asarray(bars.get("untraded_gap", 0)))


def has_range(bars: pd.DataFrame) -> NDArray[np.bool_]:
    """A missing, zero or equal high and low mean that no range was recorded, not a still market."""
    high, low = bars["high"].to_numpy(np.float64), bars["low"].to_numpy(np.float64)
    return (low > 0) & (high > low)


def range_variance(bars: pd.DataFrame) -> NDArray[np.float64]:
    """Each day's variance by Parkinson, ln²(high / low) / (4 ln 2), else its squared return."""
    ranged = has_range(bars)
    ratio = bars["high"].to_numpy(np.float64)[ranged] / bars["low"].to_numpy(np.float64)[ranged]
    variance = traded_returns(bars) ** 2
    variance[ranged] = np.log(ratio) ** 2 / (4 * np.log(2))
    return variance


def mean_volatility(variance: NDArray[np.float64], days: int) -> NDArray[np.float64]:
    """√(252 · mean) of the last `days` daily variances, or of all while there are fewer."""
    return np.sqrt(YEAR * trailing_mean(variance, days))


def trailing_volatility(bars: pd.DataFrame, days: int) -> NDArray[np.float64]:
    """The volatility of the last `days` closes (of all, while there are fewer)."""
    return mean_volatility(traded_returns(bars) ** 2, days)


def range_volatility(bars: pd.DataFrame, days: int) -> NDArray[np.float64]:
    """The same from highs and lows, falling back to closes bar by bar."""
    return mean_volatility(range_variance(bars), days)


def forward_volatility(bars: pd.DataFrame, horizon: int) -> NDArray[np.float64]:
    """The volatility of the `horizon` returns after each row: known at row + horizon, else NaN."""
    outcomes = np.full(len(bars), np.nan)
    outcomes[:-horizon] = trailing_volatility(bars, horizon)[horizon:]
    return outcomes


def log_volatility(volatility: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logarithm, kept finite by `FLOOR`."""
    return np.log(np.maximum(volatility, FLOOR))
