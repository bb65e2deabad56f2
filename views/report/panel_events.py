"""The user's own events, on the map and in a table."""

import numpy as np

from ..blocks import Panel, Table
from ..language import _, fmt, ngettext
from ..text.outcomes import outcome_caption, outcome_header, outcome_row
from .events import Event
from .subject import Subject

ORDER = 25
_LISTED_EVENTS = 200


def build(subject: Subject) -> Panel | None:
    if subject.events is None:
        return None
    cells, grid = subject.cells, subject.grid
    known = [event for event in subject.events if event.known <= cells.snapshot.date]
    dates = np.array([event.date for event in known], "datetime64[D]")
    days = (cells.dates.searchsorted(dates, "right") - 1).tolist()
    placed = [(day, event) for day, event in zip(days, known, strict=True) if day >= 0][::-1]
    lead = _counts(subject, len(placed), len(known) - len(placed), len(subject.events) - len(known))
    if not placed:
        return Panel("events", _("Your events"), lead)
    notes: dict[int, list[str]] = {}
    for day, event in placed:
        notes.setdefault(cells.of_day.item(day), []).append(f"{fmt(event.date)} {event.label}")
    figure = grid.figure(
        "events",
        _("Your events on the map"),
        _("A diamond marks the cell of each event. The map was never trained on them."),
        grid.risk_heatmap(notes),
        [grid.here(), grid.noted("events", notes, "diamond")],
        [*grid.risk_key(), grid.here_key(), ("events", _("event"))],
    )
    here = len(notes.get(cells.of_day.item(-1), ()))
    lead += " " + _("Events in the market's present cell: {n:,}.", n=here)
    return Panel("events", _("Your events"), lead, [figure, _table(subject, placed)])


def _counts(subject: Subject, placed: int, earlier: int, later: int) -> str:
    dates = subject.cells.dates
    sentences = [
        ngettext(
            "{n:,} event lies within the map's days, {start} to {end}.",
            "{n:,} events lie within the map's days, {start} to {end}.",
            placed,
            start=dates.item(0),
            end=dates.item(-1),
        )
    ]
    if earlier:
        sentences.append(
            ngettext(
                "{n:,} earlier event is left out.", "{n:,} earlier events are left out.", earlier
            )
        )
    if later:
        sentences.append(
            ngettext(
                "{n:,} event is left out as it came, or became known, later.",
                "{n:,} events are left out as they came, or became known, later.",
                later,
            )
        )
    return " ".join(sentences)


def _table(subject: Subject, placed: list[tuple[int, Event]]) -> Table:
    rows = [
        (
            fmt(event.date),
            event.label,
            subject.location(day),
            *outcome_row(subject.cells.after(day)),
        )
        for day, event in placed[:_LISTED_EVENTS]
    ]
    latest = ngettext("Your latest {n:,} event", "Your latest {n:,} events", len(rows))
    holiday = _("An event on a day without trading takes the last trading day before it.")
    return Table(
        latest if len(rows) < len(placed) else _("What followed your events"),
        subject.explained(f"{outcome_caption(subject.chain.horizon)} {holiday}"),
        (_("Date"), _("Event"), _("Where"), *outcome_header()),
        rows,
        regimes=[3],
    )
