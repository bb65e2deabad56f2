"""A series' bars as arrays, with the returns and volatilities that features and models share."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .settings import FLOOR, YEAR
from .windows import Values, trailing_mean


class Prices:
    """Each array has a value for each bar. Volatilities are yearly, as fractions."""

    def __init__(self, bars: pd.DataFrame) -> None:
        columns = dict(zip(bars.columns, bars.to_numpy(np.float64).T, strict=True))
        absent = np.broadcast_to(np.nan, len(bars))
        self.dates = bars.index.to_numpy()
        self.close: Values = columns["close"]
        self.open, self.high, self.low, self.volume = (
            columns.get(name, absent) for name in ("open", "high", "low", "volume")
        )
        self.returns = np.full(len(bars), np.nan)
        """ln(close / previous close); NaN on the first bar."""
        self.returns[1:] = np.log(self.close[1:] / self.close[:-1])
        self.traded_returns: Values = self.returns - columns.get("untraded_gap", 0)
        """The returns less a share's untraded gaps. Every volatility is one of these."""
        self.squared_returns = self.traded_returns**2
        self._volatilities: dict[int, Values] = {}

    def __len__(self) -> int:
        return len(self.close)

    @property
    def has_range(self) -> NDArray[np.bool_]:
        """A missing, zero or equal high and low mean no recorded range, not a still market."""
        return np.asarray((self.low > 0) & (self.high > self.low))

    def volatility(self, days: int) -> Values:
        """Of the last `days` closes, or of all while there are fewer. It is read-only."""
        if days not in self._volatilities:
            self._volatilities[days] = _mean_volatility(self.squared_returns, days)
            self._volatilities[days].flags.writeable = False
        return self._volatilities[days]

    def range_volatility(self, days: int) -> Values:
        """From Parkinson's variance, ln²(high / low) / (4 ln 2), else the squared return."""
        ranged, variance = self.has_range, self.squared_returns.copy()
        variance[ranged] = np.log(self.high[ranged] / self.low[ranged]) ** 2 / (4 * np.log(2))
        return _mean_volatility(variance, days)

    def forward_volatility(self, horizon: int) -> Values:
        """Of the `horizon` returns after each row: known at row + horizon, else NaN."""
        outcomes = np.full(len(self), np.nan)
        outcomes[:-horizon] = self.volatility(horizon)[horizon:]
        return outcomes


def log_volatility(volatility: Values) -> Values:
    """The logarithm, kept finite by `FLOOR`."""
    return np.log(np.maximum(volatility, FLOOR))


def _mean_volatility(variance: Values, days: int) -> Values:
    return np.sqrt(YEAR * trailing_mean(variance, days))
