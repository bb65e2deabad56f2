"""Tells a split from a market move, by that day's bar and the bars before it, and no later one.

A ratio is the number of new shares for each old one, so prices are divided by it.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .jumps import traded_range

LEAST_JUMP = 1.75
"""Smaller jumps are market moves: a share has lost 41% in a day, which is a factor of 1.69."""

_POWERS = [10**power for power in range(1, 7)]
# Each ratio in use, with the market move, in log terms, that may come on the same day. The
# commoner a ratio is, and the less like a crash, the more it is allowed.
_RATIOS = {
    **dict.fromkeys([4, 8, 15, 30, 40, 150, 300, 400, 3000], 0.08),
    **dict.fromkeys([6, 7, 25, 250, 2500], 0.04),
    **dict.fromkeys([times * power for power in _POWERS for times in (2, 5)], 0.16),
    **dict.fromkeys(_POWERS, 0.25),
    **{2: 0.05, 3: 0.05, 5: 0.12},
}
# A ratio that needs a move beyond the first figure is in doubt, if another fits within the second.
_ORDINARY_MOVE, _RIVAL_MOVE = 1.07, 1.15
_WILDEST_MOVE = 1.4
"""On the day of a declared split. More is a wrong ratio, such as 3:1 for 2:1."""
_NARROW = 1.25
"""The high over the low, on a day that is not a panic."""
_LISTING_BARS = 5
_HALT_DAYS = 5
_RECENT = 60
_VOLATILE = 0.02
"""The median daily move of a series, such as a volatility index, that can double in a day."""


@dataclass(frozen=True)
class Verdict:
    ratio: float
    """1 for a market move."""
    certain: bool = True
    """If not, the ratio is what a split would have."""


def judge_jump(bars: pd.DataFrame) -> Verdict:
    """What happened between the last two bars."""
    recent = bars.iloc[-_RECENT:]
    close, (low, high) = recent["close"].to_numpy(), traded_range(recent)
    by_close, spread = close[-2] / close[-1], high[-1] / low[-1]
    # The open carries less of the day's own move than the close does.
    opened = recent["open"].iloc[-1]
    by_open = close[-2] / opened if spread > 1 and opened > 0 else by_close
    narrow = 1 < spread < _NARROW
    size = size_of(by_close)
    if size < LEAST_JUMP and not (narrow and size_of(by_open) >= LEAST_JUMP):
        return Verdict(1)

    jump = by_open if _round_ratio(by_open) else by_close
    ratio = _round_ratio(jump)
    # A market trades its way to a new level. A split leaves the prices between untouched.
    traded = max(low[-2] / high[-1], low[-1] / high[-2]) < math.sqrt(size)
    # But after the halt for a bonus issue, trading has been known to start at the old price.
    halted = (recent.index[-1] - recent.index[-2]).days >= _HALT_DAYS
    if traded and size < 4 and not halted:
        return Verdict(1)
    if size < 2.5 and spread == 1:
        volatile = np.median(np.abs(np.diff(np.log(close)))) > _VOLATILE
        if len(bars) <= _LISTING_BARS or (volatile and by_close < 1):
            return Verdict(1)
    if ratio is None:
        whole = round(size)
        return Verdict(whole if by_close > 1 else 1 / whole, certain=False)

    if size_of(ratio) > 5:
        certain = True
    elif size_of(ratio) > 3:
        certain = narrow or (
            spread == 1 and size_of(ratio) == 5 and size_of(by_close / ratio) < 1.06
        )
    else:
        certain = (
            narrow and 0.8 < volume_growth(recent) ** np.sign(ratio - 1) / size_of(ratio) < 2.5
        )
    # A split moves all of a day's prices. A close that moved alone is a typing error.
    prices = recent[["open", "high", "low", "close"]].iloc[-1]
    certain = certain and prices.max() < 2 * prices.min() and not _has_rival(ratio, jump)
    # A first bar has nothing before it to show that it is not the wrong one.
    return Verdict(ratio, bool(certain) and not traded and len(bars) > 2)


def volume_growth(bars: pd.DataFrame) -> float:
    """The last bar's volume over the median of the month before, or NaN."""
    volume = bars["volume"].iloc[-21:]
    usual = volume.iloc[:-1].dropna()
    return float(volume.iloc[-1] / usual.median()) if len(usual) and usual.min() > 0 else math.nan


def explains(ratio: float, jump: float) -> bool:
    """Whether closes that fell by the factor `jump` show a split of this ratio."""
    return ratio == 1 or size_of(jump / ratio) < max(min(size_of(jump), _WILDEST_MOVE), 1.1)


def size_of(ratio: float) -> float:
    return round(max(ratio, 1 / ratio), 9)


def _has_rival(ratio: float, jump: float) -> bool:
    """A fall by 9 is 10:1 on a good day or 8:1 on a bad one, and a wrong guess invents a move."""
    rivals = (other for other in _RATIOS if other != size_of(ratio))
    return size_of(jump / ratio) > _ORDINARY_MOVE and any(
        size_of(size_of(jump) / other) < _RIVAL_MOVE for other in rivals
    )


def _round_ratio(jump: float) -> float | None:
    errors = {ratio: abs(math.log(size_of(jump) / ratio)) / most for ratio, most in _RATIOS.items()}
    best = min(errors, key=errors.__getitem__)
    return None if errors[best] > 1 else best if jump > 1 else 1 / best
