"""Days like this, as a table with a column for each episode."""

from ..blocks import Block, Remark, Table
from ..days_like_this import NEAR, DaysLikeThis, find_days_like_this
from ..desk import MOST_OF_FEW, Desk
from ..language import _, fmt
from ..names import name_of
from ..past import DayOutcome
from .outcomes import outcome_caption


def describe_days_like_this(desk: Desk) -> list[Block]:
    """Only for a few symbols that were chosen together."""
    if not (desk.chosen and 2 <= len(desk.members) <= MOST_OF_FEW):
        return []
    if len(desk.counted) < 2:
        return [Remark(_("Days like this need two symbols with recent data and with zones."))]
    found = find_days_like_this(desk)
    if not found.episodes:
        return [Remark(_nothing_near(found))]
    episodes, shown = found.episodes, (desk.whole, *desk.counted)
    symbols = dict.fromkeys(symbol for one in episodes for symbol in one.outcomes)
    caption = [
        _(
            "The past days on which {symbols} together stood nearest to their cells of today, and "
            "what followed: the change in price, and the regime. They illustrate, and are no "
            "forecast.",
            symbols=", ".join(found.symbols),
        ),
        *map(outcome_caption, sorted({one.chain.horizon for one in shown if one})),
    ]
    rows = [
        (_("Cells away"), *(fmt(one.distance, ".1f") for one in episodes)),
        *((name, *(_entry(one.outcomes.get(name)) for one in episodes)) for name in symbols),
    ]
    header = (_("Day"), *(fmt(one.date) for one in episodes))
    return [Table(_("Days like this"), " ".join(caption), header, rows)]


def _entry(after: DayOutcome | None) -> str:
    return f"{fmt(after.change, '+.1%')} {name_of(after.regime)}" if after and after.regime else ""


def _nothing_near(found: DaysLikeThis) -> str:
    symbols = ", ".join(found.symbols)
    if found.nearest is None:
        return _("No days like this: {symbols} share too short a history.", symbols=symbols)
    return _(
        "No days like this: in no earlier episode did {symbols} together stand within {near:.0f} "
        "cells of where they are. The nearest day, {day}, is {distance:.1f} cells away.",
        symbols=symbols,
        near=NEAR,
        day=found.nearest.date,
        distance=found.nearest.distance,
    )
