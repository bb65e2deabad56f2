"""Why the forecast is what it is: against last week's, and against its own probabilities."""

import math

from kohmap.features.settings import REGIMES

from ..blocks import Fact
from ..card import Card, LastWeek
from ..language import N_, _
from ..names import name_of
from ..summary import is_week
from .units import percent

_NOTICEABLE = 0.03
"""A relative change of the expected volatility."""
_CAUSES = {  # of a fall, and of a rise
    "long_run": (N_("a lower long-run level"), N_("a higher long-run level")),
    "last_months": (N_("smaller moves in recent months"), N_("larger moves in recent months")),
    "last_days": (
        N_("smaller moves in the last two weeks"),
        N_("larger moves in the last two weeks"),
    ),
    "trend": (N_("a less risky trend"), N_("a riskier trend")),
    "similar_days": (N_("calmer times after similar days"), N_("rougher times after similar days")),
}


def why_changed(card: Card) -> Fact | None:
    """None if the chain has no snapshot of a week ago."""
    if (then := card.last_week) is None:
        return None
    text = _("the chance of stress was {p}", p=percent(then.p_stress))
    if card.volatility and then.volatility:
        text = _volatility_change(then, then.volatility, card.volatility)
    week = is_week(then.date, card.date)
    return Fact("why", _("Since last week") if week else _("Since {day}", day=then.date), text)


def what_was(card: Card) -> Fact | None:
    """Last week's zone and regime, where they differ from the day's."""
    if (then := card.last_week) is None:
        return None
    clauses = []
    if then.zone and then.zone != card.zone:
        clauses.append(_("the zone was {zone}", zone=name_of(then.zone)))
    if then.regime != card.regime:
        clauses.append(_("the regime forecast was {regime}", regime=name_of(then.regime)))
    when = _("A week ago") if is_week(then.date, card.date) else _("On {day}", day=then.date)
    return Fact("was", when, ", ".join(clauses)) if clauses else None


def why_regime(card: Card) -> str:
    """Why the regime shown is not the likeliest, or does not hold the expected volatility."""
    chances = card.probabilities
    likeliest = max(REGIMES, key=chances.__getitem__)
    if chances[likeliest] > chances[card.regime] and card.margin is None:
        return _(
            "{regime} is likelier, but the settings weigh the cost of each miss",
            regime=name_of(likeliest),
        )
    if chances[likeliest] > chances[card.regime]:
        return _(
            "{regime} is now likelier, but the forecast changes only on a lead of {points:.3g} "
            "points",
            regime=name_of(likeliest),
            points=100 * (card.margin or 0),
        )
    if card.volatility and card.regime != "normal" and chances[card.regime] < 0.5:
        return _("its chance is under 50%, so the expected volatility lies in the normal range")
    return ""


def _volatility_change(then: LastWeek, before: float, now: float) -> str:
    if abs(math.log(now / before)) < _NOTICEABLE or f"{before:.1%}" == f"{now:.1%}":
        return _("the expected volatility has hardly changed")
    rose = now > before
    pushes = {name: part if rose else -part for name, part in then.causes.items()}
    first, second = sorted(pushes, key=pushes.__getitem__, reverse=True)[:2]
    causes = _(_CAUSES[first][rose])
    if pushes[second] > pushes[first] / 2:
        causes = _("{first} and {second}", first=causes, second=_(_CAUSES[second][rose]))
    figures = {"before": before, "now": now, "causes": causes}
    if rose:
        return _(
            "the expected volatility rose from {before:.1%} to {now:.1%}, mostly on {causes}",
            **figures,
        )
    return _(
        "the expected volatility fell from {before:.1%} to {now:.1%}, mostly on {causes}", **figures
    )
