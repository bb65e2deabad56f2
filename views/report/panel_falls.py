"""Where the market stood before its worst falls."""

import numpy as np
from numpy.typing import NDArray

from ..blocks import Panel, Table
from ..cell import WEEK
from ..language import _, fmt, ngettext, pgettext
from .subject import Subject

ORDER = 20
_MOST_FALLS = 10
_DAYS_PER_FALL = 250


def build(subject: Subject) -> Panel:
    cells, grid, horizon = subject.cells, subject.grid, subject.chain.horizon
    starts = worst_falls(cells.closes, horizon)
    if not starts:
        lead = ngettext(
            "The price has not yet fallen over any {n:,} trading day.",
            "The price has not yet fallen over any {n:,} trading days.",
            horizon,
        )
        return Panel("falls", _("Worst falls"), lead)
    notes: dict[int, list[str]] = {}
    rows = []
    for start in starts:
        change = cells.closes[start + horizon] / cells.closes[start] - 1
        for day in range(max(0, start + 1 - WEEK), start + 1):
            note = _("{day}, before a fall of {fall:.1%}", day=cells.dates.item(day), fall=-change)
            notes.setdefault(cells.of_day.item(day), []).append(note)
        span = (fmt(cells.dates.item(day)) for day in (start, start + horizon))
        rows.append((*span, fmt(change, "+.1%"), subject.location(start)))
    inside = (
        _("The market is in a cell where it stood in the week before one of its worst falls.")
        if cells.of_day[-1] in notes
        else _("The market is in none of the cells where it stood before its worst falls.")
    )
    caveat = _(
        "{share:.0%} of all days lie in such cells. Being in one is no forecast of a fall, and "
        "being outside is no safety.",
        share=cells.hits[list(notes)].sum() / len(cells.of_day),
    )
    figure = grid.figure(
        "falls",
        _("The days before the worst falls"),
        _(
            "A triangle marks each cell that holds one of the five trading days up to the start "
            "of a fall; a larger one holds more of them."
        ),
        grid.risk_heatmap(notes),
        [grid.here(), grid.noted("falls", notes, "triangle-down")],
        [*grid.risk_key(), grid.here_key(), ("falls", _("before a fall"))],
    )
    table = Table(
        ngettext(
            "The worst falls over {n:,} trading day",
            "The worst falls over {n:,} trading days",
            horizon,
        ),
        subject.explained(
            _(
                "Chosen with hindsight, among the map's days: {start} to {end}.",
                start=cells.dates.item(0),
                end=cells.dates.item(-1),
            )
        ),
        (pgettext("date", "From"), pgettext("date", "To"), _("Price"), _("Where it began")),
        rows,
    )
    return Panel("falls", _("Worst falls"), f"{inside} {caveat}", [figure, table])


def worst_falls(closes: NDArray[np.float64], horizon: int) -> list[int]:
    """The days from which the close fell most over the horizon, worst first, none overlapping."""
    changes = closes[horizon:] / closes[:-horizon] - 1
    starts: list[int] = []
    most = min(_MOST_FALLS, 1 + len(closes) // _DAYS_PER_FALL)
    while len(starts) < most and (changes < 0).any():
        starts.append(start := int(changes.argmin()))
        # The week before one fall must not lie inside another.
        changes[max(0, start - horizon - WEEK + 1) : start + horizon + WEEK] = 0
    return starts
