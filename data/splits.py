"""Prices as the model sees them: carried across splits and holes, with no later bar used.

Prices are adjusted forward, to the first shares, so a new split changes nothing before it.
"""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.arguments import parse_day
from kohmap.errors import InputError

from .bars import COLUMNS, mark_bars
from .breaks import LONGEST_CLOSURE, format_ratio
from .jumps import describe_jump, describe_move, find_bad_ticks, find_round_trips
from .spacing import days_between, find_weekly_spans
from .split_rule import LEAST_JUMP, explains, judge_jump, size_of, volume_growth

_LARGEST_RATIO = 1e9


@dataclass(frozen=True)
class Break:
    """A bar whose move from the bar before is not the market's move in a day."""

    bar: int
    ratio: float
    """What prices are multiplied by from this bar on."""
    is_hole: bool = False


@dataclass(frozen=True)
class AdjustedBars:
    prices: pd.DataFrame
    traded: pd.DataFrame
    adjustment: NDArray[np.float64]
    """For each bar, `prices` over `traded`."""
    provisional: NDArray[np.bool_]


def adjust_bars(bars: pd.DataFrame, symbol: str) -> AdjustedBars:
    """Takes marked or plain bars."""
    bars = mark_bars(bars)
    traded = bars[list(COLUMNS)]
    try:
        breaks = find_breaks(bars, symbol)
    except InputError as error:
        raise InputError(f"{symbol}: {error}") from error
    adjustment, shares = np.ones(len(bars)), np.ones(len(bars))
    for found in breaks:
        adjustment[found.bar :] *= found.ratio
        if not found.is_hole and _counts_shares(bars.iloc[: found.bar + 1], found.ratio):
            shares[found.bar :] *= found.ratio
    prices = traded * np.column_stack([*[adjustment] * 4, 1 / shares]) if breaks else traded
    for found in breaks:
        if not found.is_hole and size_of(found.ratio) >= LEAST_JUMP:
            # A range that reaches back to the old shares' price says nothing of the new ones.
            away = np.log(prices.iloc[found.bar, :3] / prices["close"].iloc[found.bar])
            if (away / math.log(found.ratio) > 0.5).any():
                prices.iloc[found.bar, :3] = np.nan
    return AdjustedBars(prices, traded, adjustment, bars["provisional"].to_numpy())


def find_breaks(bars: pd.DataFrame, symbol: str) -> list[Break]:
    """The splits and holes of marked bars. Raises InputError for what only the user can settle."""
    close, declared = bars["close"].to_numpy(), bars["split"].to_numpy()[1:]
    jumps, holes = close[:-1] / close[1:], days_between(bars) > LONGEST_CLOSURE
    _refuse_false_bars(bars, symbol)
    # The open may show a jump that the day's own move hides in the close.
    sizes = np.fmax(np.abs(np.log(jumps)), np.abs(np.log(close[:-1] / bars["open"].to_numpy()[1:])))
    breaks: list[Break] = []
    doubts: list[Break] = []
    for i in np.flatnonzero((sizes >= np.log(LEAST_JUMP)) | holes | (declared > 0)).tolist():
        if holes[i] and declared[i] != 1:
            breaks.append(Break(i + 1, float(jumps[i]), is_hole=True))
        elif declared[i] > 0 and explains(declared[i], jumps[i]):
            breaks.append(Break(i + 1, float(declared[i])))
        else:
            verdict = judge_jump(bars.iloc[: i + 2])
            (breaks if verdict.certain else doubts).append(Break(i + 1, verdict.ratio))
    if doubts:
        others = ", ".join(f"{bars.index[doubt.bar]:%Y-%m-%d}" for doubt in doubts[1:11])
        also = f" The same goes for {others}." if others else ""
        raise InputError(describe_doubt(bars, doubts[0], symbol) + also)
    return [found for found in breaks if found.ratio != 1]


def describe_break(bars: pd.DataFrame, found: Break) -> str:
    before, day = (f"{day:%Y-%m-%d}" for day in bars.index[found.bar - 1 : found.bar + 1])
    if found.is_hole:
        return (
            f"there is a hole with no bars between {before} and {day}: the model leaves out the "
            "move across it, until you give the missing bars"
        )
    return (
        f"a {format_ratio(found.ratio)} split on {day}: the model sees adjusted prices, and the "
        f"bars stay as traded (--no-split {day} denies it)"
    )


def describe_doubt(bars: pd.DataFrame, doubt: Break, symbol: str) -> str:
    day, move = f"{bars.index[doubt.bar]:%Y-%m-%d}", "crash" if doubt.ratio > 1 else "surge"
    return (
        f"{describe_move(bars['close'], doubt.bar)}, which could be a split or a real {move}. "
        f"For a split, add --split {day}={format_ratio(doubt.ratio)} (new shares to old; check the "
        f"ratio); for a real move, --no-split {day}. A scheduled source takes them under "
        f"[splits.{symbol}] in its settings. If it is a slip of the unit or the decimal point, "
        "correct the file; if these bars are another instrument's, give another --symbol."
    )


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


def removal_command(symbol: str, days: pd.Index) -> str:
    span = f"--from {days[0]:%Y-%m-%d} --to {days[-1]:%Y-%m-%d}"
    return f"`kohmap remove --symbol {shlex.quote(symbol)} {span}`"


def _refuse_false_bars(bars: pd.DataFrame, symbol: str) -> None:
    close, declared = bars["close"], bars["split"].notna().to_numpy()
    for span in find_weekly_spans(bars):
        days = bars.index[span]
        raise InputError(
            f"the {len(days):,} bars from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d} are weekly or "
            "longer, not daily. Give daily bars for that span, or delete those rows from the file; "
            f"{removal_command(symbol, days)} withdraws any that are stored."
        )
    slips = find_round_trips(close)
    for away, back in slips + find_bad_ticks(bars):
        if declared[away] or declared[back]:
            continue
        tick = f"{describe_move(close, away)} and straight back, which looks like a bad tick"
        raise InputError(
            f"{describe_jump(close, away) if (away, back) in slips else tick}. Correct or delete "
            f"it in the file; {removal_command(symbol, bars.index[away:back])} withdraws it if it "
            f"is stored. If the move was real, add --no-split {bars.index[away]:%Y-%m-%d}."
        )


def _counts_shares(bars: pd.DataFrame, ratio: float) -> bool:
    """Whether the volume changed with the last bar's split. A turnover in money does not."""
    growth = volume_growth(bars)
    return not (growth > 0 and abs(math.log(growth)) < abs(math.log(growth / ratio)))
