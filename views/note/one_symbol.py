"""The note of one symbol: its card, laid out as a page."""

import numpy as np

from kohmap.record import ChainRecord

from ..blocks import Fact, Facts
from ..card import Card
from ..language import _
from ..names import name_of
from ..palette import level_colour
from ..text.card import (
    card_facts,
    card_warnings,
    cell_sentence,
    forecast_sentence,
    headline,
    similar_days_table,
    state_in_words,
)
from ..text.map import colour_caption, trail_caption
from ..text.units import percent
from ..track_record import accuracy_sentence, record_sentence
from ..zones import turbulent_days
from .map_picture import Background, MapPicture, trail_picture
from .sheet import Chance, Part, Prose, Section, Sheet
from .timeline import Timeline, price_chart

_OF_THE_WEEK = ("close", "why", "trend", "label")
_IN_BRIEF = ("close", "volatility", "var", "why")


def symbol_sheet(chain: ChainRecord, card: Card) -> Sheet:
    facts = card_facts(card)
    named = {fact.name: fact for fact in facts.rows}
    chances = [Chance(name, p, percent(p)) for name, p in card.probabilities.items()]
    risk = facts.without("chances", "record", *_OF_THE_WEEK)
    week = Facts([named[name] for name in _OF_THE_WEEK if name in named])
    trust = [record_sentence(card.record), *map(accuracy_sentence, filter(None, [card.record]))]
    warnings = card_warnings(card)
    brief = [
        state_in_words(card),
        forecast_sentence(card),
        *(f"{named[name].label}: {named[name].text}" for name in _IN_BRIEF if name in named),
    ]
    rows: list[list[list[Part]]] = [
        [
            [_map(card, chain.shape)],
            [Section(named["chances"].label, _with_es(risk, card), chances)],
        ],
        [[_prices(chain, bool(card.zone))], [Section(_("What changed"), week)]],
        [[similar_days_table(card)], [Prose(_("Track record"), trust)]],
    ]
    title = " ".join([*headline(card, card.symbol), name_of(card.regime)])
    return Sheet(card.date, title, state_in_words(card), warnings, rows, brief)


def _with_es(facts: Facts, card: Card) -> Facts:
    """The expected shortfall, for which the card has no room, goes below the VaR."""
    rows = []
    for fact in facts.rows:
        rows.append(fact)
        if fact.name == "var":
            loss = _("{day:.1%} in a day, {ten:.1%} in 10 days", day=card.es_1, ten=card.es_10)
            rows.append(Fact("es", _("97.5% ES"), loss))
    return Facts(rows)


def _map(card: Card, shape: tuple[int, int]) -> MapPicture:
    ground = Background(shape, card.zone is not None, [*map(level_colour, card.levels)])
    week_ago = [v for v in card.trail if card.last_week and v.date == card.last_week.date]
    dated = [card.trail[-1], card.trail[0], *week_ago]
    trail = trail_caption(len(card.trail), card.date)
    caption = f"{cell_sentence(card)} {trail} {colour_caption()}"
    return trail_picture(_("On the map"), caption, ground, card.trail, dated)


def _prices(chain: ChainRecord, zoned: bool) -> Timeline:
    dates, bars = chain.dates, chain.by_day["bar"]
    first = int(dates.searchsorted(dates[-1] - np.timedelta64(365, "D")))
    snapshot, shaded = int(bars.searchsorted(first)), np.zeros(len(dates), bool)
    shaded[bars[snapshot:]] = turbulent_days(chain, snapshot)
    prices = chain.split_adjusted * (chain.closes[-1] / chain.split_adjusted[-1])
    caption = _("Shaded: days in a turbulent zone.") if zoned and shaded.any() else ""
    title = _("The price over a year")
    return price_chart(title, caption, dates[first:], prices[first:], shaded[first:])
