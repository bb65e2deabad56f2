"""Whether an index moved with all its members, or a few large ones moved it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .desk import Desk, Member
from .summary import week_before

_WEEK = math.sqrt(5)
"""How much larger a week's move usually is than a day's."""
_SMALL = 0.005
"""A day's move below this is too small to be called broad or narrow."""
_LEADERS = 3


@dataclass(frozen=True)
class Move:
    """Of a group's index or basket, over the day or the week: whichever stands out more."""

    span: Literal["day", "week"]
    change: float
    changes: list[float]
    """Of the members that traded on both its first and its last day."""
    kind: Literal["broad", "narrow"] | None
    """Broad if the median member went at least half as far, and narrow if only their weighted mean
    did. None for a small move, and where there are short positions, which pull the other way."""
    leaders: list[str]
    """The members that added most to it, if together the members account for it."""

    @property
    def median(self) -> float:
        return median(self.changes)


def find_move(desk: Desk) -> Move | None:
    """None without an index that has recent data, and members that traded with it."""
    if not (whole := desk.whole) or whole.stale:
        return None
    by_week = abs(whole.day.week_change or 0) > _WEEK * abs(whole.chain.day_change)
    dates = whole.chain.dates
    ends = dates[[week_before(dates) if by_week else -2, -1]]
    change = _change(whole, ends) or 0.0
    moved = [(one, own) for one in desk.members if (own := _change(one, ends)) is not None]
    if not moved:
        return None
    changes = [own for _, own in moved]
    leaders = _leaders(moved, change)
    kind: Literal["broad", "narrow"] | None = None
    has_shorts = any((one.weight or 0) < 0 for one in desk.members)
    if abs(change) >= _SMALL * (_WEEK if by_week else 1) and not has_shorts:
        kind = "broad" if median(changes) / change >= 0.5 else "narrow" if leaders else None
    return Move("week" if by_week else "day", change, changes, kind, leaders)


def _leaders(moved: Sequence[tuple[Member, float]], change: float) -> list[str]:
    """By weight times change. There are none unless the members' weighted mean went half as far.

    It may not have: an index had other members in the past, and may close before they do.
    """
    weight = sum(abs(one.weight or 0) for one, _ in moved)
    if not (weight and change):
        return []
    pulls = {one.day.symbol: (one.weight or 0) * own / change for one, own in moved}
    if sum(pulls.values()) < 0.5 * min(weight, 1):
        return []
    return sorted((name for name in pulls if pulls[name] > 0), key=lambda x: -pulls[x])[:_LEADERS]


def _change(one: Member, ends: NDArray[np.datetime64]) -> float | None:
    closes = one.chain.split_adjusted[np.isin(one.chain.dates, ends)]
    return float(closes[1] / closes[0] - 1) if len(closes) == 2 else None
