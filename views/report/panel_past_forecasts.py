"""Past forecasts: the price, the probabilities and what followed, over the dates one chooses."""

from dataclasses import replace

import numpy as np

from kohmap.features.settings import REGIMES, YEAR
from kohmap.record import ChainRecord

from ..blocks import Figure, Panel
from ..language import _, ngettext
from ..names import name_of
from ..palette import INK, REGIME_COLOURS
from . import charts
from .maps import regime_key
from .subject import Subject

ORDER = 10


def build(subject: Subject) -> Panel:
    """The figures' names are public, as the keys of `Market.figures`."""
    chain = subject.chain
    dates, bars = chain.by_day["date"], chain.by_day["bar"]
    year_ago = max(0, len(chain.dates) - YEAR)
    first = min(year_ago, int(bars[0]))
    price = charts.forecasts_figure(chain, "calls_year", _("The price"), first, YEAR)
    figures = [price]
    if len(bars) > 1:
        outcomes = chain.outcomes[bars]
        points = charts.Points.choose(dates, outcomes, charts.find_gaps(dates, bars))
        chances = _chances(chain, points)
        chances.layout["xaxis"] = price.layout["xaxis"]
        figures += [chances, _thresholds(chain, points)]
    if first < year_ago:
        overview = charts.forecasts_figure(chain, "calls", _("All stored forecasts"), first)
        figures.insert(0, replace(overview, height=170))
    recent = chain.forecasts[bars >= year_ago]
    counts = [
        ngettext("{regime} on {n:,} day", "{regime} on {n:,} days", count, regime=name_of(code))
        for code, count in zip(REGIMES, np.bincount(recent).tolist(), strict=False)
        if count
    ]
    lead = _("The forecasts of the last year: {counts}.", counts=", ".join(counts))
    return Panel("past_forecasts", _("Past forecasts"), lead, figures, "past_forecasts.html")


def _chances(chain: ChainRecord, points: charts.Points) -> Figure:
    chances = chain.by_day.stack(*(f"p_{name}" for name in REGIMES))
    # Each band is painted over the one before. Stress lies on the axis, where it is easiest read.
    tops = chances[:, ::-1].cumsum(axis=1)[:, ::-1]
    bands = [*map(points.area, tops.T, REGIME_COLOURS.values())]
    hover = ", ".join(f"{name_of(code)} %{{customdata[{k}]:.1%}}" for k, code in enumerate(REGIMES))
    edge = points.line(tops[:, -1], REGIME_COLOURS["stress"], hover)
    edge["customdata"] = chances[points.rows].clip(0.001, 0.999).astype(np.float32)
    layout = charts.time_layout(
        _("probability"), range=[0, 1], tickformat=".0%", dtick=0.5, fixedrange=True
    )
    return Figure(
        "probabilities",
        _("The probabilities behind those forecasts"),
        ngettext(
            "The height of each band is that regime's chance for the next {n:,} trading day.",
            "The height of each band is that regime's chance for the next {n:,} trading days.",
            chain.horizon,
        ),
        [*bands, edge],
        layout | {"hovermode": "x"},
        height=170,
        key=regime_key(),
    )


def _thresholds(chain: ChainRecord, points: charts.Points) -> Figure:
    """Without it, a reader wonders how wild years came to be shaded as calm."""
    lows, highs = chain.by_day["cut_low"], chain.by_day["cut_high"]
    outcomes = chain.outcomes[chain.by_day["bar"]]
    known = np.concatenate([lows, highs, outcomes[outcomes > 0]])
    floor, ceiling = known.min() / 2, np.full(len(lows), known.max() * 2)
    bands = [
        points.area(top, REGIME_COLOURS[code], floor)
        for code, top in (("stress", ceiling), ("normal", highs), ("calm", lows))
    ]
    fitted = [points.line(edge, "white") | {"meta": "fit"} for edge in (lows, highs)]
    layout = charts.time_layout(
        _("volatility, log scale"), fixedrange=True, **charts.log_axis(known, ".3~%")
    )
    caption = ngettext(
        "The line is the volatility, per year, of the {n:,} trading day after each day.",
        "The line is the volatility, per year, of the {n:,} trading days after each day.",
        chain.horizon,
    )
    origin = (
        _("The thresholds follow the years before, so a regime is relative to its time.")
        if chain.settings.cuts is None
        else _("The settings fix the thresholds.")
    )
    return Figure(
        "cuts",
        _("What followed, and what counted as calm, normal and stress"),
        f"{caption} {origin}",
        [*bands, *fitted, points.line(outcomes, INK, "%{y:.1%}") | {"meta": "fit"}],
        layout | {"hovermode": "x"},
        height=220,
        key=regime_key(),
    )
