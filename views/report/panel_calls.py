"""The price shaded by the calls, and the last year's probabilities."""

import numpy as np

from kohmap.data.store.arrays import to_numpy
from kohmap.features.settings import REGIMES
from kohmap.views.cell_text import counted
from kohmap.views.chain import ChainView
from kohmap.views.compare import regime_numbers
from kohmap.views.palette import REGIME_COLOURS
from kohmap.views.report import charts
from kohmap.views.report.blocks import Figure, Panel
from kohmap.views.report.maps import REGIME_KEY
from kohmap.views.report.subject import Subject

ORDER = 10
_YEAR = 252


def build(subject: Subject) -> Panel:
    chain = subject.chain
    bars = to_numpy(chain.days["bar"])
    first = max(0, len(chain.inputs) - _YEAR)
    figures = [charts.calls_figure(chain, "calls_year", "The last year", first)]
    if np.count_nonzero(bars >= first) > 1:
        figures.append(_chances(chain, first))
    if bars[0] < first:
        figures.append(charts.calls_figure(chain, "calls", "All stored calls", int(bars[0])))
    recent = regime_numbers(chain)[bars >= first]
    counts = np.bincount(recent, minlength=len(REGIMES))
    shares = ", ".join(f"{name} on {n}" for name, n in zip(REGIMES, counts, strict=True) if n)
    lead = f"Of the last year's {counted(len(recent), 'stored day')}, the call was {shares}."
    return Panel("calls", "Past calls", lead, figures)


def _chances(chain: ChainView, first: int) -> Figure:
    dates = to_numpy(chain.inputs["date"])[first:]
    rows = to_numpy(chain.days["bar"]) - first
    traces = []
    # Stress lies on the axis, where a band's height is easiest to read.
    for name in reversed(REGIMES):
        chances = np.zeros(len(dates))
        chances[rows[rows >= 0]] = to_numpy(chain.days[f"p_{name}"])[rows >= 0]
        traces.append(
            charts.line(dates, chances, REGIME_COLOURS[name], "")
            | {
                "stackgroup": "chances",
                "fillcolor": REGIME_COLOURS[name],
                "line": {"width": 0, "shape": "hvh", "color": REGIME_COLOURS[name]},
                "hovertemplate": f"{name} %{{y:.0%}}<extra></extra>",
            }
        )
    layout = charts.time_layout("probability", range=[0, 1], tickformat=".0%", dtick=0.5)
    return Figure(
        "probabilities",
        "The probabilities behind those calls",
        f"The height of each band is that regime's chance for the next {chain.horizon} days.",
        traces,
        layout | {"hovermode": "x unified"},
        height=170,
        key=REGIME_KEY,
    )
