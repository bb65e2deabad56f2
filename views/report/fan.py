"""The fan chart: the last months' price, and the range in which it is expected to stay."""

import numpy as np

from kohmap.record import ChainRecord

from ..blocks import Figure
from ..language import _, fmt
from ..palette import ACCENT, AMOUNT_COLOURS, INK
from ..text.units import format_price
from .charts import PriceLine

_PAST_HORIZONS = 2


def fan_figure(chain: ChainRecord) -> Figure | None:
    """None for a chain without risk figures."""
    day, horizon = chain.day(), chain.horizon
    if day.price_low is None or day.price_high is None:
        return None
    prices = PriceLine.of(chain, slice(-1 - _PAST_HORIZONS * max(horizon, 20), None))
    close = prices.closes[-1]
    stored = {0: (1, 1), 1: (day.ratio_low_1, day.ratio_high_1)}
    stored |= {10: (day.ratio_low_10, day.ratio_high_10)} if horizon > 10 else {}
    stored[horizon] = day.price_low / close, day.price_high / close
    ahead = np.arange(horizon + 1, dtype=np.int16)
    # A range widens as the root of the time.
    low, high = (
        close * np.exp(np.interp(np.sqrt(ahead), np.sqrt(list(stored)), np.log(ratios)))
        for ratios in np.array(list(stored.values()), np.float64).T
    )
    edge = {
        "type": "scatter",
        "mode": "lines",
        "x": ahead,
        "line": {"color": ACCENT, "width": 1.3},
        "hovertemplate": "+%{x}: %{y:,.4~r}<extra></extra>",
    }
    past = edge | {
        "x": np.arange(1 - len(prices.dates), 1, dtype=np.int16),
        "y": prices.adjusted.astype(np.float32),
        "text": [
            f"{fmt(date)}: {format_price(traded)}"
            for date, traded in zip(prices.dates.tolist(), prices.closes.tolist(), strict=True)
        ],
        "line": {"color": INK, "width": 1.6},
        "hovertemplate": "%{text}<extra></extra>",
    }
    band = {"y": high.astype(np.float32), "fill": "tonexty", "fillcolor": AMOUNT_COLOURS[0]}
    quoted = {price: format_price(price, 4) for price in (day.price_low, day.price_high)}
    ends = [
        {"x": horizon, "y": price, "text": text}
        | {"xanchor": "left", "showarrow": False, "font": {"color": ACCENT, "weight": 600}}
        for price, text in quoted.items()
    ]
    layout = {
        "xaxis": {
            "title": {"text": _("trading days from {day}", day=day.date), "standoff": 4},
            "range": [1 - len(prices.dates), horizon],
            "showgrid": False,
            "zeroline": True,
            "zerolinecolor": AMOUNT_COLOURS[1],
        },
        "yaxis": {"tickformat": ",~r", "automargin": True, "ticklabelstandoff": 4, "nticks": 6},
        "annotations": ends,
        "margin": {"l": 40, "r": 16 + 8 * max(map(len, quoted.values())), "t": 6, "b": 38},
    }
    return Figure(
        "fan",
        _("The price and its 90% range"),
        _("On any one day ahead, the close should lie within the band 9 times in 10."),
        [past, edge | {"y": low.astype(np.float32)}, edge | band],
        layout,
        height=185,
    )
