"""Keeps a stray print from ruling a day's range, with no later bar used."""

from typing import TypeVar

import numpy as np
import pandas as pd

from . import Values

_Prices = TypeVar("_Prices", pd.DataFrame, dict[str, Values])

_HALF_LIFE = 10
_USUAL_MOVES = 8
"""The wildest days of the stock indices reached out by up to seven usual moves."""


def bound_ranges(prices: _Prices) -> _Prices:
    """Adjusted prices, with each open, high and low within reach of the day's and the last close.

    The bound is the day's own move plus some usual ones. A price beyond it counts as the bound's
    square over its distance: a panic just beyond loses little, and a typing slip all but vanishes.
    """
    close = np.asarray(prices["close"])
    before = np.concatenate([close[:1], close[:-1]])
    moves = np.abs(np.log(close / before))[1:]
    usual = pd.Series(moves).ewm(halflife=_HALF_LIFE).mean().to_numpy()
    bound = np.concatenate([[np.nan] * 2, moves[1:] + _USUAL_MOVES * usual[:-1]])[: len(close)]
    bounded, lowest, highest = prices.copy(), np.minimum(close, before), np.maximum(close, before)
    for name in {"open", "high", "low"}.intersection(prices):
        values = np.array(prices[name])
        nearest = values.clip(lowest, highest)
        reach = np.log(values / nearest)
        stray = np.abs(reach) > bound
        values[stray] = nearest[stray] * np.exp(bound[stray] ** 2 / reach[stray])
        bounded[name] = values
    return bounded
