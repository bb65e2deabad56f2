"""What followed past days, in words."""

from ..language import _, fmt, ngettext
from ..names import name_of
from ..past import DayOutcome, Followed


def outcome_header() -> tuple[str, str, str]:
    return _("Followed by"), _("Volatility"), _("Price")


def outcome_row(after: DayOutcome) -> tuple[str, str, str]:
    if after.regime is None:
        return _("not yet known"), "", ""
    volatility = volatility_entry(after.volatility, after.multiple)
    return name_of(after.regime), volatility, fmt(after.change, "+.1%")


def outcome_caption(horizon: int) -> str:
    return ngettext(
        "Outcomes cover the next {n:,} trading day, by the thresholds of their own time.",
        "Outcomes cover the next {n:,} trading days, by the thresholds of their own time.",
        horizon,
    )


def episode_caption(horizon: int) -> str:
    episode = ngettext(
        "Visits less than {n:,} trading day apart are one episode, judged by its first day.",
        "Visits less than {n:,} trading days apart are one episode, judged by its first day.",
        horizon,
    )
    return f"{episode} {outcome_caption(horizon)}"


def volatility_entry(volatility: float | None, multiple: float | None) -> str:
    if multiple is not None:
        return _("{multiple:.1f}x usual", multiple=multiple)
    return fmt(volatility, ".1%")


def followed_sentence(followed: Followed) -> str:
    """It gives no volatility in percent, which past and present thresholds would judge apart."""
    if not (days := followed.days):
        return _("no such day has matured yet")
    shares = ngettext(
        "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} day",
        "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} days",
        days,
        calm=followed.calm / days,
        normal=followed.normal / days,
        stress=followed.stress / days,
    )
    if followed.median_multiple is None:
        return shares
    median = _("median volatility {multiple:.1f}x usual", multiple=followed.median_multiple)
    return f"{shares}; {median}"
