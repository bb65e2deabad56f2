"""How large each day's move was. The forecasts of volatility and of risk both rest on it."""

import numpy as np

from kohcore.jit import Floats64
from kohmap.features.prices import Prices
from kohmap.features.smoothing import ewma

_HALF_LIFE = 60


def day_sizes(prices: Prices) -> Floats64:
    """Each bar's true range, rescaled to the recent mean absolute return; NaN on the first bar.

    A range is far less noisy than a return, but stale quotes narrow an index's by an amount that
    changes over the years: hence the rescaling. A bar without a range has its absolute return.
    """
    moves, close = prices.traded_returns, prices.close
    ranged = prices.has_range & ~np.isnan(moves)
    high, low = (np.where(ranged, values, close) for values in (prices.high, prices.low))
    # Relative to the close, the day began at −moves: the last close, less any untraded gap.
    top = np.maximum(np.log(high / close).clip(min=0), -moves)
    bottom = np.minimum(np.log(low / close).clip(max=0), -moves)
    returns, ranges = (np.where(ranged, values, 0) for values in (np.abs(moves), top - bottom))
    factor = ewma(returns, _HALF_LIFE) / (ewma(ranges, _HALF_LIFE) + 1e-300)
    return np.where(ranged, factor * ranges, np.abs(moves))
