"""One pass over the weighted past days gives all of a day's regime and risk figures.

No day depends on another's result: vectorised sums run over exactly that day's rows, and every
other sum adds its terms in order. So days can be split into batches and threads in any way.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kohcore._pnn.kernels import squared_distances
from kohcore._runtime.jit import Floats32, Floats64, Ints32, jit_exact

from .levels import VAR_LEVELS, VOLATILITY_LEVELS
from .outcomes import Outcomes, apply_priors, blur_slope, share_out, volatility_quantile
from .returns import Returns, measure_risk
from .similarity import SIMILAR_DAYS, Bandwidths, pick_episodes, weigh_days


class PastDays(NamedTuple):
    """Consecutive rows, of which the last few are the days to forecast."""

    patterns: Floats32
    """(features, rows)."""
    levels: Floats32
    """The log volatility that was expected on each row."""
    widths: Floats32
    """How far off such forecasts had lately been, relative to a usual market's."""
    surprises: Floats32
    """The log outcome less the level, over the width."""
    ceilings: Floats64
    """The most that a quantile of volatility can be on each row."""
    log_ages: Floats32
    """Their number is the length of the window, less one."""


class Figures(NamedTuple):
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
    thresholds: Floats64, factors: Floats64, uniform_share: float, out: Figures,
) -> None:  # fmt: skip
    """`thresholds` and `factors` (the priors over the class frequencies) hold a row a day."""
    patterns, levels, widths, surprises, ceilings, log_ages = past
    rows, days, horizon = len(levels), len(thresholds), returns.spans[-1]
    all_exponents, all_weights = np.empty(rows, np.float32), np.empty(rows, np.float32)
    all_distances, query = np.empty(rows, np.float32), np.empty(len(patterns), np.float32)
    ones, shares = np.empty(rows, np.float32), np.empty(3)
    for row in range(rows):
        ones[row] = 1

    for day in range(days):
        today = rows - days + day
        first = max(0, today - len(log_ages))
        count = today + 1 - horizon - first
        exponents, recent = all_exponents[: today - first], all_weights[: today - first]
        for feature in range(len(query)):
            query[feature] = patterns[feature, today]
        squared_distances(query, patterns, all_distances[:today])
        distances, weights = all_distances[first:today], recent[:count]
        weigh_days(distances, levels[first:], log_ages, bandwidths, count, exponents, recent)
        similar = out.similar_rows[day]
        pick_episodes(distances, exponents[:count], weights, gap, similar, out.similar_shares[day])
        for place in range(SIMILAR_DAYS):
            similar[place] += first

        level, width = np.float64(levels[today]), np.float64(widths[today])
        slope = blur_slope(bandwidths, count)
        factor, probabilities = factors[day], out.probabilities[day]
        outcomes = Outcomes(
            surprises[first:], level, width, slope, thresholds[day], factor, uniform_share
        )
        share_out(outcomes, ones[:count], shares, out.equal_weights[day])
        share_out(outcomes, weights, shares, probabilities)
        for k in range(len(VOLATILITY_LEVELS)):
            found = volatility_quantile(
                outcomes, weights, shares, probabilities, VOLATILITY_LEVELS[k]
            )
            out.volatilities[day, k] = min(found, ceilings[today])
        if factor[0] != factor[1] or factor[1] != factor[2]:
            apply_priors(outcomes, weights, shares)
        spread = out.volatilities[day, 1] / math.exp(level)
        out.p_fall[day] = measure_risk(returns, recent, first, spread, out.tails[day])
