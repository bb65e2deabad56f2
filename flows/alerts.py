"""The rule for messages: what happened on some days, and which of it is worth telling."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from kohmap.features.settings import YEAR
from kohmap.model.zones import TURBULENT
from kohmap.record import ChainRecord, Group
from kohmap.views.breadth import Breadth
from kohmap.views.desk import MOST_OF_FEW
from kohmap.views.language import _, fmt
from kohmap.views.names import name_of
from kohmap.views.text.units import percent
from kohmap.views.var_breach import change_without_dividend, find_breach, held_change

from .alert_settings import AlertRule, AlertSettings

# benchmarks/alerts.py replays these, which were chosen on 2021 to 2024.
_LARGE_MOVE = 3
"""In usual daily volatilities. In a crisis the VaR is so wide that a large move breaks none."""
_FAR_BEYOND = 1.25
"""In VaRs. Among many shares, one that falls so far is news by itself."""
_WIDESPREAD = 0.1
"""Among many shares, so large a part of them makes any event news, if they are at least several."""
_SEVERAL = 3


@dataclass(frozen=True)
class Alert:
    day: date
    event: str
    """One of `EVENTS`, "limit" or "stale"."""
    subject: str
    """A symbol or a group."""
    chain: str
    code: str
    """What happened, in no language, so that a change of language repeats nothing."""
    heading: str
    """The same in words, which the alerts of many symbols can share."""
    figures: str = ""
    size: float = 0.0
    """How far it went, among its like."""
    among_many: bool = False
    """Whether it is of one of many shares, which has no table of its own in the settings."""
    since: date | None = None
    """The first day of a state that lasts, which is told once."""


def symbol_alerts(
    days: Mapping[ChainRecord, Collection[date]], groups: Sequence[Group], settings: AlertSettings
) -> list[Alert]:
    """Those worth telling, of each chain's given days. None rests on a later bar."""
    shares = {chain.symbol for chain in days if chain.is_share} - settings.symbols.keys()
    many = shares if len(shares) > MOST_OF_FEW else set()
    found = [
        alert
        for chain, dates in days.items()
        for rule in [settings.of_symbol(chain.symbol, groups)]
        for day in dates
        for alert in _find_alerts(chain.as_of(day), rule, chain.symbol in many)
    ]
    alike = Counter((one.day, one.chain, one.code) for one in found if one.among_many)
    return [
        one
        for one in found
        if not one.among_many
        or one.event == "limit"
        or (one.code == "fall broke VaR" and one.size >= _FAR_BEYOND)
        or alike[one.day, one.chain, one.code] >= max(_SEVERAL, _WIDESPREAD * len(many))
    ]


def group_alerts(
    group: Group, members: Sequence[ChainRecord], days: Collection[date], settings: AlertSettings
) -> Iterator[Alert]:
    """On which of the days more than half of all its members came to be turbulent. `members` are
    those that can be read, and more than half must have had a zone on the day before too."""
    zoned = [chain for chain in members if chain.by_day.row(-1, ["zone"])["zone"]]
    if not (days and zoned and "breadth" in (settings.of_group(group.name).events or ())):
        return
    first = np.datetime64(min(days))
    earlier = (day for chain in zoned for day in chain.dates[chain.dates < first][-1:])
    breadth = Breadth.standing(zoned, max(earlier, default=first))
    counts, total = breadth.counts[:, -len(TURBULENT) :].sum(axis=1), len(group.members)
    over, known = 2 * counts > total, 2 * breadth.members > total
    dates: list[date] = breadth.dates.tolist()
    for row in np.flatnonzero(over[1:] & known[:-1] & ~over[:-1]) + 1:
        if (day := dates[row]) in days:
            figures = _("{count:,} of {total:,}", count=counts.item(row), total=total)
            heading = _("more than half of the members are turbulent")
            subject = group.name, zoned[0].name
            yield Alert(day, "breadth", *subject, "breadth", heading, figures, total)


def _find_alerts(chain: ChainRecord, rule: AlertRule, among_many: bool) -> Iterator[Alert]:
    """Of the chain's last day."""
    names = ["regime", "regime_days", "p_stress", "zone", "unfamiliar", "var_1"]
    day, events = chain.by_day.row(-1, names), rule.events or ()
    before = chain.by_day.row(-2, ["zone"]) if len(chain.by_day) > 1 else None

    def alert(
        event: str, code: str, heading: str, figures: str, size: float, since: date | None = None
    ) -> Alert:
        subject = chain.symbol, chain.name
        return Alert(chain.date, event, *subject, code, heading, figures, size, among_many, since)

    def moved(change: float) -> Alert | None:
        large = None if chain.usual is None else _LARGE_MOVE * chain.usual.item(-2) / YEAR**0.5
        if "var" in events and (breach := find_breach(chain, change)):
            code, heading = "fall broke VaR", _("a fall broke the VaR")
            if change > 0:
                code, heading = "rise broke VaR", _("a rise broke the short VaR")
            figures = _("{change:+.1%} against {var:.1%}", change=change, var=breach.var)
            return alert("var", code, heading, figures, abs(change) / breach.var)
        if "move" in events and large and abs(change) > large:
            code, heading = "large fall", _("a large fall")
            if change > 0:
                code, heading = "large rise", _("a large rise")
            return alert("move", code, heading, fmt(change, "+.1%"), abs(change) / large)
        return None

    # Prices alone cannot tell a dividend from bad news overnight, so the desk hears of both.
    if sure := moved(change := change_without_dividend(chain)):
        yield sure
    elif (held := held_change(chain)) < change and (fall := moved(held)):
        yield replace(fall, heading=_("{fall}, but it may be a dividend", fall=fall.heading))

    if (limit := rule.var_limit) and (var := day["var_1"] or 0) > limit:
        within = np.flatnonzero(~(chain.by_day["var_1"] > limit))
        since = chain.by_day["date"].item(within[-1] + 1 if len(within) else 0)
        figures = _("{var:.1%}, limit {limit:.1%}", var=var, limit=limit)
        heading = _("the VaR is over its limit")
        yield alert("limit", f"VaR over {limit}", heading, figures, var / limit, since)

    stress, zone = day["p_stress"], day["zone"]
    if "zone" in events and before and zone in TURBULENT and before["zone"] not in TURBULENT:
        yield alert("zone", "turbulent", _("entered a turbulent zone"), name_of(zone), stress)
    if "regime" in events and before and day["regime_days"] == 1:
        heading = _("regime forecast changed to {regime}", regime=name_of(day["regime"]))
        figures = _("chance of stress {chance}", chance=percent(stress))
        yield alert("regime", f"regime changed to {day['regime']}", heading, figures, stress)
    if "unfamiliar" in events and day["unfamiliar"]:
        heading = _("a day unlike any before")
        yield alert("unfamiliar", "a day unlike any before", heading, "", stress)
