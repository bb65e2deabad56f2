"""Keeps a stray print from ruling a day's range, with no later bar used."""

import numpy as np
import pandas as pd

_HALF_LIFE = 10
_USUAL_MOVES = 8
"""The wildest days of the stock indices reached out by up to seven usual moves."""


def bound_ranges(prices: pd.DataFrame) -> pd.DataFrame:
    """Adjusted prices, with each open, high and low within reach of the day's and the last close.

    The bound is the day's own move plus some usual ones. A price beyond it counts as the bound's
    square over its distance: a panic just beyond loses little, and a typing slip all but vanishes.
    """
    close = prices["close"].to_numpy()
    before = np.concatenate([close[:1], close[:-1]])
    moves = pd.Series(np.abs(np.log(close / before))).iloc[1:]
    usual = moves.ewm(halflife=_HALF_LIFE).mean().shift()
    bound = np.concatenate([[np.nan], moves + _USUAL_MOVES * usual])[: len(close)]
    bounded = {}
    for name in prices.columns.intersection(["open", "high", "low"]):
        values = prices[name].to_numpy(copy=True)
        nearest = values.clip(np.minimum(close, before), np.maximum(close, before))
        reach = np.log(values / nearest)
        if (stray := np.abs(reach) > bound).any():
            values[stray] = nearest[stray] * np.exp(bound[stray] ** 2 / reach[stray])
            bounded[name] = values
    return prices.assign(**bounded) if bounded else prices
