"""The price shaded by the forecasts, and the last year's probabilities."""

import numpy as np

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.features.settings import REGIMES

from ..blocks import Figure, Panel
from ..compare import regime_numbers
from ..palette import INK, REGIME_COLOURS
from ..text.cell import counted
from . import charts
from .maps import REGIME_KEY
from .subject import Subject

ORDER = 10
_YEAR = 252
_MOVING_THRESHOLDS = "The thresholds follow the years before, so a regime is relative to its time."


def build(subject: Subject) -> Panel:
    chain = subject.chain
    bars = to_numpy(chain.days["bar"])
    first = max(0, len(chain.inputs) - _YEAR)
    figures = [charts.forecasts_figure(chain, "forecasts_year", "The last year", first)]
    if np.count_nonzero(bars >= first) > 1:
        figures.append(_chances(chain, first))
    if bars[0] < first:
        figures.append(
            charts.forecasts_figure(chain, "forecasts", "All stored forecasts", int(bars[0]))
        )
        figures.append(_thresholds(chain))
    recent = regime_numbers(chain)[bars >= first]
    counts = np.bincount(recent, minlength=len(REGIMES))
    shares = ", ".join(
        f"{name} on {counted(count, 'day')}"
        for name, count in zip(REGIMES, counts, strict=True)
        if count
    )
    lead = f"In the last year, the stored forecast was {shares}."
    return Panel("forecasts", "Past forecasts", lead, figures)


def _chances(chain: ChainView, first: int) -> Figure:
    dates = to_numpy(chain.inputs["date"])[first:]
    rows = to_numpy(chain.days["bar"]) - first
    traces = []
    # Stress lies on the axis, where a band's height is easiest to read.
    for name in reversed(REGIMES):
        chances = np.zeros(len(dates))
        chances[rows[rows >= 0]] = to_numpy(chain.days[f"p_{name}"])[rows >= 0]
        traces.append(
            charts.line(dates, chances, REGIME_COLOURS[name], None)
            | {
                "stackgroup": "chances",
                "fillcolor": REGIME_COLOURS[name],
                "line": {"width": 0, "shape": "hvh", "color": REGIME_COLOURS[name]},
                "hoverinfo": "all",
                "hovertemplate": f"{name} %{{y:.0%}}<extra></extra>",
            }
        )
    layout = charts.time_layout("probability", range=[0, 1], tickformat=".0%", dtick=0.5)
    return Figure(
        "probabilities",
        "The probabilities behind those forecasts",
        f"The height of each band is that regime's chance for the next {chain.horizon} days.",
        traces,
        layout | {"hovermode": "x unified"},
        height=170,
        key=REGIME_KEY,
    )


def _thresholds(chain: ChainView) -> Figure:
    """Without it, a reader wonders how wild years came to be shaded as calm."""
    dates, thresholds = to_numpy(chain.days["date"]), chain.thresholds
    outcomes = to_numpy(chain.inputs["outcome"])[to_numpy(chain.days["bar"])]
    steps = [0, *(np.flatnonzero(np.diff(thresholds, axis=0).any(axis=1)) + 1), len(dates) - 1]
    known = np.append(thresholds, outcomes[outcomes > 0])
    low, high = known.min() / 1.2, known.max() * 1.2
    edges = np.column_stack(
        [np.full(len(steps), low), thresholds[steps], np.full(len(steps), high)]
    )
    bands = [
        charts.line(dates[steps], edge, colour, None)
        | {"line": {"width": 0, "shape": "hv"}, "fill": fill, "fillcolor": colour, "opacity": 0.8}
        for edge, colour, fill in zip(
            edges.T, (INK, *REGIME_COLOURS.values()), ("none", *["tonexty"] * 3), strict=True
        )
    ]
    kept = charts.extremes(np.nan_to_num(outcomes))
    came = charts.line(dates[kept], outcomes[kept], INK, "%{y:.1%}")
    layout = charts.time_layout(
        "volatility, log scale",
        type="log",
        range=np.log10([low, high]).tolist(),
        tickvals=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2],
        tickformat=".0%",
    )
    fixed = chain.settings.cuts is not None
    return Figure(
        "thresholds",
        "What followed, and what counted as calm, normal and stress",
        f"The line is the volatility, per year, of the {chain.horizon} trading days after each "
        "day. " + ("The settings fix the thresholds." if fixed else _MOVING_THRESHOLDS),
        [*bands, came],
        layout,
        height=220,
        key=REGIME_KEY,
    )
