"""A ladder of next closes, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..blocks import Panel, Remark, Table
from ..card import Card
from ..language import _, fmt
from ..names import name_of
from ..notices import StaleNotice, stale_notices
from ..summary import Summary
from .card import describe_card
from .losses import MEASURES, losses_caption
from .units import format_price, percent


@dataclass(frozen=True)
class Scenario(Summary):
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
    real = stale_notices(card.symbol, card.previous_date, after_days=0)
    notices = [
        new for old in card.notices for new in (real if isinstance(old, StaleNotice) else [old])
    ]
    return replace(describe_card(replace(card, notices=tuple(notices))), title=title)


def describe_ladder(scenarios: Sequence[Scenario]) -> Panel:
    first = scenarios[0]
    header = (
        *(_("Move"), _("Close"), _("Zone") if first.zone else _("Cell"), _("Forecast")),
        *(_("Stress"), _("Next vol"), *(_(measure.heading) for measure in MEASURES)),
    )
    rows = [
        (
            fmt(scenario.move, "+.0%" if scenario.move else ".0%"),
            format_price(scenario.close),
            name_of(scenario.zone) if scenario.zone else f"({scenario.row}, {scenario.col})",
            name_of(scenario.regime),
            percent(scenario.p_stress),
            fmt(scenario.volatility, ".1%"),
            *(fmt(getattr(scenario, measure.day), ".1%") for measure in MEASURES),
        )
        for scenario in scenarios
    ]
    title = _("What if {symbol} moved on {day}?", symbol=first.symbol, day=first.date)
    caption = [
        _("Stress: its chance."),
        _("Next vol: expected, per year."),
        losses_caption(),
    ]
    blocks = Table("", "", header, rows, regimes=[3]), Remark(" ".join(caption), "caution")
    notices = [Remark(notice, "notice") for notice in first.notices]
    return Panel("ladder", title, "", [*notices, *blocks])
