"""Bars in; the raw features of each day, and their scale on each day, out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

from .indicators import Column, compute_column
from .scaling import Scaler, fit_scaler
from .settings import FeatureSettings, Indicator


@dataclass(frozen=True, eq=False)
class Period:
    """The days [start, stop), which share one scaler."""

    start: int
    stop: int
    offset: int
    """The oldest row that the first of these days trains on."""
    scaler: Scaler
    samples: NDArray[np.float32]
    """The rows [offset, stop), scaled."""


@dataclass(frozen=True, eq=False)
class Features:
    names: tuple[str, ...]
    titles: tuple[str, ...]
    units: tuple[str, ...]
    """`number`, `percent` (a fraction), `log_percent` (its log), or `log_ratio` (of two prices)."""
    values: NDArray[np.float64]
    """One row a bar, in raw units; NaN only before `first_row`."""
    first_row: int
    """The first row on which every feature exists. It may lie beyond the bars."""
    settings: FeatureSettings
    _scalers: dict[int, Scaler] = field(default_factory=dict, init=False, repr=False)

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

    def last_refit(self, day: int) -> int:
        """The day on which the scaler in force on `day` was fitted."""
        return day - (day - self.first_day) % self.settings.refit_every

    def scaler_on(self, day: int) -> Scaler:
        """The scaler in force on a day. It is fitted on first use."""
        refit = self.last_refit(day)
        if refit not in self._scalers:
            rows = self.values[self.oldest_row(refit) : refit + 1]
            self._scalers[refit] = fit_scaler(rows, self.settings)
        return self._scalers[refit]

    def periods(self, start: int, stop: int) -> Iterator[Period]:
        """The days [start, stop), split where the scaler is refitted."""
        if start < stop and not (self.first_day <= start and stop <= len(self.values)):
            raise IndexError(f"the days {start} to {stop} do not all have snapshots")
        while start < stop:
            end = min(stop, self.last_refit(start) + self.settings.refit_every)
            offset, scaler = self.oldest_row(start), self.scaler_on(start)
            yield Period(start, end, offset, scaler, scaler.scale(self.values[offset:end]))
            start = end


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
    columns = [
        _joined(bars, others, indicator) if indicator.symbol else compute_column(bars, indicator)
        for indicator in indicators
    ]
    values = np.column_stack([column.values for column in columns])
    values.flags.writeable = False
    incomplete = int(np.isnan(values).any(axis=1).sum())
    return Features(
        names,
        tuple(column.title for column in columns),
        tuple(column.unit for column in columns),
        values,
        max(incomplete, *(column.lookback for column in columns)),
        settings,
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


def _joined(bars: pd.DataFrame, others: Mapping[str, pd.DataFrame], indicator: Indicator) -> Column:
    """A second series' feature on its own calendar, then its latest value as of each bar."""
    other = others.get(indicator.symbol or "")
    if other is None or other.empty:
        raise InputError(
            f"The feature {indicator.text!r} needs the bars of {indicator.symbol}. "
            f"Store them first: kohmap ingest FILE --symbol {indicator.symbol}"
        )
    column = compute_column(other, indicator)
    latest = other.index.to_numpy().searchsorted(bars.index.to_numpy(), side="right") - 1
    values = np.where(latest >= 0, column.values[latest], np.nan)
    # Should the second series still be too short on the last bar, its missing bars are yet to come.
    to_come = column.lookback - int(latest.max(initial=-1))
    lookback = len(bars) - 1 + to_come if to_come > 0 else 0
    return replace(
        column, title=f"{indicator.symbol} {column.title}", lookback=lookback, values=values
    )
