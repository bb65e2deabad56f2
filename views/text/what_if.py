"""A ladder of next closes, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..blocks import Panel, Remark, Table
from ..language import _, fmt
from ..names import name_of
from ..summary import Summary
from .units import format_price, percent


@dataclass(frozen=True)
class Rung(Summary):
    """The next day, if the price moved so much."""

    move: float


def supposition(day: Summary) -> str:
    return _(
        "What if {symbol} closed at {close} on {day}? Nothing is stored.",
        symbol=day.symbol,
        close=format_price(day.close),
        day=day.date,
    )


def describe_ladder(rungs: Sequence[Rung]) -> Panel:
    first = rungs[0]
    header = (
        *(_("Move"), _("Close"), _("Zone") if first.zone else _("Cell"), _("Forecast")),
        *(_("Stress"), _("Next vol"), _("VaR")),
    )
    rows = [
        (
            fmt(rung.move, "+.0%" if rung.move else ".0%"),
            format_price(rung.close),
            name_of(rung.zone) if rung.zone else f"({rung.row}, {rung.col})",
            name_of(rung.regime),
            percent(rung.p_stress),
            fmt(rung.volatility, ".1%"),
            fmt(rung.var_1, ".1%"),
        )
        for rung in rungs
    ]
    title = _("What if {symbol} moved on {day}?", symbol=first.symbol, day=first.date)
    caption = [
        _("Stress: its chance."),
        _("Next vol: expected, per year."),
        _("VaR: 99%, over one day."),
    ]
    blocks = Table("", "", header, rows, regimes=[3]), Remark(" ".join(caption), "caution")
    notices = [Remark(notice, "notice") for notice in first.notices]
    return Panel("ladder", title, "", [*notices, *blocks])
