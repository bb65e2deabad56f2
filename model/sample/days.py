"""One pass over the weighted past days gives all of a day's regime and risk figures.

No day depends on another's result: vectorised sums run over exactly that day's rows, and every
other sum adds its terms in order. So days can be split into batches and threads in any way.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kohcore.jit import Floats32, Floats64, Ints32, jit_exact
from kohcore.pnn_layers import OrderedClasses, squared_distances, sum_below

from .levels import VAR_LEVELS, VOLATILITY_LEVELS
from .outcomes import (
    Outcomes,
    apply_priors,
    blur_slope,
    regime_probabilities,
    volatility_quantile,
)
from .returns import Returns, measure_risk
from .similarity import SIMILAR_DAYS, Bandwidths, pick_analogues, weigh_days


class PastDays(NamedTuple):
    """Consecutive rows, of which the last few are the days to forecast."""

    patterns: Floats32
    """(features, rows)."""
    levels: Floats32
    """The log volatility that was expected on each row."""
    widths: Floats32
    """How far off such forecasts had lately been, relative to a usual market's."""
    residuals: Floats32
    """Standardised: the log outcome less the level, over the width."""
    ceilings: Floats64
    """The most that a quantile of volatility can be on each row."""
    log_ages: Floats32
    """Their number is the length of the window, less one."""


class SampleForecasts(NamedTuple):
    """What the sample says of each day."""

    probabilities: Floats64
    equal_weights: Floats64
    """The probabilities if all past days weighed alike."""
    volatilities: Floats64
    """At `VOLATILITY_LEVELS`."""
    tails: Floats64
    """(days, spans, 2, 4), as `measure_risk` fills them."""
    p_fall: Floats64
    similar_rows: Ints32
    similar_shares: Floats32

    @classmethod
    def empty(cls, days: int, spans: int) -> Self:
        return cls(
            np.empty((days, 3)),
            np.empty((days, 3)),
            np.empty((days, len(VOLATILITY_LEVELS))),
            np.full((days, spans, 2, len(VAR_LEVELS) + 1), np.nan),
            np.empty(days),
            np.empty((days, SIMILAR_DAYS), np.int32),
            np.empty((days, SIMILAR_DAYS), np.float32),
        )


@jit_exact
def forecast_days(
    past: PastDays, returns: Returns, bandwidths: Bandwidths, gap: int,
    thresholds: Floats64, factors: Floats64, uniform_share: float, out: SampleForecasts,
) -> None:  # fmt: skip
    """`thresholds` and `factors` (the priors over the class frequencies) hold a row a day."""
    patterns, levels, widths, residuals, ceilings, log_ages = past
    rows, days, horizon = len(levels), len(thresholds), returns.spans[-1]
    all_exponents, all_weights = np.empty(rows, np.float32), np.empty(rows, np.float32)
    all_distances, query = np.empty(rows, np.float32), np.empty(len(patterns), np.float32)
    edges, sums, shares = np.empty(2), np.empty(3), np.empty(3)
    ones = np.ones(rows, np.float32)

    for day in range(days):
        today = rows - days + day
        first = max(0, today - len(log_ages))
        count = today + 1 - horizon - first
        exponents, recent = all_exponents[: today - first], all_weights[: today - first]
        for feature in range(len(query)):
            query[feature] = patterns[feature, today]
        squared_distances(query, patterns, all_distances[:today])
        distances, weights = all_distances[first:today], recent[:count]

        level, width = np.float64(levels[today]), np.float64(widths[today])
        for side in range(2):
            edges[side] = (math.log(thresholds[day, side]) - level) / width
        regimes = OrderedClasses(residuals[first:][:count], edges, blur_slope(bandwidths, count))
        factor, probabilities = factors[day], out.probabilities[day]
        outcomes = Outcomes(regimes, level, width, thresholds[day], factor, uniform_share)
        for side in range(2):
            sums[side] = sum_below(ones[:count], regimes, edges[side])
        sums[2] = count
        regime_probabilities(outcomes, sums, shares, out.equal_weights[day])
        weigh_days(
            distances, levels[first:], log_ages, bandwidths, regimes, exponents, recent, sums
        )
        regime_probabilities(outcomes, sums, shares, probabilities)

        similar = out.similar_rows[day]
        pick_analogues(distances, exponents[:count], weights, gap, similar, out.similar_shares[day])
        for place in range(SIMILAR_DAYS):
            similar[place] += first

        for k in range(len(VOLATILITY_LEVELS)):
            found = volatility_quantile(
                outcomes, weights, sums[2], shares, probabilities, VOLATILITY_LEVELS[k]
            )
            out.volatilities[day, k] = min(found, ceilings[today])
        if factor[0] != factor[1] or factor[1] != factor[2]:
            apply_priors(outcomes, weights, shares)
        spread = out.volatilities[day, 1] / math.exp(level)
        out.p_fall[day] = measure_risk(returns, recent, first, spread, out.tails[day])
