"""The map's labels, and the map itself in characters."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from kohmap.features.settings import REGIMES
from kohmap.model.zones import borders

from ..blocks import Remark, Sketch, TextRun
from ..card import Card
from ..language import _, fmt, ngettext, pgettext
from ..names import name_of
from ..palette import REGIME_COLOURS, level_colour

_MARKS = {"c": ".", "n": "+", "s": "#", " ": " "}
_WIDEST_SPACED_MAP = 30
_STOPS = (20, 16, 11, 6)
"""Counted from the trail's end: its first day, and 15, 10 and 5 trading days before its last."""


@dataclass(frozen=True)
class Band:
    """The rows or columns that three zones share."""

    name: str
    cells: range


def bands(shape: tuple[int, int]) -> tuple[list[Band], list[Band]]:
    """Of an anchored map's rows, and of its columns. A tiny grid has fewer than three."""
    names = (
        (pgettext("rows", "quiet"), pgettext("rows", "ordinary"), pgettext("rows", "turbulent")),
        (name_of("fall"), name_of("range"), name_of("rise")),
    )
    rows, cols = (
        [
            Band(name, range(start, stop))
            for name, (start, stop) in zip(words, pairwise((0, *firsts, side)), strict=True)
            if start < stop
        ]
        for words, firsts, side in zip(names, borders(shape), shape, strict=True)
    )
    return rows, cols


def axis_titles() -> tuple[str, str]:
    """Of an anchored map's rows, and of its columns."""
    return _("volatility"), pgettext("axis", "trend")


def colour_caption() -> str:
    return _(
        "A cell's colour is the regime that followed the days in and around it, each judged by "
        "the thresholds of its own time."
    )


def trail_caption(days: int, last: date) -> str:
    return ngettext(
        "The trail is the last {n:,} trading day, on the map of {day}.",
        "The trail is the last {n:,} trading days, on the map of {day}.",
        days,
        day=last,
    )


def sketch_map(card: Card) -> tuple[Sketch, Remark]:
    """The map with the trail, and the trail's dates."""
    shape = rows, cols = len(card.grid), len(card.grid[0])
    free = [Band("", range(rows))], [Band("", range(cols))]
    downs, acrosses = bands(shape) if card.zone else free
    down_title, across_title = axis_titles() if card.zone else ("", "")
    width = 2 if cols <= _WIDEST_SPACED_MAP else 1
    margin = max(len(down_title), *(len(band.name) for band in downs))
    marks, dated = _trail(card)

    def framed(label: str, parts: list[str], border: str) -> list[TextRun]:
        return [TextRun(label.ljust(margin + 4) + border.join(parts))]

    sizes = [width * len(band.cells) for band in acrosses]
    ruler = [str(b.cells[0]).ljust(size) for b, size in zip(acrosses, sizes, strict=True)]
    if not card.zone:
        ruler = ["".join(str(col).ljust(5 * width) for col in range(0, cols, 5))]
    names = [band.name.center(size) for band, size in zip(acrosses, sizes, strict=True)]
    title = across_title.upper().center(sum(sizes))
    lines = [framed("", [title], ""), framed("", names, " ")] if card.zone else []
    lines.append(framed(down_title.upper(), ruler, " "))
    for down in downs:
        if down.cells[0]:
            lines.append(framed("", ["-" * size for size in sizes], "|"))
        for row in down.cells:
            label = down.name if row == down.cells[len(down.cells) // 2] else ""
            line = [TextRun(f"{label:<{margin}}{row:>3} ")]
            for across in acrosses:
                line += [TextRun("|")] if across.cells[0] else []
                for col in across.cells:
                    mark, level = marks.get((row, col)), card.levels[row * cols + col]
                    text = (mark or _MARKS[card.grid[row][col]]).ljust(width)
                    line.append(TextRun(text, level_colour(level), bold=mark is not None))
            lines.append(line)
    words = _("mostly calm"), _("normal or mixed"), _("mostly stress")
    key = [
        TextRun(f"{_MARKS[regime[0]]} {word}", REGIME_COLOURS[regime])
        for regime, word in zip(REGIMES, words, strict=True)
    ]
    trail = _(
        "The trail, on the map of {day}: {stops}; o marks the days between.",
        day=card.date,
        stops="; ".join(dated),
    )
    return Sketch(lines, [TextRun(_("After days nearby:")), *key]), Remark(trail)


def _trail(card: Card) -> tuple[dict[tuple[int, int], str], list[str]]:
    """The mark of each visited cell, and the dates of the marks. Days in one cell share one."""
    marks = {(card.row, card.col): "@"}
    dates: dict[str, list[str]] = {}
    for visit in [card.trail[-back] for back in (*_STOPS, 1) if back <= len(card.trail)]:
        mark = marks.setdefault((visit.row, visit.col), str(len(marks)))
        dates.setdefault(mark, []).append(fmt(visit.date))
    dated = [f"{mark}={', '.join(dates[mark])}" for mark in sorted(dates)]
    return {(visit.row, visit.col): "o" for visit in card.trail} | marks, dated
