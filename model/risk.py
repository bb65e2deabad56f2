"""The risk figures of each day: a scale from recent moves, times a quantile of past scaled losses.

docs/regime.md gives the method in full. Until the last step, a loss is a logarithm: of the fall for
a long position, and of the rise for a short one.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kohcore.jit import Floats32, Floats64, Ints64
from kohmap.features.prices import Prices
from kohmap.features.settings import FLOOR, MAX_WINDOW, YEAR
from kohmap.features.smoothing import ewma

from .sample.levels import FALL, SHORT_SPANS, VAR_LEVELS
from .tails import share_reaching, worst_losses

SIDES = (-1, 1)
"""The sign of the move that a long position loses on, and that a short one does."""
KNOTS = (1, 10, YEAR)
"""The spans that the two tables have rows for. Others are interpolated in log span."""
WEIGHTS = np.array([
    # Sizes, by half-life: 1.5, 6, 24, 500; adverse moves: 6; the adverse trend: 6, 24.
    [[0.37, 0.20, 0.06, 0.10, 0.11, 0.13, 0.03],
     [0.04, 0.34, 0.03, 0.19, 0.20, 0.04, 0.16],
     [0.00, 0.20, 0.10, 0.55, 0.00, 0.00, 0.15]],
    [[0.46, 0.06, 0.21, 0.13, 0.00, 0.14, 0.00],
     [0.08, 0.07, 0.45, 0.22, 0.00, 0.00, 0.18],
     [0.00, 0.00, 0.30, 0.55, 0.00, 0.00, 0.15]],
])  # fmt: skip
USUAL_LOSSES = np.array([
    # A usual market's scaled losses at `VAR_LEVELS`, then its shortfall.
    [[3.9, 3.0, 2.4, 4.1], [4.8, 3.4, 2.6, 5.0], [6.4, 4.5, 3.0, 6.5]],
    [[3.9, 3.0, 2.4, 4.1], [4.1, 3.2, 2.6, 4.2], [6.0, 4.3, 3.3, 6.8]],
])  # fmt: skip
_USUAL_DAYS = 1000
"""The days of evidence that those count for. Longer returns overlap, so it is √span times more."""

_WARM_UP = 20
_LARGEST_LOSS = 20.0
"""In scales. The end of a peg measures thousands, which says nothing about a floating price."""
_DEVIATIONS = (1.8, 6.0)
"""The least and the most that a 99% loss can be, in deviations of the forecast volatility."""
_GROWTH = (0.2, 0.68)
"""The least and the greatest power of the span by which it can exceed the one-day loss."""
_LEAST_RATIO = 0.001
"""Keeps a loss from being rounded to 100%."""
_T4_AT_95 = 2.1318
_CONTINUITY_CORRECTION = 0.5826
"""A level watched only at the closes acts as if it lay this many daily deviations further away."""


@dataclass(frozen=True)
class RiskDays:
    """VaR and shortfall are fractions of the close, and prices are ratios to it."""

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


class RiskModel:
    def __init__(self, prices: Prices, sizes: Floats64, horizon: int) -> None:
        self._spans = np.array([*SHORT_SPANS, horizon])
        returns = prices.traded_returns
        self._scales = risk_scales(sizes, returns, self._spans)
        closes = np.nancumsum(returns)
        # No day reads a loss that ends after the last row, so any value can fill its place.
        ahead = sliding_window_view(np.pad(closes, (0, self._spans.max()), "edge"), len(closes))
        losses = np.multiply.outer(SIDES, ahead[self._spans] - closes) / self._scales
        self._losses = losses.clip(-_LARGEST_LOSS, _LARGEST_LOSS)
        self._deepest = (closes - ahead[1 : horizon + 1].min(axis=0)) / self._scales[0, -1]

    def forecast(self, start: int, stop: int, volatility: Floats64) -> RiskDays:
        """The days [start, stop), whose forecasts of yearly volatility are given."""
        days, spans = np.arange(start, stop), self._spans[:, None]
        firsts = np.maximum(_WARM_UP, days + 1 - MAX_WINDOW)
        stops = np.maximum(firsts, days + 1 - spans)
        trust = (stops - firsts) / (stops - firsts + _USUAL_DAYS * np.sqrt(spans))
        own = [
            [worst_losses(losses, firsts, ends) for losses, ends in zip(side, stops, strict=True)]
            for side in self._losses
        ]
        usual = _at_spans(USUAL_LOSSES, self._spans)[:, :, None]
        multiples = usual + trust[:, :, None] * (np.array(own) - usual)
        scales = self._scales[:, :, start:stop]
        scales = _bounded(scales * multiples[..., 0], volatility, spans) / multiples[..., 0]
        long, short = _growing(scales[..., None] * multiples, self._spans)

        bound = -math.log(FALL) / scales[0, -1]
        seen = share_reaching(self._deepest, firsts, stops[-1], bound)
        expected = _chance_of_reaching(bound / usual[0, -1, 0, -2], self._spans[-1])
        # Chance must not make a fall rarer than a VaR within the horizon says.
        reached = long[self._spans <= self._spans[-1], :, :-1] >= -math.log(FALL)
        p_fall = np.maximum(
            expected + trust[-1] * (seen - expected), (reached * VAR_LEVELS).max(axis=(0, 2))
        )
        return _as_stored(np.exp(-long).clip(min=_LEAST_RATIO), np.exp(short), p_fall)


def risk_scales(sizes: Floats64, returns: Floats64, spans: Ints64) -> Floats64:
    """(sides, spans, rows). Moves are averaged, not squared, so a crash does not rule for long."""
    means = [ewma(sizes, half_life) for half_life in (1.5, 6, 24, 500)]
    trends = [ewma(returns, half_life) * math.sqrt(half_life) for half_life in (6, 24)]
    scales = np.zeros((len(SIDES), len(spans), len(sizes)))
    for sign, weights, scale in zip(SIDES, _at_spans(WEIGHTS, spans), scales, strict=True):
        adverse = ewma(2 * (sign * returns).clip(min=0), 6)
        terms = [*means, adverse, *((sign * trend).clip(min=0) for trend in trends)]
        # Term by term: a product of matrices may round differently as the rows grow.
        for weight, term in zip(weights.T, terms, strict=True):
            scale += weight[:, None] * term
    return np.asarray(np.fmax(scales, FLOOR / YEAR) * np.sqrt(spans)[:, None])


def _at_spans(table: Floats64, spans: Ints64) -> Floats64:
    return np.apply_along_axis(lambda at: np.interp(np.log(spans), np.log(KNOTS), at), 1, table)


def _bounded(losses: Floats64, volatility: Floats64, spans: Ints64) -> Floats64:
    """The 99% losses (sides, spans, days), made to agree with the volatility and each other."""
    deviations = volatility * np.sqrt(spans / YEAR)
    losses = losses.clip(*(multiple * deviations for multiple in _DEVIATIONS))
    return np.asarray(losses.clip(*(losses[:, :1] * spans**power for power in _GROWTH)))


def _growing(losses: Floats64, spans: Ints64) -> Floats64:
    """No span looks safer than a shorter one."""
    return np.stack([losses[:, spans <= span].max(axis=1) for span in spans], axis=1)


def _chance_of_reaching(bound: Floats64, span: int) -> Floats64:
    """For Student's t with 4 degrees of freedom, and a bound in units of its 95% quantile.

    By the reflection principle, it is twice the chance of ending beyond the bound.
    """
    t = bound * _T4_AT_95 + _CONTINUITY_CORRECTION * math.sqrt(2 / span)
    sine = t / np.sqrt(4 + t * t)
    return np.asarray((1 - sine) ** 2 * (2 + sine) / 2)


def _as_stored(lows: Floats64, highs: Floats64, p_fall: Floats64) -> RiskDays:
    """From the price ratios (spans, days, levels and shortfall) of each side."""
    low_99, low_975, low_95, low_mean = lows.transpose(2, 0, 1)
    high_99, _, high_95, high_mean = highs.transpose(2, 0, 1)
    low, high, var_975 = (each.astype(np.float32) for each in (low_95, high_95, 1 - low_975))
    return RiskDays(
        price_low=low_95[2],
        price_high=high_95[2],
        p_fall=p_fall,
        var_1=1 - low_99[0],
        var_10=1 - low_99[1],
        es_1=1 - low_mean[0],
        es_10=1 - low_mean[1],
        var_1_short=high_99[0] - 1,
        var_10_short=high_99[1] - 1,
        es_1_short=high_mean[0] - 1,
        es_10_short=high_mean[1] - 1,
        ratio_low_1=low[0],
        ratio_high_1=high[0],
        ratio_low_10=low[1],
        ratio_high_10=high[1],
        var_horizon=(1 - low_99[2]).astype(np.float32),
        var_975_1=var_975[0],
        var_975_10=var_975[1],
        var_975_horizon=var_975[2],
    )
