"""Warnings about a snapshot: that it may not be the latest word, or that its bars are unusual."""

import shlex
from collections.abc import Iterator
from datetime import date

from kohmap.data.breaks import format_ratio
from kohmap.data.clock import moscow_now
from kohmap.data.instruments import is_simulated
from kohmap.features.settings import YEAR
from kohmap.record import Break, ChainRecord

from .basket_notices import basket_notices
from .dividend_notices import dividend_notices
from .language import N_, _, ngettext

_BREAK_BARS = 252
"""For so long a break shows in the default features."""
_SHORT_HISTORY = 2 * YEAR
_OUTDATED = {
    "unfinished": N_(
        "These results are outdated: they are being computed again, and stay until that is "
        "complete. If the run was stopped, `kohmap run` or `backfill` finishes it."
    ),
    "newer_bars": N_("The store has bars up to {day}. `kohmap run` or `backfill` adds them."),
    "revised": N_(
        "Bars were revised after this snapshot was made. `kohmap run` or `backfill` redoes it."
    ),
    "redeclared": N_(
        "The symbol's dividends or kind changed after this snapshot was made. `kohmap run` or "
        "`backfill` takes that in."
    ),
    "members_changed": N_(
        "The basket's members or their bars changed after this snapshot was made. `kohmap run` or "
        "`backfill` rebuilds it."
    ),
    "earlier_release": N_(
        "An earlier release made this chain. `kohmap backfill` computes it anew."
    ),
}
"""By the flag of `Status`."""


def notices_of(chain: ChainRecord) -> Iterator[str]:
    """All that the reader of the chain's last day should know. Only its age needs the clock."""
    status = chain.status
    yield from outdated_notices(chain)
    if status.idle_until:
        yield _(
            "There have been no trades since {day}: the bars up to {last} only repeat its close. "
            "These figures are that day's.",
            day=chain.date,
            last=status.idle_until,
        )
    if chain.asked is None:
        yield from stale_notices(chain.symbol, status.last_stored, chain.stale_after_days)
    yield from _last_bar(chain)
    first = len(chain.dates) - _BREAK_BARS
    recent = [found for found in chain.breaks if found.bar >= first and found.kind != "dividend"]
    yield from (_describe_break(chain, found) for found in recent[-2:])
    yield from basket_notices(chain.basket) if chain.basket else dividend_notices(chain)
    for symbol, day in status.ended:
        text = N_("{symbol} ends on {day}, so its features are that day's, not this day's.")
        yield _(text, symbol=symbol, day=day)


def age_in_days(day: date) -> int:
    return (moscow_now().date() - day).days


class StaleNotice(str):
    """Its wording differs with the day on which the data ends, but it is one warning."""

    last: date


def stale_notices(symbol: str, last: date, after_days: int) -> list[StaleNotice]:
    age = age_in_days(last)
    if 0 <= age <= after_days or is_simulated(symbol):
        return []
    text = ngettext(
        "The data is stale: it ends on {day}, {n:,} day ago.",
        "The data is stale: it ends on {day}, {n:,} days ago.",
        abs(age),
        day=last,
    )
    if age < 0:  # an earlier release took such bars
        command = f"kohmap remove --from {last}"
        text = _("The last bar, {day}, lies in the future: `{command}`.", day=last, command=command)
    (notice := StaleNotice(text)).last = last
    return [notice]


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
    flags = (flag for flag in _OUTDATED if getattr(status, flag))
    return notices + [_(_OUTDATED[flag], day=status.last_stored) for flag in flags]


def _last_bar(chain: ChainRecord) -> Iterator[str]:
    if chain.provisional and chain.basket:
        yield _(
            "Provisional: a member's bar of {day} is unfinished or has not come yet, so these "
            "figures may change.",
            day=chain.date,
        )
    elif chain.provisional:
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
