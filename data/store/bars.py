"""Bars as the store keeps them."""

import hashlib

import pandas as pd
import pyarrow as pa

from ..bars import COLUMNS, make_bars, mark_bars
from .arrays import to_numpy
from .layout import SeriesStore
from .manifest import State
from .schema import StoredBar


def load_bars(series: SeriesStore, state: State) -> pd.DataFrame:
    """As traded, without their marks."""
    return load_marked_bars(series, state)[list(COLUMNS)]


def load_marked_bars(series: SeriesStore, state: State) -> pd.DataFrame:
    """A basket's have their `untraded_gap` too, which only its members' bars can tell."""
    if not state.bars:
        return mark_bars(make_bars([], {}))
    own = ["untraded_gap"] if state.reference.basket else []
    stored = series.table(state.bars, [*StoredBar.schema().names, *own] if own else None)
    table = StoredBar.conform(stored)
    bars = make_bars(to_numpy(table["date"]), {name: to_numpy(table[name]) for name in COLUMNS})
    provisional = table["provisional"].fill_null(False).to_numpy()
    bars = bars.assign(split=to_numpy(table["split"]), provisional=provisional)
    return bars.assign(untraded_gap=to_numpy(stored["untraded_gap"])) if own else bars


def to_table(frame: pd.DataFrame) -> pa.Table:
    """A frame of numbers by date, with NaN as null."""
    columns = {name: pa.array(frame[name].to_numpy(), from_pandas=True) for name in frame}
    return pa.table({"date": frame.index.to_numpy().astype("datetime64[D]"), **columns})


def fingerprint_bars(bars: pd.DataFrame) -> str:
    """Marks count only where there are any, so it is the same for bars that cannot have them."""
    bars = mark_bars(bars)
    marked = bars["split"].notna().any() or bars["provisional"].any()
    values = (bars if marked else bars[list(COLUMNS)]).to_numpy("<f8", na_value=0)
    dates = bars.index.to_numpy().astype("<M8[D]")
    return hashlib.sha256(dates.tobytes() + values.tobytes()).hexdigest()
