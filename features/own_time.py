"""What is usual at each bar's own time, and how a column of features is measured against it."""

from dataclasses import dataclass

import numpy as np

from .prices import Prices
from .settings import STRESS_FLOOR, YEAR
from .smoothing import trailing_quantiles
from .windows import Values, trailing_mean

USUAL_BARS = 5 * YEAR
LOG_VOLATILITY_SPREAD = 0.5
"""About the standard deviation of a market's log volatility."""


def usual_volatility(prices: Prices) -> Values:
    """The median 20-day volatility of the last five years, or of all bars while there are fewer."""
    return np.fmax(_trailing_median(prices.volatility(20)), STRESS_FLOOR)


@dataclass(frozen=True)
class Scale:
    """A column's center and spread on each bar."""

    center: Values
    spread: Values
    asinh: bool = False

    def standardise(self, values: Values) -> Values:
        scores = (values - self.center) / self.spread
        return np.arcsinh(scores) if self.asinh else scores


def move_scale(usual: Values, days: float | Values) -> Scale:
    """For a relative price move that has the variance of so many daily returns.

    Zero stays zero, and through asinh a crash stays larger than a bad day without dwarfing it.
    """
    return Scale(np.broadcast_to(0.0, usual.shape), usual * np.sqrt(days / YEAR), asinh=True)


def volatility_scale(usual: Values, share: float = 1.0) -> Scale:
    """For the logarithm of a volatility that holds this share of the variance."""
    spread = np.broadcast_to(LOG_VOLATILITY_SPREAD, usual.shape)
    return Scale(np.log(usual * np.sqrt(share)), spread)


def fixed_scale(bars: int, center: float, spread: float) -> Scale:
    return Scale(np.broadcast_to(center, bars), np.broadcast_to(spread, bars))


def trailing_scale(values: Values) -> Scale:
    """For unknown units: the trailing median, and the trailing mean distance from it.

    Unlike quartiles, a mean gives a scale to a signal that is zero on most days.
    """
    center = _trailing_median(values)
    gaps = trailing_mean(np.abs(values - center), USUAL_BARS)
    spread, size = gaps * np.sqrt(np.pi / 2), np.abs(center)
    # A column that is constant but for rounding has no scale at all.
    return Scale(center, np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1)), True)


def average_distance_days(days: int | Values) -> Values:
    """The variance of a random walk's distance from its simple average, in daily variances."""
    return np.asarray(np.maximum((days - 1) * (2 * days - 1) / (6 * days), 0.25))


def macd_days(fast: float, slow: float) -> float:
    """The same for the gap between two exponential averages with these spans."""
    a, b = (fast - 1) / (fast + 1), (slow - 1) / (slow + 1)
    return max(a * a / (1 - a * a) + b * b / (1 - b * b) - 2 * a * b / (1 - a * b), 1e-4)


def _trailing_median(values: Values) -> Values:
    return trailing_quantiles(values, USUAL_BARS, (0.5,))[:, 0]
