"""How well the map fits, and how fast it changes, over the years."""

from typing import NamedTuple

import numpy as np

from kohmap.data.store.arrays import to_numpy

from ..blocks import Figure, Panel
from ..palette import ACCENT
from . import charts
from .subject import Subject

ORDER = 60
_MOST_DAILY = 300


class _Measure(NamedTuple):
    column: str
    title: str
    reading: str
    is_share: bool


_MEASURES = (
    _Measure(
        "drift",
        "Drift",
        "How far a prototype moves overnight, on average. Peaks are new states.",
        is_share=False,
    ),
    _Measure(
        "moved_share",
        "Days that change cell overnight",
        "While this is low, a cell means the same from one day to the next.",
        is_share=True,
    ),
    _Measure(
        "quantization_error",
        "Quantization error",
        "The mean distance from a day to its cell's prototype. Lower is a closer fit.",
        is_share=False,
    ),
    _Measure(
        "topographic_error",
        "Topographic error",
        "Days whose two nearest cells do not touch. Where it is high, the map is folded.",
        is_share=True,
    ),
)


def build(subject: Subject) -> Panel:
    days, last = subject.chain.days, subject.chain.day()
    dates = to_numpy(days["date"])
    monthly = len(dates) > _MOST_DAILY
    periods = dates.astype("datetime64[M]") if monthly else dates
    _, starts, counts = np.unique(periods, return_index=True, return_counts=True)

    def figure(measure: _Measure) -> Figure:
        means = np.add.reduceat(to_numpy(days[measure.column]), starts) / counts
        unit, digits = ("share of days", ".2~%") if measure.is_share else ("scaled units", ".3~r")
        trace = charts.line(dates[starts + counts - 1], means, ACCENT, f"%{{y:{digits}}}")
        layout = charts.time_layout(unit, rangemode="tozero", tickformat=digits)
        return Figure(measure.column, measure.title, measure.reading, [trace], layout, "half", 180)

    lead = (
        f"The day's own distance to its prototype is {last.distance:.2g} scaled units, greater "
        f"than that of {last.distance_rank:.0%} of all days. Scaled units are those in which "
        "the map compares features."
    )
    if len(dates) == 1:
        return Panel("quality", "Map quality", lead)
    lead += " The lines are monthly means." if monthly else ""
    return Panel("quality", "Map quality", lead, [*map(figure, _MEASURES)])
