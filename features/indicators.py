"""One column of features from one series of bars.

To add an indicator, add it to `_BUILT_IN`, and its defaults to `DEFAULT_ARGUMENTS`.
"""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kohmap.errors import InputError

from . import talib_indicators
from .own_time import (
    Scale,
    average_distance_days,
    fixed_scale,
    macd_days,
    move_scale,
    trailing_scale,
    volatility_scale,
)
from .prices import Prices, log_volatility
from .settings import DEFAULT_ARGUMENTS, WARM_UP, Indicator
from .smoothing import ewma_volatility
from .windows import Values, fill_forward, lagged, trailing_max, trailing_mean


@dataclass(frozen=True)
class Column:
    unit: str
    """`percent` (a fraction), `log_percent` (the logarithm of a fraction) or `number`."""
    lookback: int
    """The first row that has a value, even if the series is shorter than that."""
    values: Values
    scale: Scale | None = None
    """None if the units are unknown: the column is then measured against its own past."""

    def own_scale(self) -> Scale:
        return self.scale or trailing_scale(self.values)


def _return(prices: Prices, usual: Values, lag: int) -> Column:
    values = lagged(prices.returns, lag)
    return Column("log_ratio", lag + 1, values, move_scale(usual, 1))


def _close(prices: Prices, usual: Values, lag: int) -> Column:
    return Column("number", lag, lagged(prices.close, lag))


def _spans(prices: Prices, days: int) -> Values:
    """How many bars each row's window holds."""
    return np.arange(1.0, len(prices) + 1).clip(max=days)


def _earlier(values: Values, days: int) -> Values:
    """The value so many rows before each, or the first."""
    return values[np.maximum(np.arange(len(values)) - days, 0)]


def _momentum(prices: Prices, usual: Values, days: int) -> Column:
    values = np.log(prices.close / _earlier(prices.close, days))
    return Column("log_ratio", min(days, WARM_UP), values, move_scale(usual, _spans(prices, days)))


def _sma_distance(prices: Prices, usual: Values, days: int) -> Column:
    close = prices.close
    scale = move_scale(usual, average_distance_days(_spans(prices, days)))
    values = np.log(close / trailing_mean(close, days))
    return Column("log_ratio", min(days - 1, WARM_UP), values, scale)


def _high_distance(prices: Prices, usual: Values, days: int) -> Column:
    close = prices.close
    # It has one sign only, so a narrow scale is needed for it to vary as much as the others.
    scale = move_scale(usual, _spans(prices, days) / 10)
    values = np.log(close / trailing_max(close, days))
    return Column("log_ratio", min(days - 1, WARM_UP), values, scale)


def _percent_b(prices: Prices, usual: Values, days: int, deviations: float) -> Column:
    close = prices.close
    width = 2 * deviations * pd.Series(close).rolling(days, min_periods=1).std(ddof=0).to_numpy()
    changes = np.append(0, close[1:] != close[:-1]).cumsum()
    flat = changes == _earlier(changes, days - 1)
    position = np.where(flat, 0, (close - trailing_mean(close, days)) / width)
    scale = fixed_scale(len(prices), 0.5, 0.65 / deviations)
    return Column("number", min(days - 1, WARM_UP), 0.5 + position, scale)


def _volatility(prices: Prices, usual: Values, days: int) -> Column:
    values = log_volatility(prices.volatility(days))
    return Column("log_percent", min(days, WARM_UP), values, volatility_scale(usual))


def _range_volatility(prices: Prices, usual: Values, days: int) -> Column:
    values = log_volatility(prices.range_volatility(days))
    return Column("log_percent", min(days, WARM_UP), values, volatility_scale(usual))


def _ewma_volatility(prices: Prices, usual: Values, half_life: int) -> Column:
    values = log_volatility(ewma_volatility(prices.squared_returns, half_life))
    return Column("log_percent", min(2 * half_life, WARM_UP), values, volatility_scale(usual))


def _downside_volatility(prices: Prices, usual: Values, half_life: int) -> Column:
    values = log_volatility(ewma_volatility(np.minimum(prices.traded_returns, 0) ** 2, half_life))
    return Column("log_percent", min(2 * half_life, WARM_UP), values, volatility_scale(usual, 0.5))


_BUILT_IN: dict[str, Callable[..., Column]] = {
    "return": _return,
    "close": _close,
    "momentum": _momentum,
    "sma_distance": _sma_distance,
    "high_distance": _high_distance,
    "percent_b": _percent_b,
    "volatility": _volatility,
    "range_volatility": _range_volatility,
    "ewma_volatility": _ewma_volatility,
    "downside_volatility": _downside_volatility,
}


def _built_in(prices: Prices, usual: Values, indicator: Indicator) -> Column:
    function, defaults = _BUILT_IN[indicator.function], DEFAULT_ARGUMENTS[indicator.function]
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
    column = function(prices, usual, int(days), *rest)
    return replace(column, scale=None) if indicator.per_close else column


def _talib_scale(usual: Values, indicator: Indicator) -> Scale | None:
    """The scales that are known among TA-Lib's indicators."""
    if indicator.function == "rsi" and not indicator.per_close:
        (days,) = indicator.arguments or (14,)
        return fixed_scale(len(usual), 50.0, 48 / np.sqrt(days))
    if indicator.function == "macd" and indicator.per_close and indicator.output in (None, "macd"):
        spans = (*indicator.arguments, *(12, 26)[len(indicator.arguments) :])
        return move_scale(usual, macd_days(*spans[:2]))
    return None


def compute_column(prices: Prices, usual: Values, indicator: Indicator) -> Column:
    """The indicator on each bar: NaN before its first value, and finite from there on."""
    with np.errstate(all="ignore"):
        if indicator.function in _BUILT_IN:
            column = _built_in(prices, usual, indicator)
        elif indicator.function in talib_indicators.FUNCTIONS:
            lookback, values = talib_indicators.compute(prices, indicator)
            column = Column("number", lookback, values, _talib_scale(usual, indicator))
        else:
            names = [*_BUILT_IN, *talib_indicators.FUNCTIONS]
            near = difflib.get_close_matches(indicator.function, names, n=1)
            raise InputError(
                f"The indicator {indicator.text!r} is unknown. "
                + (f"Did you mean {near[0]!r}? " if near else "")
                + f"Use a TA-Lib function or one of: {', '.join(_BUILT_IN)}."
            )
    unit, values = column.unit, column.values
    if indicator.per_close:
        unit, values = "percent", values / prices.close
    filled = np.full(len(values), np.nan)
    filled[column.lookback :] = fill_forward(values[column.lookback :])
    return Column(unit, column.lookback, filled, column.scale)
