"""Makes each chain's card, and finds what is worth a notification."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import TypeVar

from kohmap.data.clock import moscow_now
from kohmap.data.store.groups import group_names, read_group
from kohmap.data.store.layout import Store
from kohmap.data.store.manifest import State
from kohmap.errors import InputError
from kohmap.record import ChainRecord, Group, Selection
from kohmap.views.card import Card, make_card
from kohmap.views.language import _, use_language
from kohmap.views.notices import stale_notices
from kohmap.views.summary import Summary, summarise

from ..alert_digest import word_digest
from ..alert_settings import AlertSettings
from ..alerts import Alert, group_alerts, symbol_alerts
from ..runtime.progress import log
from ..settings import Settings
from . import Job
from .notify import Message, Notifier, digest
from .pages import Noted

_NEWS_LASTS = 15
"""For how many trading days news that could not be delivered is tried again."""
_MORNING = time(6)
_S = TypeVar("_S", bound=Summary)


@dataclass(frozen=True)
class Announced:
    """A chain's last day, as the run left it."""

    job: Job
    state: State
    day: Summary

    @cached_property
    def card(self) -> Card:
        """It takes several times as long as the summary, and a run of many shows only those."""
        if isinstance(self.day, Card):
            return self.day
        return _describe(self.job, self.state, make_card)


def announce(job: Job) -> Announced:
    state = job.series.state()
    return Announced(job, state, _describe(job, state, make_card if job.alone else summarise))


def _describe(job: Job, state: State, describe: Callable[[ChainRecord], _S]) -> _S:
    with use_language(job.request.lang):
        return describe(_open(job, state).as_of(job.request.end))


def send_alerts(notifier: Notifier, told: Sequence[Announced], settings: AlertSettings) -> None:
    """One digest for each target, of all that it has not heard yet."""
    with use_language(notifier.lang):
        alerts: dict[str, Alert] = {}
        for alert in sorted(_find_alerts(told, settings), key=lambda one: one.day):
            alerts.setdefault(_key(alert), alert)
        notifier.send_unheard(
            list(alerts),
            lambda keys: Message(keys[0], *word_digest([alerts[key] for key in keys], told)),
        )


def note_messages(noted: Noted, cards: Sequence[Summary], settings: Settings) -> list[Message]:
    """A day's note is sent once, so it waits for all the symbols, or for the next morning."""
    note, day = noted.note, noted.note.date
    provisional = {card.symbol for card in cards if card.provisional and card.date == day}
    if provisional - settings.baskets.keys():  # a basket may await a halted member's bar for days
        return []
    ready = {
        card.symbol
        for card in cards
        if card.date == day or card.age_days > settings.source_of(card.symbol).stale_after_days
    }
    wanted = {*settings.symbols, *(card.symbol for card in cards)}
    is_early = moscow_now() < datetime.combine(day + timedelta(days=1), _MORNING)
    if is_early and (provisional or wanted - ready):
        return []
    return [Message(f"{day}-{digest('note', note.chain)}", note.title, note.text, noted.path)]


def _open(job: Job, state: State) -> ChainRecord:
    return ChainRecord.open(job.series, state, job.chain)


def _key(alert: Alert) -> str:
    if alert.event == "stale":  # of a symbol, whichever its chains
        return f"{alert.day}-{digest(alert.subject, alert.code)}"
    day = alert.since or alert.day
    return f"{day}-{digest(f'{alert.subject} ({alert.chain})', day, alert.code)}"


def _find_alerts(told: Sequence[Announced], settings: AlertSettings) -> Iterator[Alert]:
    request, chains = told[0].job.request, [_open(one.job, one.state) for one in told]
    store = Selection(Store.at(request.store), config=request.config)
    groups = [*_read_groups(store.store)]
    unknown = [name for name in settings.symbols if not store.store.series(name).has_bars()]
    if unknown := unknown + sorted(settings.groups.keys() - {group.name for group in groups}):
        log.warning("[alerts] names what the store does not have: %s.", ", ".join(unknown))

    days = {chain: _news_days(chain) for chain in chains}
    yield from symbol_alerts(days, groups, settings)
    for group in groups:
        if dates := {day for one in chains if one.symbol in group.members for day in days[one]}:
            # All the members count, though the run may be of a few.
            stored = [name for name in group.members if store.store.series(name).has_bars()]
            members, _errors = store.choose(stored).read_each(lambda chain: chain)
            yield from group_alerts(group, members, dates, settings)
    for one, chain in zip(told, chains, strict=True):
        last = chain.status.last_stored
        if not request.end and stale_notices(chain.symbol, last, one.job.stale_after_days):
            yield Alert(last, "stale", chain.symbol, "", "stale", _("the source is stale"))


def _read_groups(store: Store) -> Iterator[Group]:
    for name in group_names(store):
        try:
            yield read_group(store, name)
        except InputError as error:
            log.warning("The group %s has no alerts. %s", name, error)


def _news_days(chain: ChainRecord) -> list[date]:
    """The recent days that a daily run published. A backfilled day was never news."""
    live = set(chain.published.filter(chain.published["live"])["date"].to_pylist())
    return [day for day in chain.by_day.part(-_NEWS_LASTS)["date"].tolist() if day in live]
