"""Tells a split or another corporate action from a market move, with no later bar used.

A ratio is the number of new shares for each old one, so a split divides prices by it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..bars import BarArrays
from ..instruments import Kind
from . import LONGEST_CLOSURE, BreakKind, Values, has_trades

LEAST_JUMP = 1.75
"""Smaller jumps are market moves: a share has lost 41% in a day, which is a factor of 1.69."""
LARGEST_MOVE = 4.0
"""No market moves further in a day, even if it trades on the way."""
OUTSIDE = 1.1
"""An official close may lie a little outside the day's range, but not by this factor."""
RATIOS = (2, 3, 4, 5, 8, *(n * 10**power for power in range(1, 7) for n in (1, 2, 5)))
"""Those that splits have."""

_ON_THE_WAY = 1.5
"""A day that traded within this factor of the last close got to its new level by trading."""
_RETURN = 4 / 3
# The market's own move that may come with a ratio. A wrong ratio would invent a move, whereas a
# gap only leaves one out, so the small ratios, which lie close together, must fit closely.
_WITH_LARGE_RATIO, _WITH_SMALL_AT_OPEN, _WITH_SMALL_AT_CLOSE = 1.1, 1.025, 1.05


@dataclass(frozen=True)
class Jump:
    """A bar that lies too far from the bar before, in price or in time, for an ordinary day."""

    bar: int
    kind: BreakKind | None
    """None for a move that counts as the market's."""
    ratio: float = 1.0
    """What prices are multiplied by from this bar on."""
    doubtful: bool = False
    """Whether nothing but the close bears it out, or it is a jump that an index does not make."""


def traded_bars(bars: BarArrays) -> BarArrays:
    """Without those that have no trades."""
    traded = has_trades(bars.high, bars.low, bars.close, bars.volume, bars.split)
    return bars if traded.all() else bars[traded]


def find_jumps(bars: BarArrays, kind: Kind) -> list[Jump]:
    """Takes `traded_bars`."""
    high, low, close, declared = bars.high, bars.low, bars.close, bars.split
    before, confirmed, holes = np.roll(close, 1), is_confirmed(bars), follows_hole(bars)
    opened = np.where(confirmed & (low <= bars.open) & (bars.open <= high), bars.open, close)
    on_the_way = confirmed & (np.maximum(before / high, low / before) < _ON_THE_WAY)
    far = (sizes(before / opened) >= LEAST_JUMP) & ~on_the_way
    far |= sizes(before / close) >= LARGEST_MOVE
    jumps: list[Jump] = []
    for bar in (np.flatnonzero((far | holes | (declared > 0))[1:]) + 1).tolist():
        change = float(before[bar] / close[bar])
        after_move = bar > 1 and not (jumps and jumps[-1].bar == bar - 1)
        if declared[bar] == 1:
            continue
        if holes[bar]:
            jumps.append(Jump(bar, "hole", change))
        elif declared[bar] > 0 and explains(declared[bar], change):
            jumps.append(Jump(bar, "split", float(declared[bar])))
        elif not far[bar] or (after_move and size_of(close[bar] / close[bar - 2]) < _RETURN):
            continue  # the way back from a move that counted is a move too
        elif kind == "index":
            jumps.append(Jump(bar, None, doubtful=True))
        elif not confirmed[bar]:
            jumps.append(_judge_closes(bar, change))
        else:
            at_open = round_ratio(before[bar] / opened[bar])
            # A lone trade in a thin share may be made at any price, a round one most of all.
            ratio = (at_open or round_ratio(change, 1)) if high[bar] > low[bar] else None
            jumps.append(Jump(bar, "split", ratio) if ratio else Jump(bar, "gap", change))
    return jumps


def is_confirmed(bars: BarArrays) -> NDArray[np.bool_]:
    """Whether a bar's own range shows its close to be a trade.

    Vendors copy a lone close into the high and the low, so equal ones count only with a volume.
    """
    high, low, close, volume = bars.high, bars.low, bars.close, bars.volume
    return (close <= high * OUTSIDE) & (close >= low / OUTSIDE) & ((high > low) | (volume > 0))


def follows_hole(bars: BarArrays) -> NDArray[np.bool_]:
    return np.diff(bars.dates, prepend=bars.dates[:1]).astype(int) > LONGEST_CLOSURE


def explains(ratio: float, change: float) -> bool:
    """Whether closes that fell by the factor `change` show a split of this ratio.

    More than 40% left over is a wrong ratio, such as 3:1 for 2:1.
    """
    return ratio == 1 or size_of(change / ratio) < max(min(size_of(change), 1.4), 1.1)


def size_of(ratio: float) -> float:
    return round(max(ratio, 1 / ratio), 9)


def sizes(ratios: Values) -> Values:
    return np.maximum(ratios, 1 / ratios)


def describe_move(bars: BarArrays, bar: int) -> str:
    before, after = (f"{bars.close[one]:.10g} on {bars.day(one)}" for one in (bar - 1, bar))
    return f"the close goes from {before} to {after}"


def _judge_closes(bar: int, change: float) -> Jump:
    if ratio := round_ratio(change, _WITH_SMALL_AT_CLOSE):
        return Jump(bar, "assumed split", ratio, doubtful=True)
    if size_of(change) >= LARGEST_MOVE:
        return Jump(bar, "gap", change, doubtful=True)
    return Jump(bar, None, doubtful=True)


def round_ratio(change: float, with_small: float = _WITH_SMALL_AT_OPEN) -> float | None:
    """The ratio in use that fits, within the factor `with_small` if it is under 10.

    A price that doubles or trebles has risen: shares are not consolidated by so little.
    """
    ratio = min(RATIOS, key=lambda ratio: abs(math.log(size_of(change) / ratio)))
    fits = size_of(size_of(change) / ratio) < (with_small if ratio < 10 else _WITH_LARGE_RATIO)
    if not fits or (change < 1 and ratio < LARGEST_MOVE):
        return None
    return ratio if change > 1 else 1 / ratio
