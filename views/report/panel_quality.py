"""How well the map fits, and how fast it changes, over the years."""

import numpy as np

from ..blocks import Figure, Panel
from ..language import N_, _
from ..palette import ACCENT
from . import charts
from .subject import Subject

ORDER = 60
_MOST_DAILY = 300
_MEASURES = {
    "drift": (
        N_("Drift"),
        N_("How far a prototype moves overnight, on average. Peaks are new states."),
    ),
    "moved_share": (
        N_("Days that change cell overnight"),
        N_("While this is low, a cell means the same from one day to the next."),
    ),
    "quantization_error": (
        N_("Quantization error"),
        N_("The mean distance from a day to its cell's prototype. Lower is a closer fit."),
    ),
    "topographic_error": (
        N_("Topographic error"),
        N_("Days whose two nearest cells do not touch. Where it is high, the map is folded."),
    ),
}
"""The title and the caption of each column's chart."""
_SHARES = ("moved_share", "topographic_error")


def build(subject: Subject) -> Panel:
    days = subject.chain.by_day
    last = days.row(-1, ["distance", "distance_rank"])
    lead = _(
        "The day's own distance to its prototype is {distance:.2g} scaled units, greater than "
        "that of {share:.0%} of all days. Scaled units are those in which the map compares "
        "features.",
        distance=last["distance"],
        share=last["distance_rank"],
    )
    if len(days) == 1:
        return Panel("quality", _("Map quality"), lead)

    dates = days["date"]
    gaps, monthly = charts.find_gaps(dates, days["bar"]), len(dates) > _MOST_DAILY
    periods = dates.astype("datetime64[M]") if monthly else dates
    ends = np.union1d(np.flatnonzero(np.diff(periods)), [*gaps, len(dates) - 1])
    counts = np.diff(ends, prepend=-1)

    def figure(column: str) -> Figure:
        means = np.add.reduceat(days[column], ends + 1 - counts) / counts
        points = charts.Points.choose(dates[ends], means, ends.searchsorted(gaps))
        unit = _("share of days") if column in _SHARES else _("scaled units")
        digits = ".2~%" if column in _SHARES else ".3~r"
        traces = [points.line(means, ACCENT, f"%{{y:{digits}}}")]
        layout = charts.time_layout(unit, rangemode="tozero", tickformat=digits)
        title, caption = map(_, _MEASURES[column])
        return Figure(column, title, caption, traces, layout, "half", 190)

    if monthly:
        lead += " " + _("The lines are monthly means.")
    return Panel("quality", _("Map quality"), lead, [*map(figure, _MEASURES)])
