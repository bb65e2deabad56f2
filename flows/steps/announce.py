"""Makes each chain's card, and finds what is worth a notification."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from kohmap.data.clock import moscow_now
from kohmap.record import ChainRecord
from kohmap.views.card import Card, make_card
from kohmap.views.language import _, fmt, use_language
from kohmap.views.names import name_of
from kohmap.views.notices import stale_notices
from kohmap.views.text.card import card_lead, forecast_sentence

from ..settings import Settings
from . import Job
from .notify import Message, digest
from .pages import Noted

_NEWS_LASTS = timedelta(days=21)
"""How long after its day a message that could not be delivered is tried again."""
_MORNING = time(6)


@dataclass(frozen=True)
class Announcement:
    card: Card
    news: list[Message]


def announce(job: Job, with_news: bool) -> Announcement:
    chain = ChainRecord.open(job.series, job.series.state(), job.chain)
    with use_language(job.request.lang):
        card = make_card(chain.as_of(job.request.end))
        news = [*_find_news(job, chain, card), *_find_staleness(job, chain)] if with_news else []
    return Announcement(card, news)


def note_messages(noted: Noted, cards: Sequence[Card], settings: Settings) -> list[Message]:
    """A day's note is sent once, so it waits for all the symbols, or for the next morning."""
    note, day = noted.note, noted.note.date
    if any(card.provisional and card.date == day for card in cards):
        return []
    ready = {
        card.symbol
        for card in cards
        if card.date == day or card.age_days > settings.source_of(card.symbol).stale_after_days
    }
    wanted = {*settings.symbols, *(card.symbol for card in cards)}
    if wanted - ready and moscow_now() < datetime.combine(day + timedelta(days=1), _MORNING):
        return []
    return [Message(f"{day}-{digest('note', note.chain)}", note.title, note.text, noted.path)]


def _find_staleness(job: Job, chain: ChainRecord) -> list[Message]:
    last, symbol = chain.status.last_stored, chain.symbol
    texts = [] if job.request.end else stale_notices(symbol, last, job.stale_after_days)
    title = _("{symbol}: the source is stale", symbol=symbol)
    return [Message(f"{last}-{digest(symbol, 'stale')}", title, text) for text in texts]


def _find_news(job: Job, chain: ChainRecord, made: Card) -> list[Message]:
    """What the store says has happened on the days that daily runs published lately."""
    live = set(chain.published.filter(chain.published["live"])["date"].to_pylist())
    last, news, recent = chain.date, [], chain.by_day.part(-_NEWS_LASTS.days)
    for index in range(len(recent)):
        day = recent.row(index, ["date", "regime", "regime_days", "unfamiliar"])
        if day["date"] not in live or last - day["date"] > _NEWS_LASTS:
            continue
        # By an English key, so that a change of language repeats nothing.
        titles = {}
        if day["regime_days"] == 1:
            titles[f"regime changed to {day['regime']}"] = _(
                "{symbol}: regime changed to {regime}",
                symbol=str(job),
                regime=name_of(day["regime"]),
            )
        if day["unfamiliar"]:
            titles["a day unlike any before"] = _(
                "{symbol}: a day unlike any before", symbol=str(job)
            )
        for key, title in titles.items():
            card = made if made.date == day["date"] else make_card(chain.as_of(day["date"]))
            text = f"{fmt(card.date)}: {forecast_sentence(card)} {card_lead(card)}"
            news.append(Message(f"{day['date']}-{digest(job, day['date'], key)}", title, text))
    return news
