"""Whether a day's move broke the one-day 99% VaR of the day before."""

import math
from dataclasses import dataclass
from statistics import median

from kohmap.record import ChainRecord

from .dividend_notices import is_likely_dividend, is_the_markets_gap


@dataclass(frozen=True)
class VarBreach:
    change: float
    """Of the price, but for a dividend."""
    var: float
    """That of the day before: a long position's for a fall, and a short one's for a rise."""


def find_breach(chain: ChainRecord, change: float) -> VarBreach | None:
    """By that change on the chain's last day. None too if the bar before has no snapshot."""
    if len(chain.by_day) < 2:
        return None
    before = chain.by_day.row(-2, ["bar", "var_1", "var_1_short"])
    var = before["var_1" if change < 0 else "var_1_short"]
    is_broken = var and abs(change) > var and before["bar"] == len(chain.dates) - 2
    return VarBreach(change, var) if is_broken else None


def held_change(chain: ChainRecord, gap: float = 0) -> float:
    """The last change, without a listed dividend, another corporate action, or that `gap`."""
    ratio, adjustment = float(chain.prices[-1] / chain.prices[-2]), chain.by_bar["adjustment"]
    # Only a break sets the two apart, and `day_change` looks up every break of the history.
    traded = ratio - 1 if adjustment[-1] == adjustment[-2] else chain.day_change
    # The smaller of the two, and nothing if they point different ways.
    return median([0.0, ratio / math.exp(gap) - 1, traded])


def change_without_dividend(chain: ChainRecord) -> float:
    """The same, also without what only looks like a dividend."""
    gap = chain.by_bar["untraded_gap"].item(-1)
    if gap < 0 and chain.basket:  # which has no range by which to judge its members' gaps
        return held_change(chain, 0 if is_the_markets_gap(chain, chain.date, -gap) else gap)
    # Not the gap alone: price limits hold the open up, and the rest is then lost in trading.
    return (
        0.0 if gap < 0 and is_likely_dividend(chain, len(chain.dates) - 1) else held_change(chain)
    )
