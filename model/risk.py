"""The risk figures of each day, by the names under which they are stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kohcore.jit import Floats32, Floats64

from .sample.days import SampleForecasts
from .sample.levels import FALL, SHORT_SPANS, VAR_LEVELS
from .volatility_forecast import VolatilityForecast

_LEAST_RATIO = 0.001
"""Keeps a loss from being rounded to 100%."""


@dataclass(frozen=True)
class RiskDays:
    """VaR and shortfall are fractions of the close, and prices are ratios to it."""

    volatility: Floats64
    volatility_low: Floats64
    volatility_high: Floats64
    price_low: Floats64
    price_high: Floats64
    p_fall: Floats64
    var_1: Floats64
    var_10: Floats64
    es_1: Floats64
    es_10: Floats64
    var_1_short: Floats64
    var_10_short: Floats64
    es_1_short: Floats64
    es_10_short: Floats64
    ratio_low_1: Floats32
    ratio_high_1: Floats32
    ratio_low_10: Floats32
    ratio_high_10: Floats32
    var_horizon: Floats32
    var_975_1: Floats32
    var_975_10: Floats32
    var_975_horizon: Floats32

    @classmethod
    def of(cls, figures: SampleForecasts, horizon: int) -> Self:
        low, median, high = figures.volatilities.T
        # Each of these has a row for each span. The spans' samples differ a little, and chance must
        # not make several days look safer than one, or a fall rarer than a VaR says.
        lower, upper = figures.tails[:, :, 0].clip(_LEAST_RATIO), figures.tails[:, :, 1]
        ratio_99, ratio_975, ratio_low, shortfall = np.minimum(lower, lower[:, :1]).T
        high_99, _, ratio_high, high_mean = np.maximum(upper, upper[:, :1]).T
        var, var_975, es = (np.maximum(1 - r, 0) for r in (ratio_99, ratio_975, shortfall))
        falls = lower[:, np.array([*SHORT_SPANS, horizon]) <= horizon, :-1] <= FALL
        return cls(
            volatility=median,
            volatility_low=low,
            volatility_high=high,
            price_low=ratio_low[2],
            price_high=ratio_high[2],
            p_fall=np.maximum(figures.p_fall, (falls * VAR_LEVELS).max(axis=(1, 2))),
            var_1=var[0],
            var_10=var[1],
            es_1=es[0],
            es_10=es[1],
            var_1_short=high_99[0] - 1,
            var_10_short=high_99[1] - 1,
            es_1_short=high_mean[0] - 1,
            es_10_short=high_mean[1] - 1,
            ratio_low_1=_float32(ratio_low[0]),
            ratio_high_1=_float32(ratio_high[0]),
            ratio_low_10=_float32(ratio_low[1]),
            ratio_high_10=_float32(ratio_high[1]),
            var_horizon=_float32(var[2]),
            var_975_1=_float32(var_975[0]),
            var_975_10=_float32(var_975[1]),
            var_975_horizon=_float32(var_975[2]),
        )


@dataclass(frozen=True)
class VolatilityParts:
    """They sum to the logarithm of `volatility`, so their changes say why it changed."""

    part_long_run: Floats32
    part_last_months: Floats32
    part_last_days: Floats32
    part_trend: Floats32
    part_similar_days: Floats32

    @classmethod
    def of(cls, forecast: VolatilityForecast, days: slice, volatility: Floats64) -> Self:
        linear = forecast.long_run, forecast.last_months, forecast.last_days, forecast.trend
        parts = [part[days] for part in linear]
        return cls(*map(_float32, [*parts, np.log(volatility) - sum(parts)]))


def _float32(values: Floats64) -> Floats32:
    return values.astype(np.float32)
