"""The splits that the user declares or denies, and those that the exchange lists."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from kohmap.arguments import parse_day
from kohmap.errors import InputError

from ..bars import BarArrays
from . import LONGEST_CLOSURE, format_ratio
from .jumps import describe_move, explains, traded_bars

Splits = Mapping[date, float]
"""By the first day of the new shares: how many of them replace an old one. 1 denies a split."""

_LARGEST_RATIO = 1e9


def parse_splits(splits: Mapping[Any, float | str]) -> dict[date, float]:
    """From dates and ratios as people write them: 100, "100:1", "1:5000" or "1/5000"."""
    parsed = {}
    for day, text in splits.items():
        try:
            new, *old = map(float, re.split("[:/]", str(text).replace(" ", ""), maxsplit=1))
            ratio = new / math.prod(old)
        except (ValueError, ZeroDivisionError):
            ratio = math.nan
        first_day = parse_day(day)
        if first_day is None or not 1 / _LARGEST_RATIO <= ratio <= _LARGEST_RATIO:
            raise InputError(
                f"The split on {day} has the ratio {text!r}. Give new shares to old, such as 10:1, "
                "or 1:5000 for a reverse split; 1 says that there was no split."
            )
        parsed[first_day] = ratio
    return parsed


def place_splits(bars: BarArrays, declared: Splits, listed: Splits, notes: list[str]) -> BarArrays:
    """Marks each on the first bar with trades on or after its date.

    The exchange's yield to the user's, and to prices that do not show them.
    """
    splits, traded = bars.split.copy(), traded_bars(bars)
    for is_users, given in ((False, listed), (True, declared)):
        for day, ratio in given.items():
            bar = int(traded.dates.searchsorted(np.datetime64(day)))
            if not 0 < bar < len(traded) or (traded.day(bar) - day).days > LONGEST_CLOSURE:
                notes += [f"the split of {day} was not used: no bars lie around it"] * is_users
            elif explains(ratio, traded.close[bar - 1] / traded.close[bar]):
                if is_users or np.isnan(traded.split[bar]):
                    splits[bars.dates == traded.dates[bar]] = ratio
            elif is_users:
                raise InputError(
                    f"A split of {format_ratio(ratio)} on {day} does not fit the prices: "
                    f"{describe_move(traded, bar)}. Give the first day of the new shares, and new "
                    "shares to old, such as 10:1, or 1:10 for a reverse split. Prices that the "
                    "vendor has adjusted need no split."
                )
    return replace(bars, split=splits)
