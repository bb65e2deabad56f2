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


def find_breach(chain: ChainRecord) -> VarBreach | None:
    """On the chain's last day. None too if the bar before has no snapshot."""
    if len(chain.by_day) < 2:
        return None
    before = chain.by_day.row(-2, ["bar", "var_1", "var_1_short"])
    if before["bar"] != len(chain.dates) - 2:
        return None
    change = change_without_dividend(chain)
    var = before["var_1" if change < 0 else "var_1_short"]
    return VarBreach(change, var) if var and abs(change) > var else None


def change_without_dividend(chain: ChainRecord) -> float:
    """The part of the last change that is neither a dividend nor another corporate action."""
    held = float(chain.prices[-1] / chain.prices[-2] - 1)
    gap = chain.by_bar["untraded_gap"].item(-1)
    if gap < 0 and chain.basket:  # which has no range by which to judge its members' gaps
        if not is_the_markets_gap(chain, chain.date, -gap):
            held = (1 + held) / math.exp(gap) - 1
    elif gap < 0 and is_likely_dividend(chain, len(chain.dates) - 1):
        # Not the gap alone: price limits hold the open up, and the rest is then lost in trading.
        return 0.0
    # The smaller of the two, and nothing if they point different ways.
    return median([0.0, held, chain.day_change])
