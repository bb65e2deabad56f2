"""The linear forecast of log volatility: its inputs, its prior and its fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.features.volatility import (
    ewma,
    ewma_volatility,
    has_range,
    log_returns,
    log_volatility,
    range_variance,
)

_HALF_LIVES = (2, 8, 32, 128)
_RANGE_SHARE = 0.75
_FIT_HALF_LIFE = 1000
_TINY = 1e-300

# For a constant, the four half-lives and the recent direction. Volatility decays in much the same
# way in every market, so a short history borrows these and a long one moves away from them.
PRIOR = np.array([-0.03, 0.17, 0.35, 0.24, 0.03, -0.07])
PRIOR_STRENGTH = np.array([200.0, 500, 500, 500, 500, 500])


@dataclass(frozen=True, eq=False)
class Predictors:
    """Log volatility is expected at `long_run + coefficients @ inputs`."""

    long_run: NDArray[np.float64]
    """The long-run log volatility on each row."""
    inputs: NDArray[np.float64]
    """Shape (len(PRIOR), rows). None depends on the size of the prices or of their moves."""


def build_predictors(bars: pd.DataFrame) -> Predictors:
    returns = log_returns(bars)
    long_run = ewma(log_volatility(ewma_volatility(returns**2, 10)), 500)
    variance = _daily_variance(bars, returns**2)
    excesses = [log_volatility(ewma_volatility(variance, days)) - long_run for days in _HALF_LIVES]
    direction = ewma(returns, 5) / (ewma(np.abs(returns), 5) + _TINY)
    inputs = np.array([np.ones(len(bars)), *excesses, direction])
    # The first bar has no return. It trains only if no feature needs one.
    long_run = np.concatenate([long_run[1:2], long_run[1:]])
    return Predictors(long_run, np.nan_to_num(inputs))


def _daily_variance(bars: pd.DataFrame, squares: NDArray[np.float64]) -> NDArray[np.float64]:
    """The squared return, mostly replaced by the less noisy range where the bar has one.

    A range leaves out the overnight move, and an index's range is narrowed by stale quotes, by
    amounts that change over the years. So ranges are first brought to the recent level of returns.
    """
    ranged = has_range(bars) & ~np.isnan(squares)
    ranges = np.where(ranged, range_variance(bars), 0)
    level = ewma(np.where(ranged, squares, 0), 120) / (ewma(ranges, 120) + _TINY)
    return np.where(ranged, _RANGE_SHARE * level * ranges + (1 - _RANGE_SHARE) * squares, squares)


def linear_forecast(
    coefficients: NDArray[np.float64], inputs: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`coefficients @ inputs`, but rounded the same way whatever the number of rows or threads."""
    total = np.zeros(inputs.shape[1])
    for coefficient, values in zip(coefficients, inputs, strict=True):
        total += coefficient * values
    return total


def fit_linear(
    inputs: NDArray[np.float64],
    targets: NDArray[np.float64],
    prior: NDArray[np.float64],
    strength: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Ridge regression towards `prior`, with old rows fading. `inputs` is (inputs, rows)."""
    weighted = inputs * np.exp2(np.arange(1 - len(targets), 1) / _FIT_HALF_LIFE)
    # A peg or a halt gives errors of many units, which would bend the fit for years.
    errors = np.clip(targets - linear_forecast(prior, inputs), -2, 2)
    # Not matrix products: BLAS rounds differently on different numbers of threads.
    gram = np.array([(weighted * values).sum(axis=1) for values in inputs])
    change = np.linalg.solve(gram + np.diag(strength), (weighted * errors).sum(axis=1))
    return np.asarray(prior + change)
