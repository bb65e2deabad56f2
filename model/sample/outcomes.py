"""From the weighted past days to the regimes' probabilities and the volatility's quantiles.

A past day's standardised residual is its log outcome less the level that was forecast for it, in
widths of that forecast's errors. At today's level and width, it can reach volatilities never seen.
"""

import math
from typing import NamedTuple

import numpy as np

from kohcore.jit import Floats32, Floats64, jit_exact, jit_inline
from kohcore.pnn_layers import OrderedClasses, sum_below

from .similarity import FULL_SAMPLE, Kernel

_BRACKET = 16.0
"""No quantile's residual is sought beyond ± this."""
_TOLERANCE = 1e-5
_SECANT_TRIES, _BISECTIONS = 8, 24
_JUST_BELOW = 1 - 1e-12
USUAL_RESIDUALS = (1.75, -0.17, 0.22)
"""A usual market's follow the generalised logistic distribution of this shape, place and scale."""


class Outcomes(NamedTuple):
    """The past days' outcomes as one day sees them."""

    regimes: OrderedClasses
    """The past days' residuals, cut by those that would reach the two thresholds."""
    level: float
    width: float
    thresholds: Floats64
    factors: Floats64
    """The priors over the class frequencies."""
    uniform_share: float
    prior_share: float
    """How much of the distribution is a usual market's."""


@jit_inline
def blur_slope(kernel: Kernel, matured: int) -> np.float32:
    """One over the width of the blur."""
    widening = min(3.0, (FULL_SAMPLE / matured) ** 0.4) if kernel.adaptive else 1.0
    return np.float32(1 / (kernel.blur * widening))


@jit_inline
def _share_below(outcomes: Outcomes, edge: float, own_share: float) -> float:
    shape, place, scale = USUAL_RESIDUALS
    usual = (1 + math.exp((place - edge) / scale)) ** -shape
    return float(own_share + outcomes.prior_share * (usual - own_share))


@jit_exact
def regime_probabilities(
    outcomes: Outcomes, sums: Floats64, shares: Floats64, probabilities: Floats64
) -> None:
    """From the class sums: each regime's share, and its probability after priors and smoothing."""
    edges, factors, uniform = outcomes.regimes.edges, outcomes.factors, outcomes.uniform_share
    low = min(1.0, _share_below(outcomes, edges[0], sums[0] / sums[2]))
    high = min(1.0, max(low, _share_below(outcomes, edges[1], sums[1] / sums[2])))
    shares[0], shares[1], shares[2] = low, high - low, 1 - high
    mean = shares[0] * factors[0] + shares[1] * factors[1] + shares[2] * factors[2]
    for regime in range(3):
        weighed = shares[regime] * factors[regime] / mean
        probabilities[regime] = (1 - uniform) * weighed + uniform / 3


@jit_exact
def volatility_quantile(
    outcomes: Outcomes, weights: Floats32, whole: float,
    shares: Floats64, probabilities: Floats64, level: float,
) -> float:  # fmt: skip
    """The probabilities choose the quantile's regime, and the sample its place in that regime.

    So the two cannot disagree, whatever the priors. `whole` is the sum of the weights.
    """
    regime, passed, edges = 0, 0.0, outcomes.regimes.edges
    while regime < 2 and level >= probabilities[regime]:
        level -= probabilities[regime]
        passed += shares[regime]
        regime += 1
    goal = passed + shares[regime] * level / probabilities[regime]
    low = edges[regime - 1] if regime > 0 else -_BRACKET
    high = edges[regime] if regime < 2 else _BRACKET
    residual = _find_residual(outcomes, weights, whole, goal, low, high)
    volatility = math.exp(outcomes.level + outcomes.width * residual)
    # Rounding must not carry it over a threshold.
    if regime < 2:
        volatility = min(volatility, outcomes.thresholds[regime] * _JUST_BELOW)
    if regime > 0:
        volatility = max(volatility, outcomes.thresholds[regime - 1])
    return volatility


@jit_inline
def _find_residual(
    outcomes: Outcomes, weights: Floats32, whole: float, goal: float, low: float, high: float
) -> float:
    """The residual from `low` to `high` below which the share `goal` lies.

    Log odds are nearly linear in it, so the secant method needs few passes over the sample. Where
    it makes no headway, as on the steps of a sample without blur, bisection takes over.
    """
    _, place, scale = USUAL_RESIDUALS
    wanted = np.log(goal / (1 - goal))
    last_residual = last_miss = np.nan
    residual = min(high, max(low, place + scale * wanted))
    for attempt in range(_SECANT_TRIES + _BISECTIONS):
        own_share = sum_below(weights, outcomes.regimes, residual) / whole
        share = _share_below(outcomes, residual, own_share)
        low, high = (residual, high) if share < goal else (low, residual)
        miss = np.log(share / (1 - share)) - wanted
        if abs(miss) < _TOLERANCE or high - low < _TOLERANCE:
            break
        step = miss * ((residual - last_residual) / (miss - last_miss) if attempt else scale)
        last_residual, last_miss = residual, miss
        is_safe = attempt < _SECANT_TRIES and low < residual - step < high
        residual = residual - step if is_safe else (low + high) / 2
    return residual
