"""The card in words: for the terminal, Prefect's artifact, notifications and pages."""

from collections.abc import Iterator
from dataclasses import replace

from kohmap.model.zones import ZONES, cell_zones
from kohmap.record import DEFAULT_CHAIN

from ..blocks import Block, Fact, Facts, Panel, Remark, Table
from ..card import Card
from ..language import _, fmt, ngettext
from ..map import MarketMap
from ..names import capitalised, name_of
from ..summary import Summary
from ..track_record import record_sentence
from .basket import basket_fact, members_table
from .losses import loss_facts
from .outcomes import followed_sentence, outcome_caption, outcome_header, outcome_row
from .symbols import warnings_of
from .units import format_price, percent
from .why import what_was, why_changed, why_regime

_LONGEST_NIGHT = 4
"""In calendar days: a long weekend."""
_NEAREST = 3
"""So many similar days are named in text. The pages and the JSON have all."""


def describe_card(card: Card) -> Panel:
    """Three lines, and then the present, the forecast and the past, each under its own title."""
    named = {fact.name: fact for fact in card_facts(card).rows}
    figures = f" {_sentence(card, _state_figures(card))}" * bool(card.zone)
    place = [
        Fact("close", _("Close"), format_price(card.close)),
        *([named["basket"]] if card.basket else ()),
        Fact("cell", _("On the map"), cell_sentence(card) + figures),
    ]
    named["chances"] = replace(named["chances"], label=_("Chances"))
    elsewhere = "close", "basket", "was", "after_forecasts", "record"
    ahead = ngettext("The next {n:,} day", "The next {n:,} days", card.horizon)
    blocks: list[Block] = [
        opening_facts(card),
        *card_warnings(card),
        Facts(place, _("Now")),
        MarketMap.of(card),
        *([members_table(card.basket)] if card.basket else ()),
        Facts([*named.values()], ahead).without(*elsewhere),
        Facts([*_similar_days_fact(card), named["record"]], _("The past")),
        *(Remark(text, "notice") for text in card.left_out),
    ]
    return Panel("card", heading(card), "", [*blocks, caution()])


def opening_facts(card: Card) -> Facts:
    """Where the market is, what changed, and the risk ahead."""
    now = f"{capitalised(_zone_stay(card))}." if card.zone else state_in_words(card)
    changed = f"{capitalised(_price_changes(card))}."
    if was := what_was(card):
        changed += f" {was.label} {was.text}."
    ahead = _(
        "Volatility: {regime} ({chance} likely).",
        regime=name_of(card.regime),
        chance=percent(card.probabilities[card.regime]),
    )
    if card.var_1 is not None:
        ahead += " " + _("One-day VaR: {var:.1%}.", var=card.var_1)
    return Facts(
        [
            Fact("now", _("Now"), now),
            Fact("changed", _("What changed"), changed),
            Fact("ahead", _days_ahead(card), ahead),
        ]
    )


def heading(card: Card) -> str:
    name = card.symbol + f" ({card.chain})" * (card.chain != DEFAULT_CHAIN)
    if card.simulated:
        name = _("{symbol} (simulated data)", symbol=name)
    return _(
        "{symbol} on {day} ({age})", symbol=name, day=card.date, age=age_in_words(card.age_days)
    )


def age_in_words(days: int) -> str:
    if days < 0:
        return ngettext("in {n:,} day", "in {n:,} days", -days)
    return ngettext("{n:,} day old", "{n:,} days old", days) if days else _("today")


def headline(day: Summary, symbol: str = "") -> tuple[str, str]:
    """A sentence of the symbol and the zone, if any; and the words that lead up to the regime."""
    state = symbol and f"{symbol}."
    if day.zone and symbol:
        state = _("{symbol} now: {zone} zone.", symbol=symbol, zone=name_of(day.zone))
    elif day.zone:
        state = _("Now: {zone} zone.", zone=name_of(day.zone))
    return state, f"{_days_ahead(day)}:"


def state_in_words(day: Summary) -> str:
    """Such as "In the quiet fall zone for 12 trading days; volatility 0.8 of its usual; 5.6% below
    the 50-day average." """
    return _sentence(day, [*filter(None, [_zone_stay(day)]), *_state_figures(day)])


def _state_figures(day: Summary) -> list[str]:
    clauses = []
    if day.multiple is None:
        clauses.append(_("volatility {recent:.1%} a year", recent=day.recent_volatility))
    elif round(day.multiple, 1) == 1:
        clauses.append(_("volatility at its usual"))
    elif day.multiple < 1:
        clauses.append(_("volatility {multiple:.1f} of its usual", multiple=day.multiple))
    else:
        clauses.append(_("volatility {multiple:.1f} times its usual", multiple=day.multiple))
    if (distance := round(day.average_distance, 3)) > 0:
        clauses.append(_("{distance:.1%} above the 50-day average", distance=distance))
    elif distance < 0:
        clauses.append(_("{distance:.1%} below the 50-day average", distance=-distance))
    else:
        clauses.append(_("at the 50-day average"))
    return clauses


def _sentence(day: Summary, clauses: list[str]) -> str:
    state = f"{capitalised('; '.join(clauses))}."
    caveat = _("The zone weighs other spans too, and can lead or lag these figures.")
    return f"{state} {caveat}" if _contradicts_zone(day) else state


def card_lead(card: Card) -> str:
    return f"{state_in_words(card)} {cell_sentence(card)}"


def cell_sentence(card: Card) -> str:
    cols = len(card.grid[0])
    around = ZONES[cell_zones((len(card.grid), cols))[card.row * cols + card.col]]
    if card.zone in (None, around):
        return _("Cell ({row}, {col}).", row=card.row, col=card.col)
    return _(
        "Cell ({row}, {col}), over the border in {zone}: the zone follows once the move is clear.",
        row=card.row,
        col=card.col,
        zone=name_of(around),
    )


def forecast_sentence(day: Summary) -> str:
    return ngettext(
        "The forecast for the next {n:,} trading day is {regime} ({chances}).",
        "The forecast for the next {n:,} trading days is {regime} ({chances}).",
        day.horizon,
        regime=name_of(day.regime),
        chances=_chances(day),
    )


def card_warnings(day: Card) -> list[Remark]:
    warnings = [*_breach_warning(day), *warnings_of(day)]
    if day.record and day.record.has_skill is False:
        warnings.append(_("This series' own record shows no clear skill: trust the forecast less."))
    return [Remark(text, "notice") for text in warnings]


def caution() -> Remark:
    return Remark(_("A forecast is about risk, not direction. It is no trading signal."), "caution")


def risk_facts(day: Card) -> list[Fact]:
    """Empty for a chain without risk figures."""
    if day.price_low is None or day.price_high is None or day.p_fall is None:
        return []
    volatility = _(
        "{median:.1%} a year expected; 80% range {low:.1%} to {high:.1%}",
        median=day.volatility,
        low=day.volatility_low,
        high=day.volatility_high,
    )
    price = _(
        "90% range {low} to {high}; {chance} chance of a 10% fall on the way",
        low=format_price(day.price_low, 4),
        high=format_price(day.price_high, 4),
        chance=percent(day.p_fall),
    )
    return [
        Fact("volatility", _("Volatility ahead"), volatility),
        Fact("price", ngettext("Price in {n:,} day", "Price in {n:,} days", day.horizon), price),
        *loss_facts(day),
    ]


def similar_days_table(card: Card) -> Table:
    return Table(
        _similar_days_title(card),
        outcome_caption(card.horizon),
        (_("Day"), *outcome_header()),
        [(fmt(one.date), *outcome_row(one)) for one in card.analogues],
        regimes=[1],
    )


def _similar_days_title(card: Card) -> str:
    return _("Least distant days") if card.unfamiliar else _("Similar days")


def _similar_days_fact(card: Card) -> Iterator[Fact]:
    days = [
        _(
            "{day}: then {regime}, {change:+.1%}",
            day=one.date,
            regime=name_of(one.regime),
            change=one.change,
        )
        for one in card.analogues[:_NEAREST]
        if one.regime
    ]
    if days:
        yield Fact("similar", _similar_days_title(card), "; ".join(days))


def _breach_warning(day: Summary) -> Iterator[str]:
    if (breach := day.var_breach) and breach.change < 0:
        yield _(
            "The fall of {change:.1%} broke the previous day's 99% VaR of {var:.1%}.",
            change=-breach.change,
            var=breach.var,
        )
    elif breach:
        yield _(
            "The rise of {change:.1%} broke the previous day's 99% VaR of a short position, "
            "{var:.1%}.",
            change=breach.change,
            var=breach.var,
        )


def _days_ahead(day: Summary) -> str:
    return ngettext("Next {n:,} day", "Next {n:,} days", day.horizon)


def card_facts(card: Card) -> Facts:
    lasted = "; ".join(filter(None, (_regime_stay(card), why_regime(card))))
    thresholds = _(
        "calm is volatility below {low:.1%}, stress from {high:.1%}",
        low=card.cut_low,
        high=card.cut_high,
    )
    after = _("After {regime} forecasts", regime=name_of(card.regime))
    facts = [
        Fact("close", _("Close"), f"{format_price(card.close)} ({_price_changes(card)})"),
        basket_fact(card.basket) if card.basket else None,
        Fact("regime", _("Regime forecast"), lasted, card.regime),
        Fact("chances", _days_ahead(card), _chances(card)),
        Fact("thresholds", _("Thresholds"), thresholds),
        *risk_facts(card),
        what_was(card),
        why_changed(card),
        Fact("after_forecasts", after, followed_sentence(card.after_such_calls)),
        Fact("record", _("Track record"), record_sentence(card.record)),
    ]
    if card.label is not None:
        chances = ", ".join(f"{n} {percent(p)}" for n, p in card.label_probabilities.items())
        facts.append(Fact("label", _("Your label"), f"{card.label} ({chances})"))
    return Facts([*filter(None, facts)])


def _price_changes(card: Card) -> str:
    changes = [_("provisional")] if card.provisional else []
    if (card.date - card.previous_date).days <= _LONGEST_NIGHT:
        changes.append(_("{change:+.1%} on the day", change=card.day_change))
    else:
        changes.append(
            _("{change:+.1%} since {day}", change=card.day_change, day=card.previous_date)
        )
    if card.week_change is not None and (card.date - card.previous_date).days < 7:
        changes.append(_("{change:+.1%} in a week", change=card.week_change))
    return "; ".join(changes)


def _chances(day: Summary) -> str:
    return ", ".join(f"{name_of(name)} {percent(p)}" for name, p in day.probabilities.items())


def _zone_stay(day: Summary) -> str:
    """ "A fall for 7 days" would say that the price fell on them."""
    if not day.zone:
        return ""
    if (days := day.zone_days or 1) == 1 and day.previous_zone and day.previous_zone != day.zone:
        return _zone_change(day.previous_zone, day.zone)
    return ngettext(
        "in the {name} zone for {n:,} trading day",
        "in the {name} zone for {n:,} trading days",
        days,
        name=name_of(day.zone),
    )


def _zone_change(before: str, zone: str) -> str:
    """ "To the rise zone" would read as a rise, even where a fall only ended a quiet one."""
    names = {"before": name_of(before), "name": name_of(zone)}
    if before == f"quiet-{zone}":
        return _(
            "moved from the {before} zone to the more volatile {name} zone on this day", **names
        )
    if before == f"turbulent-{zone}":
        return _(
            "moved from the {before} zone to the less volatile {name} zone on this day", **names
        )
    return _("moved from the {before} zone to the {name} zone on this day", **names)


def _regime_stay(day: Summary) -> str:
    """ "Stress for 6 days" would read as how long the stress will last."""
    if day.regime_days == 1:
        return _("{name}, new on this day", name=name_of(day.regime))
    if day.regime_days == 2:
        return _("{name}, as on the previous trading day", name=name_of(day.regime))
    return ngettext(
        "{name}, as on the previous {n:,} trading day",
        "{name}, as on the previous {n:,} trading days",
        day.regime_days - 1,
        name=name_of(day.regime),
    )


def _contradicts_zone(day: Summary) -> bool:
    """Whether a figure points away from the zone's name."""
    if day.zone is None or day.multiple is None:
        return False
    down, across = (band - 1 for band in divmod(ZONES.index(day.zone), 3))
    multiple, distance = round(day.multiple, 1), round(day.average_distance, 3)
    return bool((down and down * (multiple - 1) <= 0) or (across and across * distance <= 0))
