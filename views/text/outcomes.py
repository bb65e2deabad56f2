"""What followed past days, in words."""

from kohmap.features.settings import REGIMES

from ..language import _, blanks, filled, fmt, ngettext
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
    form = followed_form(followed.days, followed.median_multiple is not None)
    return filled(form, followed_figures(followed))


def followed_form(days: int, has_multiple: bool) -> str:
    """With fields for `followed_figures`. It gives no volatility in percent, which past and
    present thresholds would judge apart."""
    if not days:
        return _("no such day has matured yet")
    shares = ngettext(
        "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} day",
        "calm {calm:.0%}, normal {normal:.0%}, stress {stress:.0%} of {n:,} days",
        days,
        **blanks(*REGIMES),
    )
    return f"{shares}; {_('median volatility {multiple:.1f}x usual')}" if has_multiple else shares


def followed_figures(followed: Followed) -> dict[str, float | None]:
    days = followed.days or 1
    return {
        "calm": followed.calm / days,
        "normal": followed.normal / days,
        "stress": followed.stress / days,
        "multiple": followed.median_multiple,
    }
