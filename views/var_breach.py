"""Whether a day's move broke the one-day 99% VaR of the day before."""

import math
from dataclasses import dataclass

from kohmap.record import ChainRecord

from .dividend_notices import dividend_gap


@dataclass(frozen=True)
class VarBreach:
    change: float
    """Of the price, as traded."""
    var: float
    """That of the day before: a long position's for a fall, and a short one's for a rise."""


def find_breach(chain: ChainRecord) -> VarBreach | None:
    """On the chain's last day. None too if the bar before has no snapshot."""
    if len(chain.by_day) < 2:
        return None
    before = chain.by_day.row(-2, ["bar", "var_1", "var_1_short"])
    if before["bar"] != len(chain.dates) - 2:
        return None
    change = last_change(chain)
    var = before["var_1" if change < 0 else "var_1_short"]
    return VarBreach(change, var) if var and moved_beyond(chain, var) else None


def last_change(chain: ChainRecord) -> float:
    return float(chain.split_adjusted[-1] / chain.split_adjusted[-2] - 1)


def moved_beyond(chain: ChainRecord, size: float) -> bool:
    """Whether the last move is larger, both as traded and without a dividend or a like break."""
    traded = last_change(chain)
    if abs(traded) <= size:
        return False
    gap = dividend_gap(chain, len(chain.dates) - 1)
    held = float(chain.prices[-1] / chain.prices[-2]) / math.exp(gap) - 1
    return held * math.copysign(1, traded) > size
