"""Bars as the store keeps them."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ..bars import COLUMNS, BarArrays, make_bars, make_frame, mark_bars, to_columns
from .arrays import to_numpy
from .draft import Draft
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
    columns = {name: to_numpy(table[name]) for name in (*COLUMNS, "split")}
    columns["provisional"] = table["provisional"].fill_null(False).to_numpy()
    columns |= {name: to_numpy(stored[name]) for name in own}
    return make_frame(to_numpy(table["date"]), columns)


def add_bars(draft: Draft, bars: pd.DataFrame, shared: int = 0) -> State:
    """The state with these bars, of which the first `shared` are stored already."""
    pieces = draft.add_table("bars", to_table(bars), draft.before.bars, shared)
    # The figures of a basket's members are no input of the model.
    own = bars.loc[:, :"untraded_gap"] if "untraded_gap" in bars else bars
    return replace(draft.before, bars=pieces, bars_fingerprint=fingerprint_bars(own))


def to_table(frame: pd.DataFrame) -> pa.Table:
    """A frame of numbers by date, with NaN as null."""
    columns = {name: pa.array(one, from_pandas=True) for name, one in to_columns(frame).items()}
    return pa.table({"date": frame.index.to_numpy().astype("datetime64[D]"), **columns})


def fingerprint_bars(bars: pd.DataFrame) -> str:
    """Marks count only where there are any, so it is the same for bars that cannot have them."""
    arrays = BarArrays.of(bars)
    is_marked = arrays.provisional.any() or not np.isnan(arrays.split).all()
    is_marked = is_marked or "untraded_gap" in bars  # a basket's
    values = bars.to_numpy("<f8") if is_marked else np.column_stack([*arrays.values.values()])
    content = arrays.dates.tobytes() + np.where(np.isnan(values), 0, values).tobytes()
    return hashlib.sha256(content).hexdigest()
