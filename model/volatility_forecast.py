"""The linear forecast of log volatility: its inputs, its prior and its fit."""

import math
from dataclasses import dataclass

import numpy as np

from kohcore.jit import Floats64, jit_exact, jit_inline
from kohmap.features.prices import Prices, log_volatility
from kohmap.features.settings import YEAR
from kohmap.features.smoothing import ewma

_HALF_LIVES = (2, 8, 32, 128)
_TREND_HALF_LIVES = (5, 20, 60)
_LARGEST_EXCESS = 1.0
_MIDDLING = 0.33
"""A long-run volatility above this tends to come down, and one below it to rise."""
_YEARLY = math.sqrt(YEAR * math.pi / 2)
"""Turns a mean absolute daily move into a yearly volatility."""

# Volatility decays in much the same way in every market, so a short history borrows these
# coefficients and a long one moves away from them.
PRIOR = np.array([
    -0.03, 0.25, -0.20,  # a constant, the usual volatility, and how high the long-run level is
    0.15, 0.26, 0.37, 0.04,  # the sizes
    -0.10, 0.03, -0.08,  # the trends
    0.12, 0.08, 0.15,  # their strength, whichever way they point
])  # fmt: skip
_PRIOR_STRENGTH = np.array([4000.0, *[1600] * (len(PRIOR) - 1)])

_FIT_HALF_LIFE = 1000
_FITS_AT_ONCE = 72
"""At a power of two, the cells of one fit would compete for the same few places in the cache."""
_WARM_UP = 22
"""The first rows' inputs rest on too few bars to learn from."""
_PEGGED = 0.001
"""Days of a lower long-run volatility teach nothing about a floating price."""
_LARGEST_ERROR = 2.0
"""A halt or a crash gives errors of many units, which would bend the fit for years."""
_USUAL_ERROR, _USUAL_ERROR_DAYS = 0.12, 75.0
"""A market's mean squared error, and the days of evidence that this assumption counts for."""
_USUAL_MISS, _MISS_HALF_LIFE = 0.28, 500
"""The mean absolute error that goes with it, and how fast a series' own errors are forgotten."""


@dataclass(frozen=True, eq=False)
class Predictors:
    """Log volatility is expected at `long_run + inputs @ coefficients`."""

    long_run: Floats64
    """The long-run log volatility on each row."""
    inputs: Floats64
    """Shape (rows, len(PRIOR)). None depends on the size of the prices."""


@dataclass(frozen=True, eq=False)
class VolatilityForecast:
    """The terms of the expected log volatility, each as it was forecast on its own row."""

    long_run: Floats64
    last_months: Floats64
    last_days: Floats64
    trend: Floats64

    @property
    def level(self) -> Floats64:
        return self.long_run + self.last_months + self.last_days + self.trend


def build_predictors(prices: Prices, sizes: Floats64, usual: Floats64) -> Predictors:
    def level(half_life: float) -> Floats64:
        return log_volatility(_YEARLY * ewma(sizes, half_life))

    recent = [level(days) for days in _HALF_LIVES]
    # A mean of logarithms would remember a peg or a halt for many years.
    long_run = np.maximum(ewma(level(10), 500), recent[-1] - _LARGEST_EXCESS)
    returns = prices.traded_returns
    # A mean of four times as many days is half as large, and a random walk's is about 0.25.
    trends = [
        math.sqrt(days / 5) * ewma(returns, days) / (ewma(np.abs(returns), days) + 1e-300)
        for days in _TREND_HALF_LIVES
    ]
    inputs = np.array([
        np.ones(len(prices)),
        (np.log(usual) - long_run).clip(-_LARGEST_EXCESS, _LARGEST_EXCESS),
        (long_run - math.log(_MIDDLING)).clip(-0.5, 0.5),
        *(level - long_run for level in recent),
        *trends,
        *(np.abs(trend) - 0.25 for trend in trends),
    ]).T  # fmt: skip
    inputs[np.isnan(inputs)] = 0
    # The first bar has no return. It trains only if no feature needs one.
    long_run = np.concatenate([long_run[1:2], long_run[1:]])
    return Predictors(long_run, inputs)


def forecast_volatility(
    predictors: Predictors, outcomes: Floats64, horizon: int, refit_every: int
) -> VolatilityForecast:
    """Forecasts `outcomes`, each of which may be learned from `horizon` rows after its own."""
    terms = np.empty(predictors.inputs.shape[::-1])
    targets = log_volatility(outcomes) - predictors.long_run
    targets[predictors.long_run < math.log(_PEGGED)] = np.nan
    _regress(predictors.inputs, targets, horizon, min(refit_every, len(targets)), terms)
    return VolatilityForecast(
        long_run=predictors.long_run + terms[0] + terms[1] + terms[2],
        last_days=terms[3] + terms[4],
        last_months=terms[5] + terms[6],
        trend=sum(terms[8:], terms[7]),
    )


def error_widths(errors: Floats64, horizon: int) -> Floats64:
    """How widely each row's forecast may miss, relative to a usual market's.

    It lies halfway, in logarithms, between 1 and what the errors that had matured by then say.
    """
    misses = np.full(len(errors), np.nan)
    misses[_WARM_UP + horizon :] = np.abs(errors[_WARM_UP:-horizon]).clip(max=_LARGEST_ERROR)
    assumed = np.ones(int(_USUAL_ERROR_DAYS))
    record = ewma(np.concatenate([assumed, misses / _USUAL_MISS]), _MISS_HALF_LIFE)
    return np.asarray(np.sqrt(record[len(assumed) :].clip(0.5, 2)))


@jit_exact
def _regress(
    inputs: Floats64, targets: Floats64, horizon: int, refit_every: int, terms: Floats64
) -> None:
    """Ridge regression towards `PRIOR`, with old rows fading. terms = coefficients · inputs."""
    rows, size = inputs.shape
    # The normal equations, with their right-hand side as the last column.
    sums, systems = np.zeros((size, size + 1)), np.ones((size, size + 1, _FITS_AT_ONCE))
    keep = 0.5 ** (1 / _FIT_HALF_LIFE)
    squares, days = _USUAL_ERROR * _USUAL_ERROR_DAYS, _USUAL_ERROR_DAYS
    first = 0  # the row of the first of the `systems`
    for row in range(rows):
        due = row - horizon
        if due >= _WARM_UP and not math.isnan(targets[due]):
            error = targets[due]
            for a in range(size):
                error -= PRIOR[a] * inputs[due, a]
            error = min(_LARGEST_ERROR, max(-_LARGEST_ERROR, error))
            squares, days = keep * squares + error * error, keep * days + 1
            for a in range(size):
                for b in range(a, size):
                    at = np.uintp(b)  # which spares numba's test for a negative index
                    sums[a, at] = keep * sums[a, at] + inputs[due, a] * inputs[due, at]
                sums[a, size] = keep * sums[a, size] + inputs[due, a] * error
        if row % refit_every == 0:
            # Errors far smaller than a market's mean that volatility hardly changes. The prior,
            # which expects it to persist, must then give way, or it would forecast the noise.
            trust = min(1.0, max(0.1, squares / days / _USUAL_ERROR)) ** 3
            fit = np.uintp((row - first) // refit_every)
            for a in range(size):
                for b in range(a, size + 1):
                    systems[a, np.uintp(b), fit] = sums[a, np.uintp(b)]
                systems[a, a, fit] += trust * _PRIOR_STRENGTH[a]
        if row + 1 == min(rows, first + refit_every * _FITS_AT_ONCE):
            _solve(systems)
            for day in range(first, row + 1):
                fit = np.uintp((day - first) // refit_every)
                for a in range(size):
                    terms[a, day] = (PRIOR[a] + systems[a, size, fit]) * inputs[day, a]
            first = row + 1


@jit_exact
def _solve(systems: Floats64) -> None:
    """Gaussian elimination on the upper triangle, which leaves each solution in its last column.

    The last axis runs over the systems, so that one instruction serves several.
    """
    size, factors = len(systems), np.empty(_FITS_AT_ONCE)
    for a in range(size):
        for b in range(a + 1, size):
            for fit in range(len(factors)):
                factors[fit] = systems[a, b, fit] / systems[a, a, fit]
            for c in range(b, size + 1):
                _subtract(systems[b, c], factors, systems[a, c])
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            _subtract(systems[a, size], systems[a, b], systems[b, size])
        for fit in range(len(factors)):
            systems[a, size, fit] /= systems[a, a, fit]


@jit_inline
def _subtract(values: Floats64, factors: Floats64, others: Floats64) -> None:
    for fit in range(len(values)):
        values[fit] -= factors[fit] * others[fit]
