"""The cells where the market stood before its worst falls, and at outside events."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..blocks import Figure, Panel, Table
from ..cell import WEEK, Cells
from ..palette import INK
from ..text.cell import AFTERMATH, aftermath_cells, counted
from . import maps
from .events import Event
from .subject import Subject

ORDER = 20
_MOST_FALLS = 10
_DAYS_PER_FALL = 250
_LISTED_EVENTS = 200
_NOTES_PER_CELL = 4
_NOTE_LENGTH = 60

Finding = tuple[str, list[Figure | Table]]


def build(subject: Subject) -> Panel:
    lead, blocks = _falls(subject.cells)
    if subject.events is not None:
        more, event_blocks = _events(subject.cells, subject.events)
        lead, blocks = f"{lead} {more}", blocks + event_blocks
    return Panel("risk", "Before the falls", lead, blocks)


def worst_falls(closes: NDArray[np.float64], horizon: int) -> list[int]:
    """The days from which the close fell most over the horizon, worst first, none overlapping."""
    changes = closes[horizon:] / closes[:-horizon] - 1
    starts: list[int] = []
    for _ in range(min(_MOST_FALLS, 1 + len(closes) // _DAYS_PER_FALL)):
        if not (changes < 0).any():
            break
        starts.append(start := int(changes.argmin()))
        # The week before one fall must not lie inside another.
        changes[max(0, start - horizon - WEEK + 1) : start + horizon + WEEK] = 0
    return starts


def _falls(cells: Cells) -> Finding:
    horizon = cells.chain.horizon
    starts = worst_falls(cells.closes, horizon)
    if not starts:
        return f"The price has not yet fallen over any {horizon} trading days.", []
    notes, rows = [], []
    for start in starts:
        _, _, change = aftermath_cells(*cells.aftermath(start))
        began, ended = cells.dates[start], cells.dates[start + horizon]
        before = range(max(0, start + 1 - WEEK), start + 1)
        notes += [(day, f"{cells.dates[day]}, before a fall of {change[1:]}") for day in before]
        rows.append((str(began), str(ended), change, str(cells.place(cells.of_day[start]))))
    shade = np.unique([cells.of_day[day] for day, _ in notes])
    inside = "is" if cells.of_day[-1] in shade else "is not"
    worst = f"the {len(starts)} worst falls" if len(starts) > 1 else "the worst fall"
    lead = (
        f"The market {inside} in a cell where it stood in the week before one of its worst falls. "
        f"{cells.hits[shade].sum() / len(cells.of_day):.0%} of all days lie in such cells. "
        "Being in one is no forecast of a fall, and being outside is no safety."
    )
    reading = (
        f"A triangle marks each cell that holds one of the {WEEK} days up to the start of a fall; "
        "a larger one holds more of them."
    )
    table = Table(
        f"The worst falls over {horizon} trading days",
        f"Chosen with hindsight, among the map's days: {cells.dates[0]} to {cells.dates[-1]}.",
        ("From", "To", "Price", "Cell at the start"),
        rows,
    )
    figure = _marked(cells, "falls", f"The days before {worst}", reading, notes)
    return lead, [figure, table]


def _events(cells: Cells, events: Sequence[Event]) -> Finding:
    dates = np.array([event.date for event in events], "datetime64[D]")
    days = (cells.dates.searchsorted(dates, "right") - 1).tolist()
    placed = [(day, event) for day, event in zip(days, events, strict=True) if day >= 0][::-1]
    span = f"the map's days, {cells.dates[0]} to {cells.dates[-1]}"
    if not placed:
        return f"None of your events lies within {span}.", []
    shared = sum(cells.of_day[day] == cells.of_day[-1] for day, _ in placed)
    lead = (
        f"Of your events, {len(placed):,} lie within {span}, "
        f"and {shared or 'none'} in the market's present cell."
    )
    rows = [
        (
            str(event.date),
            event.label,
            str(cells.place(cells.of_day[day])),
            *aftermath_cells(*cells.aftermath(day)),
        )
        for day, event in placed[:_LISTED_EVENTS]
    ]
    table = Table(
        "Your events" if len(rows) == len(placed) else f"Your latest {counted(len(rows), 'event')}",
        "An event on a day without trading takes the cell of the last trading day before it. "
        f"Volatility (per year) and price are over the next {cells.chain.horizon} trading days.",
        ("Date", "Event", "Cell", *AFTERMATH),
        rows,
        regimes=[3],
    )
    notes = [(day, f"{event.date} {event.label}") for day, event in placed]
    reading = "A diamond marks the cell of each event. The map was never trained on them."
    return lead, [_marked(cells, "events", "Your events on the map", reading, notes), table]


def _marked(
    cells: Cells, name: str, title: str, reading: str, notes: list[tuple[int, str]]
) -> Figure:
    """The map with a mark on the cell of each noted day."""
    by_cell: dict[int, list[str]] = {}
    for day, note in notes:
        short = note if len(note) <= _NOTE_LENGTH else note[:_NOTE_LENGTH] + "…"
        by_cell.setdefault(int(cells.of_day[day]), []).append(maps.as_text(short))

    def hover(cell: int, texts: list[str]) -> str:
        more = [f"and {len(texts) - _NOTES_PER_CELL} more"] * (len(texts) > _NOTES_PER_CELL)
        return "<br>".join([f"cell {cells.place(cell)}", *texts[:_NOTES_PER_CELL], *more])

    shape = cells.chain.shape
    symbol, meaning = {"falls": ("triangle-down", "before a fall"), "events": ("diamond", "event")}[
        name
    ]
    sizes = [min(8 + 3 * len(texts), 20) for texts in by_cell.values()]
    marker = {"symbol": symbol, "size": sizes, "color": "white", "opacity": 1}
    marks = maps.marks(list(by_cell), shape, marker | {"line": {"color": INK, "width": 1.5}})
    marks |= {"hoverinfo": "text", "text": [hover(*item) for item in by_cell.items()]}
    traces = [maps.shade_trace(cells.shades, shape), maps.here(cells.of_day[-1], shape), marks]
    key = [*maps.shade_key(cells.shades), maps.here_key(cells.snapshot.date), (name, meaning)]
    return maps.map_figure(name, title, reading, shape, traces, key=key)
