"""How well the map fits, and how fast it changes, over the years."""

from dataclasses import dataclass

import numpy as np

from ..blocks import Figure, Panel
from ..language import N_, _
from ..palette import ACCENT
from . import charts
from .subject import Subject

ORDER = 60
_MOST_DAILY = 300


@dataclass(frozen=True)
class _Measure:
    column: str
    title: str
    caption: str
    is_share: bool


_MEASURES = (
    _Measure(
        "drift",
        N_("Drift"),
        N_("How far a prototype moves overnight, on average. Peaks are new states."),
        is_share=False,
    ),
    _Measure(
        "moved_share",
        N_("Days that change cell overnight"),
        N_("While this is low, a cell means the same from one day to the next."),
        is_share=True,
    ),
    _Measure(
        "quantization_error",
        N_("Quantization error"),
        N_("The mean distance from a day to its cell's prototype. Lower is a closer fit."),
        is_share=False,
    ),
    _Measure(
        "topographic_error",
        N_("Topographic error"),
        N_("Days whose two nearest cells do not touch. Where it is high, the map is folded."),
        is_share=True,
    ),
)


def build(subject: Subject) -> Panel:
    days, last = subject.chain.by_day, subject.chain.day()
    lead = _(
        "The day's own distance to its prototype is {distance:.2g} scaled units, greater than "
        "that of {share:.0%} of all days. Scaled units are those in which the map compares "
        "features.",
        distance=last.distance,
        share=last.distance_rank,
    )
    if len(days) == 1:
        return Panel("quality", _("Map quality"), lead)

    dates = days["date"]
    gaps, monthly = charts.find_gaps(dates, days["bar"]), len(dates) > _MOST_DAILY
    periods = dates.astype("datetime64[M]") if monthly else dates
    ends = np.union1d(np.flatnonzero(np.diff(periods)), [*gaps, len(dates) - 1])
    counts = np.diff(ends, prepend=-1)

    def figure(measure: _Measure) -> Figure:
        means = np.add.reduceat(days[measure.column], ends + 1 - counts) / counts
        points = charts.Points.choose(dates[ends], means, ends.searchsorted(gaps))
        unit = _("share of days") if measure.is_share else _("scaled units")
        digits = ".2~%" if measure.is_share else ".3~r"
        traces = [points.line(means, ACCENT, f"%{{y:{digits}}}")]
        layout = charts.time_layout(unit, rangemode="tozero", tickformat=digits)
        title, caption = _(measure.title), _(measure.caption)
        return Figure(measure.column, title, caption, traces, layout, "half", 190)

    if monthly:
        lead += " " + _("The lines are monthly means.")
    return Panel("quality", _("Map quality"), lead, [*map(figure, _MEASURES)])
