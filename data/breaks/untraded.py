"""Finds the overnight falls of a share that look like dividends, with no list and no later bar."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from . import Values

_HALF_LIFE = 20
_OF_USUAL_RANGE = 0.5
"""A smaller gap is an ordinary night's, and too small to matter if it is a dividend."""
_OF_OWN_RANGE = 0.75
"""A panic goes on after the open, and so has a range well beyond its gap."""
_AT_LIMIT = 0.25
"""The exchange lets a share open about 10% down at most, so the rest of a larger dividend is
traded as range. Such a day never rises above its open, and then this share of its range will do."""


def untraded_gaps(prices: Mapping[str, Values]) -> Values:
    """ln(high / the last close) on bars that lie wholly and well below that close, else 0.

    A bar without a range cannot tell a dividend from news, so its whole move counts.
    """
    opened, high, low, close = (prices[name] for name in ("open", "high", "low", "close"))
    ranges = np.where(high > low, np.log(high / low), np.nan)
    usual = pd.Series(ranges).ewm(halflife=_HALF_LIFE).mean().shift().to_numpy()
    gaps = np.log(np.concatenate([close[:1], close[:-1]]) / np.fmax(high, close))
    share = np.where(opened >= high, _AT_LIMIT, _OF_OWN_RANGE)
    return np.where(gaps > np.maximum(_OF_USUAL_RANGE * usual, share * ranges), -gaps, 0)
