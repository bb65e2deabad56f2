"""The one shape that daily bars have everywhere.

Bars are a DataFrame with a sorted, unique, naive `DatetimeIndex` named `date` (Moscow dates, in
seconds) and the float64 columns `COLUMNS`. Every bar has a close; NaN marks other missing values.

Marked bars have two more columns. `split` is the number of new shares for each old one, where the
user or the exchange declared it; 1 denies a split. `provisional` is true for an unfinished day.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

COLUMNS = ("open", "high", "low", "close", "volume")


def make_bars(dates: ArrayLike, values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Bars from sorted dates and whichever columns exist."""
    index = pd.DatetimeIndex(np.asarray(dates, dtype="datetime64[s]"), name="date")
    columns = {name: np.asarray(values[name], np.float64) for name in COLUMNS if name in values}
    return pd.DataFrame(columns, index=index).reindex(columns=list(COLUMNS))


def mark_bars(bars: pd.DataFrame) -> pd.DataFrame:
    """Marked bars. Those that have no marks yet get empty ones."""
    if "split" in bars:
        return bars
    return bars.assign(split=np.nan, provisional=False)
