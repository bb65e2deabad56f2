"""The first screen: the card, the fan chart, and the map with the cell that the reader chooses."""

from dataclasses import replace

import numpy as np

from kohmap.features.settings import REGIMES

from ..blocks import Figure, Panel
from ..card import Card
from ..language import _
from ..map import MarketMap
from ..names import name_of
from ..palette import ACCENT
from ..summary import is_week
from ..text.card import card_facts, card_lead, card_warnings, caution, headline
from ..text.cell import cell_summary, cell_tables
from ..text.units import percent
from . import chooser, maps
from .fan import fan_figure
from .subject import Subject

ORDER = 0


def build(subject: Subject) -> Panel:
    card, cells = subject.card, subject.cells
    content, fan = chooser.cell_contents(cells), fan_figure(subject.chain)
    own = cells.describe(card.row, card.col)
    own = replace(own, episodes=own.episodes[: chooser.EPISODES])
    values = {
        "card": card,
        "headline": headline(card),
        "regime": name_of(card.regime),
        "chances": _chances(card),
        "last_week": _last_week(card),
        "fan": fan,
        "facts": card_facts(card).without("chances", "thresholds"),
        "warnings": card_warnings(card),
        "caution": caution(),
        "tables": cell_tables(own),
        "summary": cell_summary(own),
        "content": content,
    }
    figures = [_map(subject), chooser.days_figure(cells), *filter(None, [fan])]
    title = ", ".join(map(name_of, filter(None, (card.zone, card.regime))))
    return Panel("forecast", title, card_lead(card), figures, "forecast.html", values)


def _chances(card: Card) -> list[dict[str, object]]:
    spans = (
        _("below {low:.1%}", low=card.cut_low),
        _("{low:.1%} to {high:.1%}", low=card.cut_low, high=card.cut_high),
        _("{high:.1%} or more", high=card.cut_high),
    )
    return [
        {
            "code": code,
            "name": name_of(code),
            "span": span,
            "chance": card.probabilities[code],
            "now": percent(card.probabilities[code]),
            "before": percent(getattr(card.last_week, f"p_{code}")) if card.last_week else "",
        }
        for code, span in zip(REGIMES, spans, strict=True)
    ]


def _last_week(card: Card) -> str:
    """The heading of the earlier probabilities."""
    if card.last_week is None:
        return ""
    then = card.last_week.date
    return _("Week ago") if is_week(then, card.date) else _("On {day}", day=then)


def _map(subject: Subject) -> Figure:
    described, grid = MarketMap.of(subject.card), subject.grid
    path = [visit.row * described.shape[1] + visit.col for visit in described.trail]
    dates = [visit.date for visit in described.trail]
    visits: dict[int, list[str]] = {}
    for cell, date in zip(path[::-1], dates[::-1], strict=True):
        visits.setdefault(cell, []).append(_("here on {day}", day=date))
    ring = {"symbol": "circle-open", "color": ACCENT, "line": {"width": 2.5}}
    free = [_("This map is free: it has no fixed axes, and so no zones.")] * (not described.zoned)
    return grid.figure(
        "map",
        _("Where the market is on the map of its own history"),
        " ".join([described.caption, *free]),
        grid.risk_heatmap(visits),
        [grid.marks("next", [], ring), *grid.dated(described.trail), *grid.trail(np.array(path))],
        [
            *grid.risk_key(),
            *maps.trail_key(dates[0], dates[-1]),
            ("next", _("five days after the chosen cell")),
        ],
    )
