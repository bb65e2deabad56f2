"""The regime forecast of each day: the features and the linear forecast, fed to the mixture."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohcore._runtime.jit import Floats32, Floats64, Ints32, Ints64
from kohmap.features.build import Features, Period
from kohmap.features.regimes import moving_thresholds
from kohmap.features.settings import FLOOR, REGIMES
from kohmap.features.volatility import forward_volatility

from .mixture import Decision, RegimeMixture, choose_members
from .settings import RegimeSettings
from .volatility_forecast import (
    PRIOR,
    PRIOR_STRENGTH,
    build_predictors,
    fit_linear,
    linear_forecast,
)


class RegimeState(Protocol):
    """What the forecast needs of the day before."""

    @property
    def regime(self) -> str: ...
    @property
    def regime_days(self) -> int: ...
    @property
    def state(self) -> list[float]: ...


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
    analogue_rows: Ints32
    analogue_weights: Floats32
    state: Floats64
    """The members' losses, then the linear forecast's coefficients."""


class RegimeModel:
    def __init__(self, bars: pd.DataFrame, features: Features, settings: RegimeSettings) -> None:
        self.outcomes = forward_volatility(bars, settings.horizon)
        """The volatility that followed each row: known `horizon` rows later, and NaN until then."""
        self._dates, self._features, self._settings = bars.index.to_numpy(), features, settings
        self._predictors = build_predictors(bars)

    def forecast(self, start: int, stop: int, previous: RegimeState | None) -> RegimeDays:
        features, settings = self._features, self._settings
        origin = max(features.first_day, start - settings.horizon)
        thresholds = self._thresholds(range(origin, stop))
        members = choose_members(len(features.names), settings.sigma)
        mixture = RegimeMixture(members, settings.horizon, features.window, thresholds)
        if previous is not None:
            # The forecasts that mature during these days are cheaper to make again than to store.
            for period in features.periods(origin, min(start, stop - settings.horizon)):
                self._forecast_period(mixture, period, origin)
            mixture.losses[:] = previous.state[: len(mixture.losses)]
        parts = [self._forecast_period(mixture, p, origin) for p in features.periods(start, stop)]
        mixed, frequencies, states, rows, weights = map(np.concatenate, zip(*parts, strict=True))

        decision = Decision(
            None if settings.priors is None else np.array(settings.priors, np.float64),
            1 - np.eye(3) if settings.costs is None else np.array(settings.costs, np.float64),
            settings.margin,
        )
        probabilities = decision.weigh(mixed, frequencies)
        regimes, ages = decision.choose(
            probabilities,
            REGIMES.index(previous.regime) if previous else None,
            previous.regime_days if previous else 0,
        )
        figures = (*probabilities.T, *frequencies.T, *thresholds[start - origin :].T)
        analogues = (np.ma.array(values, mask=weights <= 0) for values in (rows, weights))
        return RegimeDays(np.array(REGIMES)[regimes], ages, *(*figures, *analogues, states))

    def _thresholds(self, days: range) -> Floats64:
        first_day, settings = self._features.first_day, self._settings
        if settings.cuts is not None:
            return np.full((len(days), 2), settings.cuts, np.float64)
        return moving_thresholds(self._dates, self.outcomes, days, first_day, settings.horizon)

    def _forecast_period(
        self, mixture: RegimeMixture, period: Period, origin: int
    ) -> tuple[NDArray[Any], ...]:
        long_run, inputs = self._predictors.long_run, self._predictors.inputs
        refit = self._features.last_refit(period.start)
        fitted = slice(self._features.oldest_row(refit), refit + 1 - self._settings.horizon)
        targets = np.log(np.maximum(self.outcomes[fitted], FLOOR)) - long_run[fitted]
        coefficients = fit_linear(inputs[:, fitted], targets, PRIOR, PRIOR_STRENGTH)

        rows = slice(period.offset, period.stop)
        days = mixture.forecast(
            range(period.start - origin, period.stop - origin),
            period.samples,
            long_run[rows] + linear_forecast(coefficients, inputs[:, rows]),
            np.maximum(self.outcomes[rows], FLOOR),
        )
        states = np.hstack([days.losses_by_day, np.tile(coefficients, (len(days.frequencies), 1))])
        analogues = days.analogue_rows + np.int32(period.offset)
        return days.probabilities, days.frequencies, states, analogues, days.analogue_weights
