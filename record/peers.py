"""What the rest of the store says of a day."""

from datetime import date
from itertools import islice
from statistics import median

import numpy as np

from kohmap.data.instruments import DEFAULT_SYMBOL, is_simulated
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import StoreError

from .columns import Columns

_MOST_PEERS = 7


def find_market_change(series: SeriesStore, day: date) -> float | None:
    """IMOEX's change that day, else the median of a few other companies' shares, else None."""
    store = series.store
    if (change := _change(store.series(DEFAULT_SYMBOL), day, "index")) is not None:
        return change
    # A company's ordinary and preferred shares pay on the same day.
    company = series.symbol[:4]
    others = (one for one in store.each_series() if one.symbol[:4] != company)
    others = (one for one in others if not is_simulated(one.symbol))
    changes = (change for one in others if (change := _change(one, day, "share")) is not None)
    found = list(islice(changes, _MOST_PEERS))
    return median(found) if found else None


def _change(series: SeriesStore, day: date, kind: str) -> float | None:
    try:
        state = series.state()
        if not state.bars or state.reference.kind_of(series.symbol) != kind:
            return None
        bars = Columns.stored(series, state.bars, ["date", "close"])
        rows = np.flatnonzero(bars["date"][1:] == np.datetime64(day)).tolist()
        return float(bars["close"][rows[0] + 1] / bars["close"][rows[0]] - 1) if rows else None
    except StoreError:  # another symbol's damage must not stop this one's card
        return None
