"""The one shape that daily bars have everywhere.

Bars are a DataFrame with a sorted, unique, naive `DatetimeIndex` named `date` (Moscow dates, in
seconds) and the float64 columns `COLUMNS`. Every bar has a close; NaN marks other missing values.

Marked bars have two more columns. `split` is the number of new shares for each old one, where the
user or the exchange declared it; 1 denies a split. `provisional` is true for an unfinished day.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

COLUMNS = ("open", "high", "low", "close", "volume")


def make_bars(dates: ArrayLike, values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Bars from sorted dates and whichever columns exist."""
    missing = np.full(np.shape(dates), np.nan)
    return make_frame(
        dates, {name: np.asarray(values.get(name, missing), float) for name in COLUMNS}
    )


def make_frame(dates: ArrayLike, columns: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Any columns, with the index that bars have."""
    index = pd.DatetimeIndex(np.asarray(dates, dtype="datetime64[s]"), name="date")
    return pd.DataFrame(dict(columns), index)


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
        columns = {name: column.to_numpy() for name, column in bars.items()}
        missing = np.full(len(bars), np.nan)
        numbers = {
            name: np.asarray(columns.get(name, missing), float) for name in (*COLUMNS, "split")
        }
        provisional = columns.get("provisional", np.zeros(len(bars), bool))
        return cls(
            bars.index.to_numpy().astype("datetime64[D]"), **numbers, provisional=provisional
        )

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def day(self, bar: int) -> date:
        day: date = self.dates.item(bar)
        return day

    @property
    def values(self) -> dict[str, NDArray[np.float64]]:
        return {name: getattr(self, name) for name in COLUMNS}

    def to_frame(self) -> pd.DataFrame:
        marks = {"split": self.split, "provisional": self.provisional}
        return make_frame(self.dates, self.values | marks)


def mark_bars(bars: pd.DataFrame) -> pd.DataFrame:
    return BarArrays.of(bars).to_frame()
