"""The regime and the volatility of each day, from a weighted sample of past days."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from kohcore.jit import Floats32, Floats64, Ints32, Ints64
from kohcore.threads import parallel_for
from kohmap.features.build import Features
from kohmap.features.prices import log_volatility
from kohmap.features.regimes import recent_frequencies
from kohmap.features.settings import REGIMES

from .decision import Decision
from .evaluation.scoring import UNIFORM_SHARE
from .sample.days import PastDays, SampleForecasts, forecast_days
from .sample.similarity import Kernel, episode_gap
from .settings import RegimeSettings
from .thresholds import daily_thresholds
from .volatility_forecast import (
    VolatilityForecast,
    build_predictors,
    error_widths,
    forecast_volatility,
)

_DAYS_AT_ONCE = 512
_LARGEST_RESIDUAL = 3.0
"""Twenty times the forecast. The end of a peg is thousands, and would be applied to any level."""
_CEILING = 2.0
"""A jump out of a quiet time, rescaled to a wild one, would be absurd. So a quantile exceeds the
highest volatility so far only up to this many times the forecast, or the high threshold."""


class RegimeState(Protocol):
    """What the forecast needs of the day before."""

    @property
    def regime(self) -> str: ...
    @property
    def regime_days(self) -> int: ...


@dataclass(frozen=True)
class RegimeDays:
    regime: NDArray[np.str_]
    regime_days: Ints64
    p_calm: Floats64
    p_normal: Floats64
    p_stress: Floats64
    base_calm: Floats64
    base_normal: Floats64
    base_stress: Floats64
    cut_low: Floats64
    cut_high: Floats64
    volatility_low: Floats64
    volatility: Floats64
    volatility_high: Floats64
    equal_calm: Floats32
    equal_normal: Floats32
    equal_stress: Floats32
    analogue_rows: Ints32
    analogue_weights: Floats32


@dataclass(frozen=True)
class VolatilityParts:
    """They sum to the logarithm of `volatility`, so their changes say why it changed."""

    part_long_run: Floats32
    part_last_months: Floats32
    part_last_days: Floats32
    part_trend: Floats32
    part_similar_days: Floats32

    @classmethod
    def of(cls, forecast: VolatilityForecast, days: slice, volatility: Floats64) -> Self:
        linear = forecast.long_run, forecast.last_months, forecast.last_days, forecast.trend
        parts = [part[days] for part in linear]
        return cls(*(part.astype(np.float32) for part in (*parts, np.log(volatility) - sum(parts))))


class RegimeModel:
    def __init__(self, features: Features, sizes: Floats64, settings: RegimeSettings) -> None:
        prices = features.prices
        self.outcomes = prices.forward_volatility(settings.horizon)
        """The volatility that followed each row: known `horizon` rows later, and NaN until then."""
        self.thresholds = daily_thresholds(prices, settings)
        self._features, self._settings = features, settings
        self._kernel = Kernel.choose(float((features.weights**2).sum()), settings.sigma)

        if settings.sigma is None:
            predictors = build_predictors(prices, sizes, features.usual_volatility)
            every = features.settings.refit_every
            self._linear = forecast_volatility(predictors, self.outcomes, settings.horizon, every)
        else:
            # The plain PNN forecasts no level. It only judges each day by its own time.
            stress = np.log(np.ascontiguousarray(self.thresholds[:, 1]))
            self._linear = VolatilityForecast(stress, *np.zeros((3, len(prices))))
        level = self._linear.level
        self._levels = level.astype(np.float32)
        errors = log_volatility(self.outcomes) - self._levels
        self._widths = np.ones(len(prices), np.float32)
        if settings.sigma is None:
            self._widths[:] = error_widths(errors, settings.horizon)
        self._residuals = np.minimum(errors / self._widths, _LARGEST_RESIDUAL).astype(np.float32)
        highest = np.fmax.accumulate(prices.volatility(settings.horizon))
        self._ceilings = np.fmax(highest, _CEILING * np.fmax(np.exp(level), self.thresholds[:, 1]))

    def forecast(
        self, start: int, stop: int, previous: RegimeState | None
    ) -> tuple[RegimeDays, VolatilityParts]:
        """The days [start, stop). `previous` is the day before."""
        settings, days = self._settings, slice(start, stop)
        thresholds = self.thresholds[days]
        frequencies = recent_frequencies(
            self.outcomes, np.arange(start, stop), thresholds, settings.horizon
        )
        factors = np.ones_like(frequencies)
        if settings.priors is not None:
            # Rescaled outcomes can fall in a class that no recent day belongs to.
            factors = np.array(settings.priors) / np.maximum(frequencies, UNIFORM_SHARE)
        figures = SampleForecasts.empty(stop - start)

        def fill(first: int, end: int) -> None:
            part = SampleForecasts._make(column[first:end] for column in figures)
            self._sample(start + first, start + end, factors[first:end], part)

        parallel_for(fill, stop - start, _DAYS_AT_ONCE)

        costs = 1 - np.eye(3) if settings.costs is None else np.array(settings.costs, np.float64)
        regimes, ages = Decision(costs, settings.margin).choose(
            figures.probabilities,
            REGIMES.index(previous.regime) if previous else None,
            previous.regime_days if previous else 0,
        )
        similar = figures.similar_rows, figures.similar_shares
        columns: tuple[Any, ...] = (
            *figures.probabilities.T,
            *frequencies.T,
            *thresholds.T,
            *figures.volatilities.T,
            *figures.equal_weights.T.astype(np.float32),
            *(np.ma.array(values, mask=figures.similar_shares <= 0) for values in similar),
        )
        found = RegimeDays(np.array(REGIMES)[regimes], ages, *columns)
        return found, VolatilityParts.of(self._linear, days, found.volatility)

    def _sample(self, start: int, stop: int, factors: Floats64, out: SampleForecasts) -> None:
        rows = slice(self._features.oldest_row(start), stop)
        patterns = np.array(self._features.samples_of(rows).T, order="C")
        columns = self._levels, self._widths, self._residuals
        levels, widths, residuals = (column[rows] for column in columns)
        horizon, window = self._settings.horizon, self._features.window
        past = PastDays(patterns, levels, widths, residuals, self._ceilings[rows], window, horizon)
        gap, thresholds = episode_gap(horizon), self.thresholds[start:stop]
        forecast_days(past, self._kernel, gap, thresholds, factors, UNIFORM_SHARE, out)
        out.similar_rows[:] += rows.start
