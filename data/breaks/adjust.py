"""Prices as the model sees them, with no later bar used.

Days without trades are skipped, prices are carried across splits, dividends, gaps and holes, and
stray prints are bounded. Prices are adjusted forward, to the first shares, so a new split changes
nothing before it.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from ..bars import BarArrays, make_frame
from ..instruments import NO_REFERENCE, ReferenceData, is_simulated
from . import SPLIT_KINDS, format_ratio
from .ex_days import Placement, place_dividends, with_dividends
from .jumps import Jump, find_jumps, traded_bars
from .slips import refuse_slips
from .strays import bound_ranges
from .untraded import untraded_gaps


@dataclass(frozen=True)
class AdjustedBars:
    """The frames and arrays have a row for each bar with trades."""

    prices: pd.DataFrame
    """With one more column, `untraded_gap`: the part of each log return that is no volatility."""
    traded: pd.DataFrame
    adjustment: NDArray[np.float64]
    """The close in `prices` over that in `traded`."""
    breaks: NDArray[np.object_]
    """The `BreakKind` where the adjustment changes, else None."""
    provisional: NDArray[np.bool_]
    known_until: np.datetime64
    """The date of the last bar, with trades or without."""

    @property
    def split_ratios(self) -> NDArray[np.float64]:
        """New shares for each old one; NaN on a bar without a split."""
        steps = self.adjustment / np.concatenate([[1], self.adjustment[:-1]])
        return np.where(np.isin(self.breaks, SPLIT_KINDS), steps, np.nan)


def adjust_bars(
    bars: pd.DataFrame, symbol: str, reference: ReferenceData = NO_REFERENCE
) -> AdjustedBars:
    """Takes marked or plain bars."""
    marked = BarArrays.of(bars)
    traded = traded_bars(marked)
    adjustment, shares = np.ones(len(traded)), np.ones(len(traded))
    breaks = np.full(len(traded), None)
    if reference.basket:  # its bars are made of adjusted ones, so each of their moves is real
        prices = traded.values
        gaps = np.nan_to_num(
            bars["untraded_gap"].to_numpy()[marked.dates.searchsorted(traded.dates)]
        )
    else:
        try:
            jumps, _ = find_breaks(traded, symbol, reference)
        except InputError as error:
            raise InputError(f"{symbol}: {error}") from error
        for jump in jumps:
            adjustment[jump.bar :] *= jump.ratio
            breaks[jump.bar] = jump.kind
            if jump.kind in SPLIT_KINDS and _counts_shares(traded, jump):
                shares[jump.bar :] *= jump.ratio
        prices = {name: values * adjustment for name, values in traded.values.items()}
        prices = bound_ranges(prices | {"volume": traded.volume * (1 / shares)})
        # A denied split says that a move is real.
        may_pay = (traded.split != 1) & (reference.kind_of(symbol) == "share")
        gaps = np.where(may_pay, untraded_gaps(prices), 0)
    adjusted = make_frame(traded.dates, prices | {"untraded_gap": gaps})
    as_traded = make_frame(traded.dates, traded.values)
    return AdjustedBars(
        adjusted, as_traded, adjustment, breaks, traded.provisional, marked.dates[-1]
    )


def find_breaks(
    bars: BarArrays, symbol: str, reference: ReferenceData, new: NDArray[np.bool_] | None = None
) -> tuple[list[Jump], list[Placement]]:
    """Takes `traded_bars`, and refuses slips. `new` marks the bars that are being stored."""
    kind = reference.kind_of(symbol)
    jumps = find_jumps(bars, kind)
    placed = place_dividends(bars, jumps, reference.dividends, is_simulated(symbol))
    jumps = with_dividends(bars, jumps, placed)
    refuse_slips(bars, jumps, symbol, kind, new)
    return jumps, placed


def describe_break(bars: BarArrays, jump: Jump) -> str:
    before, day = bars.day(jump.bar - 1), bars.day(jump.bar)
    change = f"{1 / jump.ratio - 1:+.1%}"
    if jump.kind == "hole":
        return (
            f"there is a hole with no trades between {before} and {day}: the model leaves out the "
            f"move of {change} across it"
        )
    if jump.kind == "gap":
        return (
            f"a jump of {change} on {day} is taken for a corporate action: the model leaves it "
            f"out (--no-split {day} counts it)"
        )
    assumed = " is assumed" * (jump.kind == "assumed split")
    return (
        f"a {format_ratio(jump.ratio)} split on {day}{assumed}: the model sees adjusted prices, "
        f"and the bars stay as traded (--no-split {day} denies it)"
    )


def _counts_shares(bars: BarArrays, split: Jump) -> bool:
    """Whether the volume changed with the split. A turnover in money does not."""
    earlier = bars.volume[max(0, split.bar - 20) : split.bar]
    growth = math.nan if np.isnan(earlier).all() else bars.volume[split.bar] / np.nanmedian(earlier)
    return not (growth > 0 and abs(math.log(growth)) < abs(math.log(growth / split.ratio)))
