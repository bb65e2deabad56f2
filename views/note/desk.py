"""The note of several symbols: all on one map, a row each, and their turbulence over time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kohmap.data.instruments import DEFAULT_SYMBOL
from kohmap.features.settings import REGIMES
from kohmap.model.zones import ZONES
from kohmap.record import ChainRecord

from ..blocks import Beside, Block, Fact, Facts, Panel, Remark, Table, Timeline
from ..cell import Cells
from ..language import _, ngettext
from ..map import MarketMap, Place, colour_caption
from ..names import capitalised, name_of
from ..summary import Summary, is_week, week_before
from ..text.symbols import describe_symbols
from ..track_record import track_record
from ..zones import turbulent_days
from .timeline import Dates

_SPAN = np.timedelta64(3 * 365, "D")
_MOST_NAMED = 10


@dataclass(frozen=True)
class Member:
    chain: ChainRecord
    day: Summary
    stale: bool
    """By the note's date, so that a note of a past day reads as it did then."""

    def changed(self, column: str) -> bool:
        """Whether its zone or its regime is another than a week before."""
        dates, values = self.chain.by_day["date"], self.chain.by_day[column]
        before = week_before(dates)
        return is_week(dates[before].item(), self.day.date) and values[before] != values[-1]


@dataclass(frozen=True)
class Turbulence:
    dates: Dates
    """Those on which any of the symbols has a snapshot."""
    turbulent: NDArray[np.int64]
    counted: NDArray[np.int64]
    """A symbol counts from its first snapshot, and by its latest until that is stale."""

    @classmethod
    def of(cls, chains: Sequence[ChainRecord], start: np.datetime64) -> Self:
        """Of anchored chains, from `start` on."""
        calendars = [chain.by_day["date"] for chain in chains]
        dates = np.unique(np.concatenate([own[own >= start] for own in calendars]))
        turbulent, counted = np.zeros((2, len(dates)), np.int64)
        for chain, own in zip(chains, calendars, strict=True):
            latest = own.searchsorted(dates, "right") - 1
            fresh = (latest >= 0) & ((dates - own[latest]).astype(int) <= chain.stale_after_days)
            first = max(0, int(latest[0]))
            turbulent[fresh] += turbulent_days(chain, first)[latest[fresh] - first]
            counted += fresh
        return cls(dates, turbulent, counted)


def describe_desk(
    chains: Sequence[ChainRecord], days: Sequence[Summary]
) -> tuple[Panel, list[str]]:
    """The page, and the lines of a message that stands in for it."""
    members, shared = _members(chains, days)
    fresh = [one for one in members if not one.stale]
    anchored = [one.chain for one in members if one.day.zone]
    last = max(one.day.date for one in fresh)

    title, lead, sections = _stress_count(fresh), [], _changes(fresh)
    left: list[Block] = [_map(members)] if anchored else []
    right: list[Block] = [*sections]
    if any(one.day.zone for one in fresh):
        turbulence = Turbulence.of(anchored, np.datetime64(last) - _SPAN)
        title, lead = _turbulent_count(turbulence), [*_week_before(turbulence), f"{title}."]
        sections.append(_grouped(_("Who is where"), fresh, "zone"))
        right.insert(0, _shares(turbulence))
        (left if len(fresh) > _MOST_NAMED else right).append(sections[-1])
    if stale := [one for one in members if one.stale]:
        lead.append(_("Not counted, for lack of recent data: {symbols}.", symbols=_named(stale)))

    top = [Beside(left, right)] if left and right else left + right
    brief = [" ".join(lead)]
    for section in sections:
        (facts,) = section.blocks
        assert isinstance(facts, Facts)
        brief += ["", section.title, *(f"{fact.label}: {fact.text}" for fact in facts.rows)]
    return Panel("note", title, brief[0], [*shared, *top, *_table(members)]), brief


def _members(
    chains: Sequence[ChainRecord], days: Sequence[Summary]
) -> tuple[list[Member], list[Remark]]:
    """The most turbulent first; and the warnings that all of them share, to be said once."""
    last = max(day.date for day in days)
    shared = [text for text in days[0].notices if all(text in day.notices for day in days)]
    members = [
        Member(
            chain,
            replace(day, notices=tuple(text for text in day.notices if text not in shared)),
            (last - day.date).days > chain.stale_after_days,
        )
        for chain, day in zip(chains, days, strict=True)
    ]
    members.sort(key=lambda one: (one.stale, -(one.day.multiple or 0), one.day.symbol))
    return members, [Remark(text, "notice") for text in shared]


def _shares(turbulence: Turbulence) -> Timeline:
    caption = _("Of the symbols that had data on each day.")
    shares = turbulence.turbulent / turbulence.counted
    return Timeline(_("Share in turbulence"), caption, turbulence.dates, shares)


def _stress_count(fresh: Sequence[Member]) -> str:
    return ngettext(
        "Stress is forecast for {count:,} of {n:,} symbol",
        "Stress is forecast for {count:,} of {n:,} symbols",
        len(fresh),
        count=sum(one.day.regime == "stress" for one in fresh),
    )


def _turbulent_count(turbulence: Turbulence) -> str:
    return ngettext(
        "{count:,} of {n:,} symbol in turbulence",
        "{count:,} of {n:,} symbols in turbulence",
        turbulence.counted[-1],
        count=turbulence.turbulent[-1],
    )


def _week_before(turbulence: Turbulence) -> list[str]:
    then = week_before(turbulence.dates)
    if then == len(turbulence.dates) - 1:
        return []
    counts = {"count": turbulence.turbulent[then], "total": turbulence.counted[then]}
    day = turbulence.dates.item(then)
    return [_("In turbulence on {day}: {count:,} of {total:,}.", day=day, **counts)]


def _changes(fresh: Sequence[Member]) -> list[Panel]:
    titles = {"zone": _("New zone in a week"), "regime": _("New regime forecast in a week")}
    return [
        _grouped(title, changed, column)
        for column, title in titles.items()
        if (changed := [one for one in fresh if one.changed(column)])
    ]


def _grouped(title: str, members: Sequence[Member], column: str) -> Panel:
    """The symbols by their zone or their regime, the most alarming first."""
    facts = [
        Fact(code, capitalised(name_of(code)), _named(group), code if code in REGIMES else None)
        for code in (*ZONES[6:], *ZONES[3:6], *ZONES[:3], *REGIMES[::-1])
        if (group := [one for one in members if getattr(one.day, column) == code])
    ]
    return Panel(column, title, "", [Facts(facts)])


def _map(members: Sequence[Member]) -> MarketMap:
    anchored = [one for one in members if one.day.zone]
    host = min(anchored, key=_colour_priority)
    places = [
        Place(one.day.symbol, one.day.row, one.day.col, one.chain.shape, one.stale)
        for one in anchored
    ]
    caption = [
        _(
            "Each symbol is judged by its own usual volatility, and keeps its zone until it is "
            "clear of the border."
        ),
        colour_caption(),
        _("The colours are those of {symbol}.", symbol=host.day.symbol),
    ]
    if any(one.stale for one in anchored):
        caption.append(_("A hollow dot is a symbol's last known place."))
    if free := [one for one in members if not one.day.zone]:
        caption.append(
            _("Not shown, as their maps have no zones: {symbols}.", symbols=_named(free))
        )
    levels = Cells(host.chain).levels.tolist()
    return MarketMap(host.chain.shape, True, " ".join(caption), levels, places=places)


def _colour_priority(one: Member) -> tuple[bool, bool, int, str]:
    """The index lends the map its colours; without it, the longest history does."""
    return one.stale, one.day.symbol != DEFAULT_SYMBOL, -len(one.chain.by_day), one.day.symbol


def _table(members: Sequence[Member]) -> list[Block]:
    """`today`'s own, with its footnotes as small print."""
    table, *notes = describe_symbols([one.day for one in members]).blocks
    texts = [note.text for note in notes if isinstance(note, Remark)]
    records = ((one, track_record(one.chain)) for one in members)
    if weak := [one for one, record in records if record and record.has_skill is False]:
        texts.append(
            _("No clear skill on their own record: {symbols}.", symbols=_named(weak, None))
        )
    assert isinstance(table, Table)
    return [replace(table, title=_("By symbol")), *(Remark(text, "caution") for text in texts)]


def _named(members: Iterable[Member], most: int | None = _MOST_NAMED) -> str:
    symbols = [one.day.symbol for one in members]
    named, others = ", ".join(symbols[:most]), len(symbols) - len(symbols[:most])
    return _("{symbols} and {others:,} more", symbols=named, others=others) if others else named
