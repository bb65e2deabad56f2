"""Finds the overnight falls of a share that may be dividends, with no list and no later bar."""

import numpy as np
import pandas as pd

from . import Values


def untraded_gaps(prices: pd.DataFrame) -> Values:
    """ln(high / the last close) where that is negative, else 0: a fall that was never traded back.

    A dividend leaves such a gap, and news still shows in the day's own range. A bar without a range
    cannot tell the two apart, so its whole move counts.
    """
    high, low, close = (prices[name].to_numpy() for name in ("high", "low", "close"))
    before = np.concatenate([close[:1], close[:-1]])
    return np.where(high > low, np.log(np.fmax(high, close) / before).clip(max=0), 0)
