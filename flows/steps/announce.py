"""Makes each chain's card and the desk's note, and finds what is worth a notification."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from kohmap.data.clock import moscow_now
from kohmap.data.store.chain import ChainView, open_chain
from kohmap.data.store.manifest import State
from kohmap.views.card import Card, make_card
from kohmap.views.language import _, fmt, use_language
from kohmap.views.names import name_of
from kohmap.views.notices import last_stored_day, stale_notices
from kohmap.views.reading import noticed_chain
from kohmap.views.text.card import card_lead, forecast_sentence

from ..settings import Settings
from . import Job, Request
from .notify import Message, digest

_NEWS_LASTS = timedelta(days=21)
"""How long after its day a message that could not be delivered is tried again."""
_MORNING = time(6)


@dataclass(frozen=True)
class Announcement:
    card: Card
    news: list[Message]


@dataclass(frozen=True)
class WrittenNote:
    day: date
    message: Message


def announce(job: Job, with_news: bool) -> Announcement:
    series, end, symbol = job.series, job.request.end, job.series.symbol
    state = series.state()
    with use_language(job.request.lang):
        card = make_card(*noticed_chain(series, state, job.chain, end, stale=True))
        news = _find_news(job, state, open_chain(series, state, job.chain)) if with_news else []
        if with_news and not end:
            last = last_stored_day(series, state)
            key, stale = f"{last}-{digest(symbol, 'stale')}", job.stale_after_days
            title = _("{symbol}: the source is stale", symbol=symbol)
            news += [Message(key, title, text) for text in stale_notices(symbol, last, stale)]
    return Announcement(card, news)


def write_note(request: Request) -> WrittenNote | None:
    from .note import refresh_note  # only a run that draws pages pays for Jinja

    if not (written := refresh_note(request)):
        return None
    note, path = written
    key = f"{note.date}-{digest('note', note.chain)}"
    return WrittenNote(note.date, Message(key, note.title, note.text, path))


def is_note_due(day: date, cards: Sequence[Card], settings: Settings) -> bool:
    """A day's note is sent once, so it waits for all the symbols, or for the next morning."""
    if any(card.provisional and card.date == day for card in cards):
        return False
    ready = {
        card.symbol
        for card in cards
        if card.date == day or card.age_days > settings.source_of(card.symbol).stale_after_days
    }
    wanted = {*settings.symbols, *(card.symbol for card in cards)}
    return wanted <= ready or moscow_now() >= datetime.combine(day + timedelta(days=1), _MORNING)


def _find_news(job: Job, state: State, chain: ChainView) -> list[Message]:
    """What the store says has happened on the days that daily runs published lately."""
    published = job.series.table(state.chains[job.chain].published)
    live = set(published.filter(published["live"])["date"].to_pylist())
    last, news = chain.day().date, []
    recent = chain.days.slice(max(0, len(chain.days) - _NEWS_LASTS.days))
    for day in recent.select(["date", "regime", "regime_days", "unfamiliar"]).to_pylist():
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
            card = make_card(chain.as_of(day["date"]))
            text = f"{fmt(card.date)}: {forecast_sentence(card)} {card_lead(card)}"
            news.append(Message(f"{day['date']}-{digest(job, day['date'], key)}", title, text))
    return news
