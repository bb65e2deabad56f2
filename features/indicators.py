"""One column of features from one series of bars. To add an indicator, add it to `_BUILT_IN`."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from . import talib_indicators
from .settings import Indicator
from .volatility import (
    ewma_volatility,
    log_returns,
    log_volatility,
    range_volatility,
    trailing_volatility,
)

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Column:
    title: str
    unit: str
    """`percent` (a fraction), `log_percent` (the logarithm of a fraction) or `number`."""
    lookback: int
    """The first row that has a value, even if the series is shorter than that."""
    values: Values


def _lagged(values: Values, lag: int) -> Values:
    return pd.Series(values).shift(lag).to_numpy()


def _when(lag: int) -> str:
    return {0: "today", 1: "1 day ago"}.get(lag, f"{lag} days ago")


def _return(bars: pd.DataFrame, lag: int) -> Column:
    return Column(f"return {_when(lag)}", "log_ratio", lag + 1, _lagged(log_returns(bars), lag))


def _close(bars: pd.DataFrame, lag: int) -> Column:
    return Column(f"close {_when(lag)}", "number", lag, _lagged(bars["close"].to_numpy(), lag))


def _momentum(bars: pd.DataFrame, days: int) -> Column:
    close = bars["close"].to_numpy()
    return Column(f"{days}-day return", "log_ratio", days, np.log(close / _lagged(close, days)))


def _sma_distance(bars: pd.DataFrame, days: int) -> Column:
    ratio = bars["close"].to_numpy() / bars["close"].rolling(days).mean().to_numpy()
    return Column(f"distance from the {days}-day average", "log_ratio", days - 1, np.log(ratio))


def _high_distance(bars: pd.DataFrame, days: int) -> Column:
    ratio = bars["close"].to_numpy() / bars["close"].rolling(days).max().to_numpy()
    return Column(f"distance from the {days}-day high", "log_ratio", days - 1, np.log(ratio))


def _percent_b(bars: pd.DataFrame, days: int, deviations: float) -> Column:
    close, window = bars["close"].to_numpy(), bars["close"].rolling(days)
    width = 2 * deviations * window.std(ddof=0).to_numpy()
    flat = window.max().to_numpy() == window.min().to_numpy()
    position = np.where(flat, 0, (close - window.mean().to_numpy()) / width)
    return Column(f"Bollinger %B ({days} days)", "number", days - 1, 0.5 + position)


def _volatility(bars: pd.DataFrame, days: int) -> Column:
    values = log_volatility(trailing_volatility(bars, days))
    return Column(f"{days}-day volatility", "log_percent", days, values)


def _range_volatility(bars: pd.DataFrame, days: int) -> Column:
    values = log_volatility(range_volatility(bars, days))
    return Column(f"{days}-day high-low volatility", "log_percent", days, values)


def _ewma_volatility(bars: pd.DataFrame, half_life: int) -> Column:
    values = log_volatility(ewma_volatility(log_returns(bars) ** 2, half_life))
    return Column(f"volatility ({half_life}-day half-life)", "log_percent", 2 * half_life, values)


def _downside_volatility(bars: pd.DataFrame, half_life: int) -> Column:
    values = log_volatility(ewma_volatility(np.minimum(log_returns(bars), 0) ** 2, half_life))
    title = f"downside volatility ({half_life}-day half-life)"
    return Column(title, "log_percent", 2 * half_life, values)


# Each function with its default arguments. The first is a number of days; a lag may be 0.
_BUILT_IN: dict[str, tuple[Callable[..., Column], tuple[float, ...]]] = {
    "return": (_return, (0,)),
    "close": (_close, (0,)),
    "momentum": (_momentum, (20,)),
    "sma_distance": (_sma_distance, (50,)),
    "high_distance": (_high_distance, (252,)),
    "percent_b": (_percent_b, (20, 2)),
    "volatility": (_volatility, (20,)),
    "range_volatility": (_range_volatility, (20,)),
    "ewma_volatility": (_ewma_volatility, (5,)),
    "downside_volatility": (_downside_volatility, (10,)),
}


def _built_in(bars: pd.DataFrame, indicator: Indicator) -> Column:
    function, defaults = _BUILT_IN[indicator.function]
    days, *rest = indicator.arguments + defaults[len(indicator.arguments) :]
    least = min(defaults[0], 1)
    if (
        len(rest) >= len(defaults)
        or indicator.output
        or days != int(days)
        or not least <= days <= 100_000
        or any(argument <= 0 for argument in rest)
    ):
        raise InputError(
            f"The indicator {indicator.text!r} takes a whole number of days, {least:g} or more. "
            f"Write it like '{indicator.function}({','.join(map(str, defaults))})'."
        )
    return function(bars, int(days), *rest)


def compute_column(bars: pd.DataFrame, indicator: Indicator) -> Column:
    """The indicator on each bar: NaN before its first value, and finite from there on."""
    with np.errstate(all="ignore"):
        if indicator.function in _BUILT_IN:
            column = _built_in(bars, indicator)
        elif indicator.function in talib_indicators.FUNCTIONS:
            title, lookback, values = talib_indicators.compute(bars, indicator)
            column = Column(title, "number", lookback, values)
        else:
            names = [*_BUILT_IN, *talib_indicators.FUNCTIONS]
            near = difflib.get_close_matches(indicator.function, names, n=1)
            raise InputError(
                f"The indicator {indicator.text!r} is unknown. "
                + (f"Did you mean {near[0]!r}? " if near else "")
                + f"Use a TA-Lib function or one of: {', '.join(_BUILT_IN)}."
            )
    title, unit, values = column.title, column.unit, column.values
    if indicator.per_close:
        title, unit, values = f"{title} / close", "percent", values / bars["close"].to_numpy()
    defined = np.isfinite(values) & (np.arange(len(values)) >= column.lookback)
    filled = pd.Series(np.where(defined, values, np.nan)).ffill()
    return Column(title, unit, column.lookback, np.asarray(filled, np.float64))
