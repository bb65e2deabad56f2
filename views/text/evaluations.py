"""The scores of several symbols as one table."""

from collections.abc import Sequence

from kohmap.model.evaluation.breaches import BreachCount

from ..blocks import Panel, Remark, Table
from ..evaluations import Evaluation
from ..language import _, fmt
from .breaches import basel_rule, p_value, word_for


def describe_evaluations(evaluations: Sequence[Evaluation]) -> Panel:
    several = len({one.chain for one in evaluations}) > 1
    rows = [
        (
            one.symbol + f" {one.chain}" * several,
            fmt(one.record.days if one.record else 0, ","),
            fmt(one.record.skill, ".2f") if one.record else "",
            *_side(one.long),
            *_side(one.short),
        )
        for one in evaluations
    ]
    tests = _("p"), _("Light")
    heads = _("Symbol"), _("Days"), _("Skill"), _("Long"), *tests, _("Short"), *tests
    caption = _(
        "Days, Skill: of the regime forecast; 0 is no better than the class frequencies. Long, "
        "Short: the share of days that broke that position's one-day 99% VaR, and its exact "
        "binomial p-value. Light: Basel's, with the breaches of the last 250 days."
    )
    remarks = [Remark(text, "notice") for one in evaluations for text in one.left_out]
    if weak := [one.symbol for one in evaluations if one.record and one.record.has_skill is False]:
        text = _("No clear skill on their own record: {symbols}.", symbols=", ".join(weak))
        remarks.insert(0, Remark(text))
    table = Table(_("Track record"), f"{caption} {basel_rule()}", heads, rows, "full")
    return Panel("evaluations", "", "", [table, *remarks])


def _side(count: BreachCount | None) -> tuple[str, str, str]:
    if count is None:
        return "", "", ""
    light = count.traffic_light
    return (
        fmt(count.breaches / count.days, ".1%"),
        p_value(count.binomial),
        f"{word_for(light.colour)} {light.breaches}/{light.days}",
    )
