"""The note of several symbols or of a group: their breadth, all on one map, and a row each."""

from dataclasses import replace

import numpy as np

from kohmap.data.instruments import DEFAULT_SYMBOL
from kohmap.model.zones import ZONES

from ..blocks import Beside, Block, Curve, Facts, Panel, Remark, Timeline
from ..breadth import Breadth
from ..cell import Cells
from ..desk import BREADTH_DAYS, MOST_OF_FEW, Desk, Member
from ..language import _
from ..map import MarketMap, Place, colour_caption
from ..past import in_last_shares
from ..text.days_like_this import describe_days_like_this
from ..text.desk import (
    BY_ALARM,
    breadth_table,
    changes,
    dated_name,
    grouped,
    named,
    opening,
    rows_of,
    shared_warnings,
    whole_facts,
)

_LARGEST = 5
"""So many members are named on the map for their weight."""


def describe_desk(desk: Desk) -> tuple[Panel, list[str]]:
    """The page, and the lines of a message that stands in for it."""
    title, lead = opening(desk)
    where = [grouped(_("Who is where"), desk.counted, "zone", MOST_OF_FEW)] if desk.counted else []
    table, news = breadth_table(desk), changes(desk, None)
    chart = [_breadth(desk)] if desk.counted else []
    left: list[Block] = [_map(desk)] if any(one.day.zone for one in desk.everyone) else []
    # A few symbols fit one sheet, with a small chart and their names in place of the table.
    top: list[Block] = [*chart] if table else []
    right: list[Block] = [*table, *news] if table else [*chart, *news, *where]
    blocks = [
        *(Remark(text, "notice") for text in shared_warnings(desk)),
        *whole_facts(desk),
        *top,
        *([Beside(left, right)] if left and right else left + right),
        *describe_days_like_this(desk),
        *_rows(desk),
    ]
    brief = [lead]
    for section in (*changes(desk, MOST_OF_FEW), *where):
        (facts,) = section.blocks
        assert isinstance(facts, Facts)
        brief += ["", section.title, *map(str, facts.rows)]
    return Panel("note", title, lead, blocks), brief


def _breadth(desk: Desk) -> Timeline:
    start = np.datetime64(desk.date) - np.timedelta64(BREADTH_DAYS, "D")
    breadth = Breadth.standing([one.chain for one in desk.parts if one.day.zone], start)
    layers = [Curve(zone, breadth.dates, breadth.shares[:, ZONES.index(zone)]) for zone in BY_ALARM]
    caption, price = _("Of the symbols that had data on each day."), None
    if desk.group:
        caption = _("Past breadth is that of the present members, each from its first snapshot.")
        caption += f" {_('The weights are the present ones too.')}" * bool(desk.group.weights)
    if desk.whole and (shown := desk.whole.chain.dates >= breadth.dates[0]).any():
        chain = desk.whole.chain
        price = Curve(chain.symbol, chain.dates[shown], in_last_shares(chain)[shown])
    return Timeline(_("Breadth: the share in each zone"), caption, price, layers=layers)


def _map(desk: Desk) -> MarketMap:
    anchored = [one for one in desk.everyone if one.day.zone]
    host = min(anchored, key=lambda one: (one.stale, one is not desk.whole, _colour_priority(one)))
    by_weight = sorted(anchored, key=lambda one: -abs(one.weight or 0))
    largest = [one.day.symbol for one in by_weight[:_LARGEST] if one.weight]
    places = [
        Place(
            one.day.symbol,
            one.day.row,
            one.day.col,
            one.chain.shape,
            one.stale,
            weight=abs(one.weight or 0),
            major=one is host or one.day.symbol in largest,
            whole=one is desk.whole,
        )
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
    if any(place.weight for place in places):
        caption.insert(0, _("A dot's area is the weight of the members in its cell."))
    if desk.whole and desk.whole.day.zone:
        caption.insert(0, _("The ring is {symbol}.", symbol=dated_name(desk, desk.whole)))
    if any(one.stale for one in anchored):
        caption.append(_("A hollow dot is a symbol's last known place."))
    if free := [one for one in desk.everyone if not one.day.zone]:
        caption.append(_("Not shown, as their maps have no zones: {symbols}.", symbols=named(free)))
    levels = Cells(host.chain).levels.tolist()
    return MarketMap(host.chain.shape, True, " ".join(caption), levels, places=places)


def _colour_priority(one: Member) -> tuple[bool, int, str]:
    """Without a group's own index, IMOEX lends the map its colours, or else the longest history."""
    return one.day.symbol != DEFAULT_SYMBOL, -len(one.chain.by_day), one.day.symbol


def _rows(desk: Desk) -> list[Block]:
    """`today`'s own, with all its footnotes as small print."""
    table, notes = rows_of(desk, None)
    texts = [note.text for note in notes]
    if weak := [one for one in desk.everyone if one.lacks_skill]:
        texts.append(_("No clear skill on their own record: {symbols}.", symbols=named(weak, None)))
    table = replace(table, title=_("By symbol"), symbols=[one.day.symbol for one in desk.everyone])
    return [table, *(Remark(text, "caution") for text in texts)]
