"""Bars as the store keeps them."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa

from ..bars import COLUMNS, make_bars
from .archive import Archive
from .arrays import to_numpy
from .records import State


def load_bars(archive: Archive, state: State) -> pd.DataFrame:
    if not state.bars:
        return make_bars([], {})
    table = archive.table(state.bars)
    return make_bars(to_numpy(table["date"]), {name: to_numpy(table[name]) for name in COLUMNS})


def to_table(frame: pd.DataFrame) -> pa.Table:
    """A frame of numbers by date, with NaN as null."""
    columns = {name: pa.array(frame[name].to_numpy(), from_pandas=True) for name in frame}
    return pa.table({"date": frame.index.to_numpy().astype("datetime64[D]"), **columns})


def fingerprint_bars(bars: pd.DataFrame) -> str:
    values = np.nan_to_num(bars.to_numpy()).astype("<f8")
    dates = bars.index.to_numpy().astype("<M8[D]")
    return hashlib.sha256(dates.tobytes() + values.tobytes()).hexdigest()
