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

from ..bars import COLUMNS, mark_bars
from ..instruments import NO_REFERENCE, ReferenceData
from . import SPLIT_KINDS, format_ratio
from .ex_days import place_dividends, with_dividends
from .jumps import Jump, find_jumps, traded_bars
from .slips import refuse_slips
from .strays import bound_ranges
from .untraded import untraded_gaps


@dataclass(frozen=True)
class AdjustedBars:
    """Each has a row for each bar with trades."""

    prices: pd.DataFrame
    """With one more column, `untraded_gap`: the part of each log return that is no volatility."""
    traded: pd.DataFrame
    adjustment: NDArray[np.float64]
    """The close in `prices` over that in `traded`."""
    breaks: NDArray[np.object_]
    """The `BreakKind` where the adjustment changes, else None."""
    provisional: NDArray[np.bool_]


def adjust_bars(
    bars: pd.DataFrame, symbol: str, reference: ReferenceData = NO_REFERENCE
) -> AdjustedBars:
    """Takes marked or plain bars."""
    bars, kind = traded_bars(mark_bars(bars)), reference.kind_of(symbol)
    if reference.basket:
        return _as_chained(bars)
    traded, jumps = bars[list(COLUMNS)], find_jumps(bars, kind)
    jumps = with_dividends(bars, jumps, place_dividends(bars, jumps, reference.dividends))
    try:
        refuse_slips(bars, jumps, symbol, kind)
    except InputError as error:
        raise InputError(f"{symbol}: {error}") from error
    adjustment, shares, breaks = np.ones(len(bars)), np.ones(len(bars)), np.full(len(bars), None)
    for jump in jumps:
        adjustment[jump.bar :] *= jump.ratio
        breaks[jump.bar] = jump.kind
        if jump.kind in SPLIT_KINDS and _counts_shares(bars, jump):
            shares[jump.bar :] *= jump.ratio
    prices = traded * np.column_stack([*[adjustment] * 4, 1 / shares]) if jumps else traded
    provisional = bars["provisional"].to_numpy()
    prices = bound_ranges(prices)
    may_pay = (bars["split"] != 1) & (kind == "share")  # a denied split says that a move is real
    prices = prices.assign(untraded_gap=np.where(may_pay, untraded_gaps(prices), 0))
    return AdjustedBars(prices, traded, adjustment, breaks, provisional)


def _as_chained(bars: pd.DataFrame) -> AdjustedBars:
    """A basket's bars are made of adjusted ones, so each of their moves is real."""
    traded, provisional = bars[list(COLUMNS)], bars["provisional"].to_numpy()
    prices = traded.assign(untraded_gap=bars["untraded_gap"].fillna(0.0))
    return AdjustedBars(prices, traded, np.ones(len(bars)), np.full(len(bars), None), provisional)


def describe_break(bars: pd.DataFrame, jump: Jump) -> str:
    before, day = (f"{day:%Y-%m-%d}" for day in bars.index[jump.bar - 1 : jump.bar + 1])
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


def _counts_shares(bars: pd.DataFrame, split: Jump) -> bool:
    """Whether the volume changed with the split. A turnover in money does not."""
    volume = bars["volume"].iloc[max(0, split.bar - 20) : split.bar + 1]
    usual = volume.iloc[:-1].dropna()
    growth = volume.iloc[-1] / usual.median() if len(usual) else math.nan
    return not (growth > 0 and abs(math.log(growth)) < abs(math.log(growth / split.ratio)))
