"""What the card says of dividends: the listed ones, and the gaps that look like one."""

from collections.abc import Iterator
from datetime import date
from statistics import median

import numpy as np

from kohmap.data.dividends import LEEWAY, ROUBLES, add_trading_days
from kohmap.record import ChainRecord

from .language import _

_RECENT_BARS, _USUAL_BARS = 20, 60
_LEAST_GAP, _LEAST_MOVES = 0.02, 2
"""A likely dividend's untraded gap, as a logarithm and in usual moves."""
_LARGE_GAP = 0.06
"""From here on, the exchange's price limits may hold the open above the day's fair price."""
_LARGEST_FALL = 0.3
"""From close to close, as a logarithm. Shares have paid a quarter of their price."""
_OFF_SEASON = (2, 3)
"""Between the nine months' dividends and the annual meetings, hardly any share pays."""
_WIDEST, _WIDEST_IF_LARGE, _WIDEST_OFF_SEASON = 1.5, 4, 0.5
"""The day's range, in gaps."""
_PANIC = 3.5
"""The mean range of the three days before, in usual ranges."""
_THIN = 0.1
"""With this share of days at one price, gaps are commonplace."""
_MARKET_FALL, _MARKET_PART = 0.02, 1 / 3
"""A gap is the market's if that fell so far, and by this part of the gap."""


def dividend_notices(chain: ChainRecord) -> list[str]:
    first = max(2, len(chain.dates) - _RECENT_BARS)
    paid = [found for found in chain.breaks if found.kind == "dividend"]
    notices = [
        _describe_paid(chain, found.bar, found.ratio) for found in paid if found.bar >= first
    ]
    gaps = np.flatnonzero(chain.by_bar["untraded_gap"][first:] <= -_LEAST_GAP) + first
    # What is left of a listed dividend's gap is no second dividend.
    unlisted = sorted({*gaps.tolist()} - {found.bar for found in paid}, reverse=True)
    if bar := next((bar for bar in unlisted if is_likely_dividend(chain, bar)), None):
        notices.append(
            _(
                "The fall of {fall:.1%} on {day} is likely a dividend gap. The risk figures leave "
                "out the {gap:.1%} that was never traded back.",
                fall=1 - chain.split_adjusted.item(bar) / chain.split_adjusted.item(bar - 1),
                day=chain.dates.item(bar),
                gap=float(-np.expm1(chain.by_bar["untraded_gap"][bar])),
            )
        )
    paid_days = [chain.dates.item(found.bar) for found in paid]
    return [*notices, *_describe_unpaid(chain, chain.dates.item(first), paid_days)]


def is_likely_dividend(chain: ChainRecord, bar: int) -> bool:
    """A dividend follows ordinary days, its own range is moderate, and others do not fall."""
    rows, day = slice(max(0, bar - _USUAL_BARS), bar + 1), chain.dates.item(bar)
    gap, (*moves, move) = -chain.by_bar["untraded_gap"][bar], np.diff(np.log(chain.prices[rows]))
    *ranges, width = np.log(chain.by_bar["high"][rows] / chain.by_bar["low"][rows]).tolist()
    widest = _WIDEST_IF_LARGE if gap > _LARGE_GAP else _WIDEST
    if not (
        gap >= max(_LEAST_GAP, _LEAST_MOVES * np.abs(moves).mean())
        and -move < _LARGEST_FALL
        and width <= gap * (_WIDEST_OFF_SEASON if day.month in _OFF_SEASON else widest)
        and not np.mean(ranges[-3:]) > _PANIC * median(ranges)
        and ranges.count(0) < _THIN * len(ranges)
    ):
        return False
    return not is_the_markets_gap(chain, day, gap)


def is_the_markets_gap(chain: ChainRecord, day: date, gap: float) -> bool:
    return bool(-(chain.market_change(day) or 0) >= max(_MARKET_FALL, _MARKET_PART * gap))


def _describe_paid(chain: ChainRecord, bar: int, ratio: float) -> str:
    amount = (ratio - 1) * chain.closes.item(bar)
    return _(
        "The share went ex-dividend on {day}: {amount:.6g} a share, or {rate:.1%}. The model "
        "counts it as income; the close and its changes are as traded.",
        day=chain.dates.item(bar),
        amount=amount,
        rate=amount / chain.closes.item(bar - 1),
    )


def _describe_unpaid(chain: ChainRecord, since: date, paid_days: list[date]) -> Iterator[str]:
    """The listed dividends of the last bars that did not count, and those within the horizon."""
    last = add_trading_days(chain.date, chain.horizon)
    for one in chain.dividends:
        # An ex-day is slow to work out, and at most a long holiday after the listed day.
        if one.currency != ROUBLES or (since - one.day).days > 30:
            continue
        if not since <= (day := one.ex_day) <= last:
            continue
        # A closure may put off the first bar after the ex-day.
        due = int(chain.dates.searchsorted(np.datetime64(day)))
        latest = chain.dates.item(min(due + LEEWAY, len(chain.dates) - 1))
        if any(add_trading_days(day, -LEEWAY) <= paid <= latest for paid in paid_days):
            continue
        if day > chain.date:
            yield _(
                "The share is due to go ex-dividend on {day}: {amount:.6g} a share, or {rate:.1%} "
                "of the close. The price range and the risk figures ignore that drop.",
                day=day,
                amount=one.amount,
                rate=one.amount / chain.closes.item(-1),
            )
        else:
            yield _(
                "The listed dividend of {amount:.6g} a share, due on {day}, is left out: the "
                "prices do not show it.",
                amount=one.amount,
                day=day,
            )
