"""The one shape that daily bars have everywhere.

Bars are a DataFrame with a sorted, unique, naive `DatetimeIndex` named `date` (Moscow dates, in
seconds) and the float64 columns `COLUMNS`. Every bar has a close; NaN marks other missing values.

Marked bars have two more columns. `split` is the number of new shares for each old one, where the
user or the exchange declared it; 1 denies a split. `provisional` is true for an unfinished day.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

COLUMNS = ("open", "high", "low", "close", "volume")


def make_bars(dates: ArrayLike, values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Bars from sorted dates and whichever columns exist."""
    missing = np.full(np.shape(dates), np.nan)
    return make_frame(dates, {name: values.get(name, missing) for name in COLUMNS})


def make_frame(dates: ArrayLike, columns: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """With the index that bars have. All columns but `provisional` are numbers."""
    index = pd.DatetimeIndex(np.asarray(dates, dtype="datetime64[s]"), name="date")
    names = [*columns]
    numbers = [i for i, name in enumerate(names) if name != "provisional"]
    block: NDArray[Any] = np.array([columns[names[i]] for i in numbers], np.float64)
    blocks = [(block, np.array(numbers))]
    if "provisional" in columns:
        flags = np.array([columns["provisional"]], np.bool_)
        blocks.append((flags, np.array([names.index("provisional")])))
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, index, _labels(*names).view())
    return frame


def to_columns(frame: pd.DataFrame) -> dict[str, NDArray[Any]]:
    """The reverse of `make_frame`."""
    columns = zip(frame.columns.tolist(), frame.to_numpy(np.float64).T, strict=True)
    return {name: values == 1 if name == "provisional" else values for name, values in columns}


@lru_cache
def _labels(*names: str) -> pd.Index:
    return pd.Index(names)


@dataclass(frozen=True)
class BarArrays:
    """Marked bars as arrays. A call of pandas costs more than numpy's pass over a whole history."""

    dates: NDArray[np.datetime64]
    open: NDArray[np.float64]
    high: NDArray[np.float64]
    low: NDArray[np.float64]
    close: NDArray[np.float64]
    volume: NDArray[np.float64]
    split: NDArray[np.float64]
    provisional: NDArray[np.bool_]

    @classmethod
    def of(cls, bars: pd.DataFrame) -> Self:
        """Bars that have no marks yet get empty ones."""
        columns, missing = to_columns(bars), np.full(len(bars), np.nan)
        numbers = {name: columns.get(name, missing) for name in (*COLUMNS, "split")}
        provisional = columns.get("provisional", np.zeros(len(bars), bool))
        return cls(
            bars.index.to_numpy().astype("datetime64[D]"), **numbers, provisional=provisional
        )

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def day(self, bar: int) -> date:
        return date.fromisoformat(str(self.dates[bar]))

    @property
    def values(self) -> dict[str, NDArray[np.float64]]:
        return {name: getattr(self, name) for name in COLUMNS}

    def to_frame(self) -> pd.DataFrame:
        marks = {"split": self.split, "provisional": self.provisional}
        return make_frame(self.dates, self.values | marks)


def mark_bars(bars: pd.DataFrame) -> pd.DataFrame:
    return BarArrays.of(bars).to_frame()
