"""Bars in; each day's features out, raw and on the scale of that day's own time."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .axes import compute_axes
from .indicators import Column, compute_column
from .own_time import Scale, fixed_scale, usual_volatility
from .prices import Prices
from .scaling import Scaler
from .settings import FeatureSettings, Indicator

# A day needs only its window, so rows are scaled on demand, in blocks of so many.
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Features:
    """Nothing in a bar's row depends on a later bar."""

    prices: Prices
    names: tuple[str, ...]
    units: tuple[str, ...]
    """`number`, `percent` (a fraction), `log_percent` (its log), or `log_ratio` (of two prices)."""
    values: NDArray[np.float64]
    """One row a bar, in raw units; NaN only before `first_row`."""
    first_row: int
    """The first row on which every feature exists. It may lie beyond the bars."""
    settings: FeatureSettings
    scales: tuple[Scale, ...]
    usual_volatility: NDArray[np.float64]
    axes: NDArray[np.float64]
    """Each bar's volatility and trend, as `compute_axes` gives them."""
    axis_signs: NDArray[np.int8]
    _blocks: dict[int, NDArray[np.float32]] = field(default_factory=dict)

    @cached_property
    def samples(self) -> NDArray[np.float32]:
        """`values`, each row scaled by its own time and weighted."""
        return self.samples_of(slice(None))

    def samples_of(self, rows: slice) -> NDArray[np.float32]:
        start, stop, _ = rows.indices(len(self.values))
        firsts = range(start - start % _ROWS_AT_ONCE, stop, _ROWS_AT_ONCE)
        for first in firsts:
            if first not in self._blocks:
                block = slice(first, first + _ROWS_AT_ONCE)
                scaled = self.scaler_on(block).scale(self.values[block])
                scaled[: max(0, self.first_row - first)] = np.nan
                self._blocks[first] = scaled
        joined = np.concatenate([self._blocks[first] for first in firsts])
        return joined[start - firsts.start : stop - firsts.start]

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return np.array(self.settings.column_weights, np.float64)

    @property
    def asinh(self) -> NDArray[np.bool_]:
        return np.array([scale.asinh for scale in self.scales])

    @property
    def first_day(self) -> int:
        """The row of the first snapshot, which therefore needs `first_day + 1` bars."""
        return self.first_row + self.settings.min_rows - 1

    @property
    def window(self) -> int:
        return self.settings.window

    def oldest_row(self, day: int) -> int:
        """The first training row of a day."""
        return max(self.first_row, day + 1 - self.window)

    def scaler_on(self, day: int | slice) -> Scaler:
        """The scaler of one bar, or of each bar in a slice."""
        return Scaler(
            np.array([scale.center[day] for scale in self.scales]).T,
            np.array([scale.spread[day] for scale in self.scales]).T,
            self.weights,
            self.asinh,
            self.settings.clip,
            unit_length=self.settings.scaling == "unit",
        )


def build_features(
    bars: pd.DataFrame, others: Mapping[str, pd.DataFrame], settings: FeatureSettings
) -> Features:
    """The features of each bar. `others` holds the bars of `settings.other_symbols`."""
    indicators = settings.columns
    names = tuple(map(_column_name, indicators))
    for position, name in enumerate(names):
        if name in names[:position]:
            raise InputError(
                f"The feature {indicators[position].text!r} is listed twice (`lags` adds "
                "'return(0)' and onwards). Remove one from [features]."
            )
    prices = Prices(bars)
    usual = usual_volatility(prices)
    columns = [
        _joined(prices, others, one) if one.symbol else compute_column(prices, usual, one)
        for one in indicators
    ]
    raw = fixed_scale(len(bars), 0.0, 1.0)
    scales = tuple(raw if settings.scaling == "unit" else one.own_scale() for one in columns)
    values = np.array([column.values for column in columns]).T
    values.flags.writeable = False
    incomplete = int(np.isnan(values).any(axis=1).sum())
    return Features(
        prices,
        names,
        tuple(column.unit for column in columns),
        values,
        max(incomplete, *(column.lookback for column in columns)),
        settings,
        scales,
        usual,
        *compute_axes(prices, usual),
    )


def _column_name(indicator: Indicator) -> str:
    parts = [
        indicator.symbol,
        indicator.function,
        *(f"{argument:g}".replace("-", "minus") for argument in indicator.arguments),
        indicator.output,
        "per_close" if indicator.per_close else None,
    ]
    name = re.sub(r"\W+", "_", "_".join(filter(None, parts))).strip("_").lower()
    return name if indicator.arguments or name not in ("close", "return") else f"{name}_0"


def _joined(prices: Prices, others: Mapping[str, pd.DataFrame], indicator: Indicator) -> Column:
    """A second series' feature on its own calendar, then its latest value as of each bar."""
    other = others.get(indicator.symbol or "")
    if other is None or other.empty:
        raise InputError(
            f"The feature {indicator.text!r} needs the bars of {indicator.symbol}. "
            f"Store them first: kohmap ingest FILE --symbol {indicator.symbol}"
        )
    second = Prices(other)
    column = compute_column(second, usual_volatility(second), indicator)
    latest = second.dates.searchsorted(prices.dates, side="right") - 1

    def as_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(latest >= 0, values[latest], np.nan)

    # Should the second series still be too short on the last bar, its missing bars are yet to come.
    to_come = column.lookback - int(latest.max(initial=-1))
    lookback = len(prices) - 1 + to_come if to_come > 0 else 0
    own = column.own_scale()
    scale = replace(own, center=as_of(own.center), spread=as_of(own.spread))
    return Column(column.unit, lookback, as_of(column.values), scale)
