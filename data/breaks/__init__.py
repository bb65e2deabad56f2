"""What counts as a price: days without trades, splits, dividends, jumps, slips and stray prints.

Start at `adjust`. The card imports this file, so it must stay free of pandas.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

LONGEST_CLOSURE = 45
"""Days. The exchange has closed for 31; a longer gap between two bars is a hole."""

BreakKind = Literal["split", "assumed split", "dividend", "gap", "hole"]
"""A split is assumed where closes alone show it. A dividend is a listed one, and a gap is any
other corporate action."""
SPLIT_KINDS = ("split", "assumed split")

Values = NDArray[np.float64]


def has_trades(
    high: Values, low: Values, close: Values, volume: Values, split: Values
) -> NDArray[np.bool_]:
    """False where a bar only repeats the close before it, as in a halt or a filled weekend.

    A bar that the user has called real, by denying a split on it, always counts.
    """
    moved = np.diff(close, prepend=np.nan) != 0
    return np.asarray(moved | (high > low) | (volume > 0) | (split == 1))


def format_ratio(ratio: float) -> str:
    """New shares to old ones, as in 10:1 or 1:5000."""
    return f"{ratio:.8g}:1" if ratio >= 1 else f"1:{1 / ratio:.8g}"
