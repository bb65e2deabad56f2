"""A basket in words: its line on the card, and its tables."""

from ..basket import BasketDay
from ..blocks import Fact, Table
from ..language import _, fmt, ngettext


def basket_fact(basket: BasketDay) -> Fact:
    count, weights = len(basket.members), [one.weight for one in basket.members]
    clauses = [ngettext("{n:,} member", "{n:,} members", count)]
    long, short = sum(w for w in weights if w > 0), -sum(w for w in weights if w < 0)
    if basket.roubles:
        value = in_roubles(basket.roubles.value)
        gross = _("positions worth {value} gross (longs plus shorts)", value=value)
        clauses.append(gross if short else _("positions worth {value}", value=value))
    if short:
        clauses.append(_("{long:.0%} long and {short:.0%} short", long=long, short=short))
    elif round(long, 2) != 1:
        clauses.append(_("{long:.0%} of the capital is invested", long=long))
    if basket.complete_since is None:
        clauses.append(
            _(
                "{share:.1%} of its history, this day too, lacks some member",
                share=basket.incomplete,
            )
        )
    elif basket.incomplete:
        clauses.append(
            _(
                "{share:.1%} of its history, before {day}, lacks some member",
                share=basket.incomplete,
                day=basket.complete_since,
            )
        )
    return Fact("basket", _("Basket"), "; ".join(clauses))


def basket_lead(basket: BasketDay) -> str:
    first = basket.members[0]
    return _(
        "{symbol} carries the most risk: {share:.0%} of it, with a weight of {weight:.0%}.",
        symbol=first.symbol,
        share=first.risk_share,
        weight=first.weight,
    )


def members_table(basket: BasketDay) -> Table:
    return Table(
        _("Where the risk comes from"),
        _(
            "Each member's share of the variance that this day's weights had over the last year. "
            "A hedge has a negative share."
        ),
        (_("Member"), _("Weight"), *[_("Roubles")] * bool(basket.roubles), _("Share of risk")),
        [
            (one.symbol, fmt(one.weight, ".1%"), *_money(one.value), fmt(one.risk_share, ".1%"))
            for one in basket.members
        ],
    )


def worst_days_table(basket: BasketDay) -> Table:
    rows = [
        (fmt(one.date), fmt(one.loss, ".1%"), *_money(one.roubles), one.largest)
        for one in basket.worst_days
    ]
    caption = _("What this day's positions would have lost on those days.")
    if untraded := max((one.untraded for one in basket.worst_days), default=0):
        caption += " " + _(
            "Up to {share:.0%} of the basket had no trades then, and counts as unchanged.",
            share=untraded,
        )
    header = (_("Day"), _("Loss"), *[_("Roubles")] * bool(basket.roubles), _("Lost most"))
    return Table(_("The worst past days"), caption, header, rows)


def in_roubles(amount: float) -> str:
    return _("{amount:,.0f} RUB", amount=amount)


def _money(amount: float | None) -> list[str]:
    return [] if amount is None else [fmt(amount, ",.0f")]
