"""From the weighted past days to the regimes' probabilities and the volatility's quantiles.

A past day's *surprise* is its log outcome less the level that was forecast for it, in widths of
that forecast's errors. At today's level and width, they can reach volatilities never seen.
"""

import math
from typing import NamedTuple

import numpy as np

from kohcore._runtime.jit import Floats32, Floats64, jit, jit_exact, jit_inline

from .similarity import AMPLE, Bandwidths, total

_BRACKET = 16.0
"""No quantile's surprise is sought beyond ± this."""
_BISECTIONS = 22
_JUST_BELOW = 1 - 1e-12


class Outcomes(NamedTuple):
    """The past days' outcomes as one day sees them."""

    surprises: Floats32
    level: float
    width: float
    slope: np.float32
    """One over the width of the blur."""
    thresholds: Floats64
    factors: Floats64
    """The priors over the class frequencies."""
    uniform_share: float


@jit_inline
def blur_slope(bandwidths: Bandwidths, matured: int) -> np.float32:
    widening = min(3.0, (AMPLE / matured) ** 0.4) if bandwidths.adaptive else 1.0
    return np.float32(1 / (bandwidths.blur * widening))


@jit_inline
def _bounds(outcomes: Outcomes) -> tuple[float, float]:
    """The surprises that would reach the two thresholds."""
    thresholds, level, width = outcomes.thresholds, outcomes.level, outcomes.width
    return (math.log(thresholds[0]) - level) / width, (math.log(thresholds[1]) - level) / width


@jit_inline
def _part_below(surprise: np.float32, bound: np.float32, slope: np.float32) -> np.float32:
    part = np.float32(0.5) + (bound - surprise) * slope
    part = part if part > np.float32(0) else np.float32(0)
    return part if part < np.float32(1) else np.float32(1)


@jit
def _weight_below(outcomes: Outcomes, weights: Floats32, bound: float) -> float:
    surprises, slope = outcomes.surprises, outcomes.slope
    found, edge = np.float32(0), np.float32(bound)
    for i in range(len(weights)):
        found += weights[i] * _part_below(surprises[i], edge, slope)
    return np.float64(found)


@jit_inline
def _mean_factor(factors: Floats64, shares: Floats64) -> float:
    return float(shares[0] * factors[0] + shares[1] * factors[1] + shares[2] * factors[2])


@jit_exact
def share_out(
    outcomes: Outcomes, weights: Floats32, shares: Floats64, probabilities: Floats64
) -> None:
    """Each regime's share of the weight, and its probability after the priors and smoothing."""
    whole, bounds = total(weights), _bounds(outcomes)
    low = min(1.0, _weight_below(outcomes, weights, bounds[0]) / whole)
    high = min(1.0, max(low, _weight_below(outcomes, weights, bounds[1]) / whole))
    shares[0], shares[1], shares[2] = low, high - low, 1 - high
    mean, uniform = _mean_factor(outcomes.factors, shares), outcomes.uniform_share
    for regime in range(3):
        weighed = shares[regime] * outcomes.factors[regime] / mean
        probabilities[regime] = (1 - uniform) * weighed + uniform / 3


@jit_exact
def volatility_quantile(
    outcomes: Outcomes, weights: Floats32, shares: Floats64, probabilities: Floats64, level: float
) -> float:
    """The probabilities choose the quantile's regime, and the sample its place in that regime.

    So the two cannot disagree, whatever the priors.
    """
    regime, passed, bounds = 0, 0.0, _bounds(outcomes)
    while regime < 2 and level >= probabilities[regime]:
        level -= probabilities[regime]
        passed += shares[regime]
        regime += 1
    goal = (passed + shares[regime] * level / probabilities[regime]) * total(weights)
    low = bounds[regime - 1] if regime > 0 else -_BRACKET
    high = bounds[regime] if regime < 2 else _BRACKET
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _weight_below(outcomes, weights, middle) < goal:
            low = middle
        else:
            high = middle
    volatility = math.exp(outcomes.level + outcomes.width * (low + high) / 2)
    # Rounding must not carry it over a threshold.
    if regime < 2:
        volatility = min(volatility, outcomes.thresholds[regime] * _JUST_BELOW)
    if regime > 0:
        volatility = max(volatility, outcomes.thresholds[regime - 1])
    return volatility


@jit_exact
def apply_priors(outcomes: Outcomes, weights: Floats32, shares: Floats64) -> None:
    """Moves weight between the regimes' days as the priors move probability, keeping the total."""
    surprises, factors, bounds = outcomes.surprises, outcomes.factors, _bounds(outcomes)
    mean = _mean_factor(factors, shares)
    calm, normal, stress = factors[0] / mean, factors[1] / mean, factors[2] / mean
    for i in range(len(weights)):
        low = _part_below(surprises[i], np.float32(bounds[0]), outcomes.slope)
        high = _part_below(surprises[i], np.float32(bounds[1]), outcomes.slope)
        weights[i] *= low * calm + (high - low) * normal + (1 - high) * stress
