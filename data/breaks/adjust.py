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

from ..bars import COLUMNS, mark_bars
from ..clock import moscow_now
from . import LONGEST_CLOSURE, format_ratio
from .jumps import describe_move, find_bad_ticks, find_round_trips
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
        for away, back in find_weekend_ticks(bars):
            raise InputError(describe_tick(bars, away, back, symbol))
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
        also = _list_others(bars, [doubt.bar for doubt in doubts])
        raise InputError(describe_doubt(bars, doubts[0], symbol) + also)
    return [found for found in breaks if found.ratio != 1]


def find_weekend_ticks(bars: pd.DataFrame) -> list[tuple[int, int]]:
    """Those of a thin special session. They did trade, so they are stored, but not modelled."""
    return [tick for tick in _find_ticks(bars) if _is_weekend(bars, *tick)]


def describe_tick(bars: pd.DataFrame, away: int, back: int, symbol: str) -> str:
    return (
        f"{describe_move(bars['close'], away)} and comes back, which looks like a bad tick or a "
        "wrong decimal point. Correct or delete it in the file; "
        f"{_removal_command(symbol, bars.index[away:back])} withdraws it if it is stored. If the "
        f"move was real, add --no-split {bars.index[away]:%Y-%m-%d}."
    )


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
        f"[splits.{symbol}] in its settings. If it is a wrong unit or decimal point, "
        "correct the file. If these bars are another instrument's, give another --symbol; "
        f"{_removal_command(symbol, bars.index[doubt.bar :])} withdraws any that are stored."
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


def _refuse_false_bars(bars: pd.DataFrame, symbol: str) -> None:
    # The reader refuses future dates, but a store of format 1 may hold one. The bar that `what-if`
    # supposes is a few days ahead.
    next_week = pd.Timestamp(moscow_now().date()) + pd.Timedelta(days=7)
    if len(future := bars.index[bars.index.searchsorted(next_week) :]):
        raise InputError(
            f"the stored bar of {future[0]:%Y-%m-%d} lies in the future. "
            f"{_removal_command(symbol, future)} withdraws it."
        )
    for span in find_weekly_spans(bars):
        # The bars at its ends belong to the daily ones beside it.
        days = bars.index[span.start + (span.start > 0) : span.stop - (span.stop < len(bars))]
        raise InputError(
            f"the {len(days):,} bars from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d} are weekly or "
            "longer, not daily. Give daily bars for that span, or delete those rows from the file; "
            f"{_removal_command(symbol, days)} withdraws any that are stored."
        )
    if ticks := [tick for tick in _find_ticks(bars) if not _is_weekend(bars, *tick)]:
        also = _list_others(bars, [away for away, _ in ticks])
        raise InputError(describe_tick(bars, *ticks[0], symbol) + also)


def _find_ticks(bars: pd.DataFrame) -> list[tuple[int, int]]:
    """Those that the user has not confirmed."""
    declared = bars["split"].notna().to_numpy()
    ticks = sorted({*find_round_trips(bars["close"]), *find_bad_ticks(bars)})
    return [(away, back) for away, back in ticks if not (declared[away] or declared[back])]


def _is_weekend(bars: pd.DataFrame, away: int, back: int) -> bool:
    return all(day.weekday() > 4 for day in bars.index[away:back])


def _list_others(bars: pd.DataFrame, rows: list[int]) -> str:
    others = ", ".join(f"{day:%Y-%m-%d}" for day in bars.index[rows[1:21]])
    return f" The same goes for {others}." if others else ""


def _removal_command(symbol: str, days: pd.Index) -> str:
    span = f"--from {days[0]:%Y-%m-%d} --to {days[-1]:%Y-%m-%d}"
    return f"`kohmap remove --symbol {shlex.quote(symbol)} {span}`"


def _counts_shares(bars: pd.DataFrame, ratio: float) -> bool:
    """Whether the volume changed with the last bar's split. A turnover in money does not."""
    growth = volume_growth(bars)
    return not (growth > 0 and abs(math.log(growth)) < abs(math.log(growth / ratio)))
