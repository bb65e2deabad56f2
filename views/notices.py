"""Warnings about a snapshot: that it may not be the latest word, or that its bars are unusual."""

import shlex
from collections.abc import Iterator
from datetime import date

import numpy as np

from kohmap.data.breaks import format_ratio
from kohmap.data.clock import moscow_now
from kohmap.data.instruments import SIMULATED, is_currency, is_index
from kohmap.features.settings import YEAR
from kohmap.record import Break, ChainRecord

from .language import _, ngettext

# For how many bars a break, and a dividend, show in the default features and in the volatility.
_BREAK_BARS, _DIVIDEND_BARS = 252, 20
_USUAL_BARS = 60
# A dividend's gap is at least this fall, and this many median daily moves. The open shows the gap
# apart from the day's trading; a close alone must fall further to stand out.
_GAP_AT_OPEN, _GAP_AT_CLOSE = (0.025, 3), (0.04, 5)
_LARGEST_DIVIDEND = 0.4
_SHORT_HISTORY = 2 * YEAR


def notices_of(chain: ChainRecord, with_age: bool = True) -> list[str]:
    """All that the reader of the chain's last day should know. Only its age needs the clock."""
    last, is_aged = chain.status.last_stored, with_age and chain.asked is None
    recent = [found for found in chain.breaks if found.bar >= len(chain.dates) - _BREAK_BARS]
    return [
        *outdated_notices(chain),
        *_no_trades(chain),
        *(stale_notices(chain.symbol, last, chain.stale_after_days) if is_aged else ()),
        *_last_bar(chain),
        *(_describe_break(chain, found) for found in recent[-2:]),
        *_dividend(chain),
        *(
            _(
                "{symbol} ends on {day}, so its features are that day's, not this day's.",
                symbol=symbol,
                day=day,
            )
            for symbol, day in chain.status.ended
        ),
    ]


def age_in_days(day: date) -> int:
    return (moscow_now().date() - day).days


def stale_notices(symbol: str, last: date, after_days: int) -> list[str]:
    age = age_in_days(last)
    if 0 <= age <= after_days or symbol == SIMULATED:
        return []
    if age < 0:  # an earlier release took such bars
        command = f"kohmap remove --from {last}"
        text = _("The last bar, {day}, lies in the future: `{command}`.", day=last, command=command)
        return [text]
    return [
        ngettext(
            "The data is stale: it ends on {day}, {n:,} day ago.",
            "The data is stale: it ends on {day}, {n:,} days ago.",
            age,
            day=last,
        )
    ]


def outdated_notices(chain: ChainRecord) -> list[str]:
    """Why the chain's figures are not those that a run would give now."""
    status, check, notices = chain.status, chain.settings_check, []
    if check and check.error:
        notices.append(_("The settings file cannot be read: {error}", error=check.error))
    elif check:
        notices.append(
            _(
                "These results were not computed with the settings in {file}: the chain {chain} "
                "has other values of {settings}. `kohmap run` or `backfill` with this file redoes "
                "it; to keep both, give the file another name.",
                file=check.file,
                chain=chain.name,
                settings=", ".join(check.differing),
            )
        )
    if status.unfinished:
        notices.append(
            _(
                "These results are outdated: they are being computed again, and stay until that "
                "is complete. If the run was stopped, `kohmap run` or `backfill` finishes it."
            )
        )
    if status.newer_bars:
        notices.append(
            _(
                "The store has bars up to {day}. `kohmap run` or `backfill` adds them.",
                day=status.last_stored,
            )
        )
    if status.revised:
        notices.append(
            _(
                "Bars were revised after this snapshot was made. `kohmap run` or `backfill` "
                "redoes it."
            )
        )
    if status.earlier_release:
        notices.append(_("An earlier release made this chain. `kohmap backfill` computes it anew."))
    return notices


def _no_trades(chain: ChainRecord) -> Iterator[str]:
    if last := chain.status.idle_until:
        yield _(
            "There have been no trades since {day}: the bars up to {last} only repeat its close. "
            "These figures are that day's.",
            day=chain.date,
            last=last,
        )


def _last_bar(chain: ChainRecord) -> Iterator[str]:
    if chain.provisional:
        yield _(
            "Provisional: the bar of {day} covers only a part of the day, so these figures may "
            "change.",
            day=chain.date,
        )
    if len(chain.dates) < _SHORT_HISTORY:
        yield _(
            "The history is short, under two years of trading days: what is usual for this "
            "symbol is not yet well known."
        )


def _describe_break(chain: ChainRecord, found: Break) -> str:
    before, day = chain.dates[found.bar - 1 : found.bar + 1].tolist()
    ratio, change = format_ratio(found.ratio), 1 / found.ratio - 1
    if found.kind == "hole":
        return _(
            "There are no trades between {first} and {last}. The model leaves out the move of "
            "{change:+.1%} across this hole.",
            first=before,
            last=day,
            change=change,
        )
    if found.kind == "split":
        return _(
            "Prices are adjusted for a {ratio} split on {day}; the close is as traded.",
            ratio=ratio,
            day=day,
        )
    if found.kind == "gap":
        text = _(
            "The price jumped by {change:+.1%} on {day}. The model takes that for a corporate "
            "action, such as a large dividend or a bonus issue, and leaves it out.",
            change=change,
            day=day,
        )
    else:
        first, second = chain.closes[found.bar - 1 : found.bar + 1].tolist()
        text = _(
            "The close moved by {change:+.1%} on {day}. A {ratio} split is assumed, and prices "
            "are adjusted for it.",
            change=second / first - 1,
            day=day,
            ratio=ratio,
        )
    command = f"kohmap backfill --symbol {shlex.quote(chain.symbol)} --no-split {day}"
    return f"{text} {_('If it was a real move: `{command}`.', command=command)}"


def _dividend(chain: ChainRecord) -> list[str]:
    if chain.symbol == SIMULATED or is_index(chain.symbol) or is_currency(chain.symbol):
        return []
    bars = chain.by_bar.part(-_USUAL_BARS - _DIVIDEND_BARS)
    close, opened = (bars[name] * bars["adjustment"] for name in ("close", "open"))
    falls, gaps = 1 - close[1:] / close[:-1], 1 - opened[1:] / close[:-1]
    usual = np.sort(np.abs(falls))[len(falls) // 2]
    at_open, at_close = (
        max(least, moves * usual) for least, moves in (_GAP_AT_OPEN, _GAP_AT_CLOSE)
    )
    # The price opens lower and stays about there; a panic goes on falling.
    held = (gaps >= at_open) & (np.abs(falls - gaps) <= gaps / 2)
    found = np.where(np.isnan(gaps), falls >= at_close, held) & (falls < _LARGEST_DIVIDEND)
    found[:-_DIVIDEND_BARS] = False
    return [
        _(
            "The fall of {fall:.1%} on {day} may be a dividend gap. Prices are not adjusted for "
            "dividends, so the risk may be overstated.",
            fall=float(falls[i]),
            day=bars["date"].item(i + 1),
        )
        for i in np.flatnonzero(found)[-1:].tolist()
    ]
