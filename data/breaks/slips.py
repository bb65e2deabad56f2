"""Finds the bars that only the user can settle, and says how.

These rules look at later bars too. They change no figure: they refuse the symbol.
"""

import shlex
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kohmap.errors import InputError

from ..bars import BarArrays
from ..clock import moscow_now
from ..instruments import Kind
from . import SPLIT_KINDS, format_ratio
from .jumps import (
    LARGEST_MOVE,
    OUTSIDE,
    Jump,
    describe_move,
    follows_hole,
    is_confirmed,
    size_of,
)

RECENT_BARS = 20
"""A doubtful jump among the last bars rules today's card, so the user is asked about it."""

_LEAST_SLIP = np.log(4 / 3)
_NEIGHBOURS = 10
_SLIP_MOVES = 10
"""A slip is this many times the upper quartile of its neighbours' moves."""
_LEFT_OVER = 0.25
"""The share of a slip that the market's own two days may leave when the close is back."""


def refuse_slips(
    bars: BarArrays,
    jumps: Sequence[Jump],
    symbol: str,
    kind: Kind,
    new: NDArray[np.bool_] | None = None,
) -> None:
    """Raises InputError with all that is wrong. `new` marks the bars that are being stored."""
    slips = sorted({*_find_mistyped(bars), *_find_undone(bars, jumps)})
    doubts = [
        jump
        for jump in jumps
        if not any(away <= jump.bar <= back for away, back in slips)
        and _must_ask(bars, jump, kind, new)
    ]
    problems = _describe_future(bars, symbol)
    if slips:
        problems.append(_describe_slip(bars, *slips[0], symbol) + _others(bars, *dict(slips)))
    if doubts:
        problems.append(
            _describe_doubt(bars, doubts[0], symbol, kind) + _others(bars, *(d.bar for d in doubts))
        )
    if problems:
        raise InputError(" Also, ".join(problems))


def _find_mistyped(bars: BarArrays) -> list[tuple[int, int]]:
    """The closes that leap out of their own range, or that leap and are back at once, with no
    range to bear them out. Each is given by its bar and the next."""
    close, high, low = bars.close, bars.high, bars.low
    moves = np.diff(np.log(close), prepend=np.nan)
    moves[follows_hole(bars)] = np.nan
    outside = (high >= low) & ((close > high * OUTSIDE) | (close < low / OUTSIDE))
    suspect = (np.abs(moves) >= np.log(OUTSIDE)) & ~is_confirmed(bars) & np.isnan(bars.split)
    slips: list[tuple[int, int]] = []
    for bar in np.flatnonzero(suspect).tolist():
        is_way_back = bool(slips) and slips[-1][1] == bar
        leaves_range = outside[bar] and not outside[bar - 1]
        if not is_way_back and (leaves_range or _is_spike(moves, bar)):
            slips.append((bar, bar + 1))
    return slips


def _is_spike(moves: NDArray[np.float64], bar: int) -> bool:
    size = abs(moves[bar])
    if size < _LEAST_SLIP or not abs(moves[bar : bar + 2].sum()) < _LEFT_OVER * size:
        return False
    around = np.r_[moves[max(0, bar - _NEIGHBOURS) : bar], moves[bar + 2 : bar + 2 + _NEIGHBOURS]]
    around = np.abs(around[~np.isnan(around)])
    usual = np.quantile(around, 0.75) if len(around) else 0
    return bool(size >= min(_SLIP_MOVES * usual, np.log(LARGEST_MOVE)))


def _find_undone(bars: BarArrays, jumps: Sequence[Jump]) -> list[tuple[int, int]]:
    """Bars in other units, which look like a split that is soon reversed.

    A thin share, which has days with one price, can really trade so.
    """
    thin = (bars.high == bars.low) & (bars.volume > 0)
    found = [j for j in jumps if j.kind in SPLIT_KINDS and np.isnan(bars.split[j.bar])]
    undone = []
    while len(found) > 1:
        away, back = found.pop(0), found[0]
        if (
            size_of(away.ratio * back.ratio) == 1
            and back.bar - away.bar <= RECENT_BARS
            and not thin[max(0, away.bar - RECENT_BARS) : back.bar + RECENT_BARS].any()
        ):
            undone.append((away.bar, found.pop(0).bar))
    return undone


def _must_ask(bars: BarArrays, jump: Jump, kind: Kind, new: NDArray[np.bool_] | None) -> bool:
    if not jump.doubtful:
        return False
    before, after = bars.close[jump.bar - 1 : jump.bar + 1]
    if kind == "index" and size_of(before / after) >= LARGEST_MOVE:
        return True
    if new is None or not new[jump.bar - 1 : jump.bar + 1].any():
        return False
    # Where new bars meet stored ones, they may be another instrument's.
    return jump.bar >= len(bars) - RECENT_BARS or not new[jump.bar - 1 : jump.bar + 1].all()


def _describe_future(bars: BarArrays, symbol: str) -> list[str]:
    # The reader refuses future dates, but a store of format 1 may hold one. The bar that `what-if`
    # supposes is a few days ahead.
    future = bars.dates[bars.dates >= np.datetime64(moscow_now().date()) + 7]
    return [
        f"the stored bar of {day} lies in the future. "
        f"{_removal_command(symbol, future)} withdraws it."
        for day in future[:1]
    ]


def _describe_slip(bars: BarArrays, away: int, back: int, symbol: str) -> str:
    evidence = "and comes back" if back < len(bars) else "outside that day's own range"
    return (
        f"{describe_move(bars, away)}, {evidence}, which looks like a typing slip or a wrong "
        "decimal point. Correct or delete it in the file; "
        f"{_removal_command(symbol, bars.dates[away:back])} withdraws it if it is stored. "
        + _describe_denial(bars, away, symbol)
    )


def _describe_doubt(bars: BarArrays, doubt: Jump, symbol: str, kind: Kind) -> str:
    day, move = bars.day(doubt.bar), describe_move(bars, doubt.bar)
    if kind == "index":
        lead = f"{move}, which is too far for an index. If it is no index, add --kind share."
    else:
        ratio = format_ratio(doubt.ratio) if doubt.kind == "assumed split" else "NEW:OLD"
        lead = (
            f"{move}, and closes alone cannot tell a split from a real move. For a split, add "
            f"--split {day}={ratio} (new shares to old; check the ratio)."
        )
    return (
        f"{lead} If it is a typing slip or a wrong decimal point, correct the file. If these bars "
        "are another instrument's, give another --symbol; "
        f"{_removal_command(symbol, bars.dates[doubt.bar :])} withdraws any that are stored. "
        + _describe_denial(bars, doubt.bar, symbol)
    )


def _describe_denial(bars: BarArrays, bar: int, symbol: str) -> str:
    day = bars.day(bar)
    return (
        f"If the move was real, add --no-split {day}, or write `{day} = 1` under "
        f"[splits.{symbol}] in the settings."
    )


def _others(bars: BarArrays, _first: int, *rows: int) -> str:
    others = ", ".join(str(bars.day(row)) for row in rows[:20])
    return f" The same goes for {others}." if others else ""


def _removal_command(symbol: str, days: NDArray[np.datetime64]) -> str:
    return f"`kohmap remove --symbol {shlex.quote(symbol)} --from {days[0]} --to {days[-1]}`"
