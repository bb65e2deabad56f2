"""A ladder of next closes, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..blocks import Panel, Remark, Table
from ..card import Card
from ..language import _, fmt
from ..names import name_of
from ..notices import stale_notices
from ..summary import Summary
from .card import describe_card
from .units import format_price, percent


@dataclass(frozen=True)
class Rung(Summary):
    """The next day, if the price moved so much."""

    move: float


def describe_supposed_card(card: Card) -> Panel:
    """A notice that the data is stale names the last real day, not the supposed one."""
    title = _(
        "What if {symbol} closed at {close} on {day}? Nothing is stored.",
        symbol=card.symbol,
        close=format_price(card.close),
        day=card.date,
    )
    stale = stale_notices(card.symbol, card.date, after_days=0)
    real = stale_notices(card.symbol, card.previous_date, after_days=0)
    notices = [new for old in card.notices for new in (real if old in stale else [old])]
    return replace(describe_card(replace(card, notices=tuple(notices))), title=title)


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
