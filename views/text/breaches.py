"""Basel's traffic light and the breaches behind it, as tables."""

from collections.abc import Sequence

from kohmap.model.evaluation.breaches import Breach, BreachCount

from ..blocks import Table
from ..language import N_, _, fmt

_WORDS = {
    "long": N_("long"),
    "short": N_("short"),
    "green": N_("green"),
    "yellow": N_("yellow"),
    "red": N_("red"),
}


def word_for(code: str) -> str:
    """A side or a colour."""
    return _(_WORDS[code])


def p_value(value: float | None) -> str:
    return f"<{fmt(0.001, '.3f')}" if value is not None and value < 0.001 else fmt(value, ".3f")


def basel_rule() -> str:
    return _(
        "In 250 days, up to 4 breaches of the one-day 99% VaR are green, 5 to 9 yellow, and more "
        "red. With fewer days, the limits are lower, by the same binomial rule."
    )


def basel_tables(
    long: BreachCount | None, short: BreachCount | None, breaches: Sequence[Breach]
) -> list[Table]:
    """Of the traffic light's days."""
    if long is None:
        return []
    start, end = long.traffic_light.start, long.traffic_light.end
    lights = [
        (
            word_for(side),
            _("{count:,} of {total:,}", count=light.breaches, total=light.days),
            word_for(light.colour),
            fmt(count.breaches / count.days, ".2%"),
        )
        for side, count in {"long": long, "short": short}.items()
        if count and (light := count.traffic_light)
    ]
    table = Table(
        _("Basel's traffic light, {start} to {end}", start=start, end=end),
        " ".join([basel_rule(), _("All days: the share of breaches in the whole record.")]),
        (_("Position"), _("Breaches"), _("Light"), _("All days")),
        lights,
    )
    return [table, _dates([breach for breach in breaches if breach.date >= start])]


def _dates(breaches: Sequence[Breach]) -> Table:
    rows = [
        (
            fmt(breach.date) + "*" * breach.by_gap,
            word_for(breach.side),
            fmt(breach.loss, ".2%"),
            fmt(breach.var, ".2%"),
        )
        for breach in breaches
    ]
    caption = [
        _("The VaR is that of the day before. Earlier breaches are in the JSON of kohmap evaluate.")
    ]
    if any(breach.by_gap for breach in breaches):
        gap = _(
            "* The VaR would have held but for an overnight fall that was never traded back: a "
            "dividend, or news. It counts all the same."
        )
        caption.append(gap)
    heads = _("Date"), _("Position"), _("Loss"), _("VaR")
    return Table(_("The breaches of those days"), " ".join(caption), heads, rows)
