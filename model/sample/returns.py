"""From the weighted past days to the price's range, the chance of a fall, VaR and shortfall.

Each past day's return is divided by the volatility forecast of its own time and multiplied by
today's: filtered historical simulation, with the PNN's weights. A few hundred days cannot show a
1% tail, so Student's t distribution joins them as a fixed number of days' worth of evidence.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kohcore.jit import Floats32, Floats64, Ints32, Ints64, jit, jit_exact, jit_inline
from kohcore.pnn_layers import effective_count, total

from .levels import FALL, VAR_LEVELS

_SHORTFALL_LEVEL = 0.025
_LARGEST = 20.0
"""In deviations. The end of a peg measures thousands, which says nothing about a floating price."""
_PLAUSIBLE = 3.0
"""In deviations. A rescaled return may be larger only up to the largest move so far."""

_PRIOR_DAYS = 50.0
"""For a one-day return. Longer ones overlap, so the prior counts √span times as much for them."""
_PRIOR_SCALE = 1.2 / math.sqrt(2)
"""t with 4 degrees of freedom has a variance of 2; the rest allows for errors of the forecast."""
_PRIOR_POINTS = 1000
_CONTINUITY_CORRECTION = 0.5826
"""A level watched only at the closes acts as if it lay this many daily deviations further away."""


def _prior_sample() -> Floats64:
    """Evenly spaced quantiles of the scaled t distribution, which have a closed form."""
    levels = (np.arange(_PRIOR_POINTS) + 0.5) / _PRIOR_POINTS
    root = np.sqrt(4 * levels * (1 - levels))
    sizes = 2 * np.sqrt(np.cos(np.arccos(root) / 3) / root - 1)
    return np.asarray(_PRIOR_SCALE * np.sign(levels - 0.5) * sizes)


def move_limits(log_closes: Floats64, spans: Ints64, deviations: Floats64) -> Floats64:
    """(spans, rows): the largest rescaled return that each row admits, in its deviations."""
    before = log_closes[np.maximum(np.arange(len(log_closes)) - spans[:, None], 0)]
    largest = np.maximum.accumulate(np.abs(log_closes - before), axis=1)
    return np.asarray(np.maximum(largest / deviations, _PLAUSIBLE))


class Returns(NamedTuple):
    """The log returns that followed consecutive rows, in units of each row's forecast deviation.

    They are sorted once for many days. A day passes over the rows that it may not use, and ties
    stay in the order of their rows, so its sums do not depend on what else was sorted.
    """

    spans: Ints64
    """In days. The last is the horizon."""
    deviations: Floats64
    """(spans, rows): the forecast standard deviation of each return."""
    limits: Floats64
    ordered: Floats32
    """(spans, 2, rows): the returns from the least up, then their negatives from the least up."""
    rows: Ints32
    """The row of each of those."""
    lowest: Floats32
    """For each row, the return to the lowest close within the horizon."""
    prior: Floats64

    @classmethod
    def following(
        cls, log_closes: Floats64, spans: Ints64, deviations: Floats64, limits: Floats64
    ) -> Self:
        count, horizon = len(log_closes), int(spans[-1])
        # No day uses a return that ends after the last row, so any value can fill its place.
        padded = np.pad(log_closes, (0, spans.max()), "edge")
        ahead = sliding_window_view(padded, count)
        ends = (ahead[spans] - log_closes) / deviations
        lowest = (ahead[1 : horizon + 1].min(axis=0) - log_closes) / deviations[-1]
        scaled, lowest = (z.clip(-_LARGEST, _LARGEST).astype(np.float32) for z in (ends, lowest))
        rows = scaled.argsort(axis=1, kind="stable").astype(np.int32)
        ordered = np.take_along_axis(scaled, rows, axis=1)
        return cls(
            spans,
            np.ascontiguousarray(deviations),
            np.ascontiguousarray(limits),
            np.stack([ordered, -ordered[:, ::-1]], axis=1),
            np.stack([rows, rows[:, ::-1]], axis=1),
            lowest,
            _prior_sample(),
        )


@jit_exact
def measure_risk(
    returns: Returns, weights: Floats32, first: int, spread: float, tails: Floats64
) -> float:
    """The chance of a 10% fall. `weights` are of the rows from `first` up to today, the next.

    Fills `tails` (spans, 2, 4), for the lower and the upper tail, with the price ratio at each of
    `VAR_LEVELS` and the mean ratio beyond 2.5%. `spread` multiplies the prior.
    """
    today, chance = first + len(weights), 0.0
    for k in range(len(returns.spans)):
        span, deviation = returns.spans[k], returns.deviations[k, today]
        known = weights[: max(0, len(weights) + 1 - span)]
        days, limit = effective_count(known), returns.limits[k, today]
        prior_share = 1 / (1 + days / (_PRIOR_DAYS * math.sqrt(span)))
        unit = (1 - prior_share) / total(known) if days else 0.0
        for side in range(2):
            _tail_quantiles(
                returns.ordered[k, side], returns.rows[k, side], known, first, unit, limit,
                returns.prior, spread, prior_share, deviation * (1 - 2 * side), tails[k, side],
            )  # fmt: skip
        if k == len(returns.spans) - 1:
            bound = math.log(FALL) / deviation
            chance = unit * _weight_at_most(returns.lowest[first:], known, np.float32(bound))
            chance += prior_share * _prior_barrier_probability(bound / spread, span)
    return min(1.0, chance)


@jit_inline
def _tail_quantiles(
    ordered: Floats32, rows: Ints32, weights: Floats32, first: int, unit: float, limit: float,
    prior: Floats64, spread: float, prior_share: float, deviation: float, out: Floats64,
) -> None:  # fmt: skip
    """Merges the past days and the prior from the far end, until the last level is reached."""
    i = j = reached = 0
    mass = beyond = 0.0
    while reached < len(VAR_LEVELS) and j < len(prior):
        if i < len(ordered) and max(np.float64(ordered[i]), -limit) < prior[j] * spread:
            value, row = max(np.float64(ordered[i]), -limit), rows[i] - first
            weight = unit * weights[row] if 0 <= row < len(weights) else 0.0
            i += 1
        else:
            value, weight = prior[j] * spread, prior_share / len(prior)
            j += 1
        if weight > 0 and mass < _SHORTFALL_LEVEL:
            beyond += min(weight, _SHORTFALL_LEVEL - mass) * math.exp(value * deviation)
        mass += weight
        while reached < len(VAR_LEVELS) and mass >= VAR_LEVELS[reached]:
            out[reached] = math.exp(value * deviation)
            reached += 1
    out[len(VAR_LEVELS)] = beyond / _SHORTFALL_LEVEL


@jit
def _weight_at_most(values: Floats32, weights: Floats32, bound: np.float32) -> float:
    found = np.float32(0)
    for i in range(len(weights)):
        weight = weights[i]
        found += weight if values[i] <= bound else np.float32(0)
    return np.float64(found)


@jit_inline
def _prior_barrier_probability(bound: float, span: int) -> float:
    """By the reflection principle, twice the chance of ending beyond the bound."""
    t = (bound - _CONTINUITY_CORRECTION / math.sqrt(span)) / _PRIOR_SCALE
    sine = t / math.sqrt(4 + t * t)
    return (1 + sine) ** 2 * (2 - sine) / 2
