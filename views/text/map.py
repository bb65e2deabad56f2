"""The map in characters."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text

from kohmap.features.settings import REGIMES

from ..card import Visit
from ..language import _, fmt
from ..map import MarketMap
from ..palette import INK, REGIME_COLOURS, level_colour

_MARKS = {"c": ".", "n": "+", "s": "#", " ": " "}
_WIDEST_SPACED_MAP = 30
_STOPS = (20, 16, 11, 6)
"""Counted from the trail's end: its first day, and 15, 10 and 5 trading days before its last."""
_VISITED = Style(color="#FFFFFF", bgcolor=INK, bold=True)


def sketch(grid: MarketMap) -> list[Text]:
    """Its lines."""
    cols, (downs, acrosses) = grid.shape[1], grid.bands
    down_title, across_title = grid.axes if grid.zoned else ("", "")
    width = 2 if cols <= _WIDEST_SPACED_MAP else 1
    margin = max(len(down_title), *(len(band.name) for band in downs))
    marks = {(visit.row, visit.col): "o" for visit in grid.trail}
    marks |= {(visit.row, visit.col): mark for visit, mark in _stops(grid.trail).items()}

    def framed(label: str, parts: list[str], border: str) -> Text:
        return Text(label.ljust(margin + 4) + border.join(parts))

    def cell(row: int, col: int) -> Text:
        if mark := marks.get((row, col)):
            return Text(mark.ljust(width), _VISITED)
        shade, level = grid.shades[row * cols + col], grid.levels[row * cols + col]
        return Text(_MARKS[shade].ljust(width), on(level_colour(level)))

    sizes = [width * len(band.cells) for band in acrosses]
    ruler = [str(b.cells[0]).ljust(size) for b, size in zip(acrosses, sizes, strict=True)]
    if not grid.zoned:
        ruler = ["".join(str(col).ljust(5 * width) for col in range(0, cols, 5))]
    names = [band.name.center(size) for band, size in zip(acrosses, sizes, strict=True)]
    title = across_title.upper().center(sum(sizes))
    lines = [framed("", [title], ""), framed("", names, " ")] if grid.zoned else []
    lines.append(framed(down_title.upper(), ruler, " "))
    for down in downs:
        if down.cells[0]:
            lines.append(framed("", ["-" * size for size in sizes], "|"))
        for row in down.cells:
            label = down.name if row == down.cells[len(down.cells) // 2] else ""
            parts = (Text().join(cell(row, col) for col in band.cells) for band in acrosses)
            lines.append(Text(f"{label:<{margin}}{row:>3} ") + Text("|").join(parts))
    return lines


def legend() -> Text:
    words = _("mostly calm"), _("normal or mixed"), _("mostly stress")
    marks = (
        Text(f"{_MARKS[regime[0]]} {word}", on(REGIME_COLOURS[regime]))
        for regime, word in zip(REGIMES, words, strict=True)
    )
    return Text("  ").join([Text(_("After days nearby:")), *marks])


def trail_dates(trail: Sequence[Visit]) -> str:
    dates: dict[str, list[str]] = {}
    for visit, mark in _stops(trail).items():
        dates.setdefault(mark, []).append(fmt(visit.date))
    return _(
        "The trail, on the map of {day}: {stops}; o marks the days between.",
        day=trail[-1].date,
        stops="; ".join(f"{mark}={', '.join(dates[mark])}" for mark in sorted(dates)),
    )


def on(colour: str) -> Style:
    return Style(color=INK, bgcolor=colour)


def _stops(trail: Sequence[Visit]) -> dict[Visit, str]:
    """The mark of each. Days in one cell share one."""
    marks = {(trail[-1].row, trail[-1].col): "@"}
    stops = (trail[-back] for back in (*_STOPS, 1) if back <= len(trail))
    return {visit: marks.setdefault((visit.row, visit.col), str(len(marks))) for visit in stops}
