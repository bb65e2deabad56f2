"""The note of one symbol: its card, laid out as a page."""

from dataclasses import replace

import numpy as np

from kohmap.model.zones import TURBULENT
from kohmap.record import ChainRecord

from ..blocks import Beside, Block, Chances, Curve, Facts, Panel, Remark, Timeline
from ..card import Card
from ..language import _
from ..map import MarketMap
from ..names import name_of
from ..past import in_last_shares
from ..text.basket import members_table, worst_days_table
from ..text.card import (
    card_facts,
    card_warnings,
    cell_sentence,
    forecast_sentence,
    headline,
    similar_days_table,
    state_in_words,
)
from ..text.losses import MEASURES
from ..track_record import accuracy_sentence, record_sentence

_OF_THE_WEEK = ("close", "was", "why", "label")
_IN_BRIEF = ("close", "volatility", *(measure.name for measure in MEASURES), "was", "why")


def describe_symbol(chain: ChainRecord, card: Card) -> tuple[Panel, list[str]]:
    """The page, and the lines of a message that stands in for it."""
    facts, basket = card_facts(card), card.basket
    named = {fact.name: fact for fact in facts.rows}
    risk = facts.without("chances", "basket", "record", *_OF_THE_WEEK)
    week = Facts([named[name] for name in _OF_THE_WEEK if name in named])
    trust = [record_sentence(card.record), *map(accuracy_sentence, filter(None, [card.record]))]
    brief = [
        state_in_words(card),
        forecast_sentence(card),
        *(str(named[name]) for name in _IN_BRIEF if name in named),
    ]
    grid, forecast = MarketMap.of(card), (Chances(card.probabilities), risk)
    blocks: list[Block] = [
        *card_warnings(card),
        *([Facts([named["basket"]])] if basket else ()),
        Beside(
            [replace(grid, caption=f"{cell_sentence(card)} {grid.caption}")],
            [Panel("forecast", named["chances"].label, "", forecast)],
        ),
        *([Beside([members_table(basket)], [worst_days_table(basket)])] if basket else ()),
        Beside([_prices(chain)], [Panel("week", _("What changed"), "", [week])]),
        Beside(
            [similar_days_table(card)],
            [Panel("record", _("Track record"), "", [*map(Remark, trust)])],
        ),
    ]
    title = " ".join([*headline(card, card.symbol), name_of(card.regime)])
    return Panel("note", title, state_in_words(card), blocks), brief


def _prices(chain: ChainRecord) -> Timeline:
    dates, bars = chain.dates, chain.by_day["bar"]
    first = int(dates.searchsorted(dates[-1] - np.timedelta64(365, "D")))
    snapshot, shaded = int(bars.searchsorted(first)), np.zeros(len(dates), bool)
    shaded[bars[snapshot:]] = np.isin(chain.by_day.part(snapshot)["zone"], TURBULENT)
    caption = _("Shaded: days in a turbulent zone.") if shaded.any() else ""
    price = Curve("", dates[first:], in_last_shares(chain)[first:])
    return Timeline(_("The price over a year"), caption, price, shaded[first:])
