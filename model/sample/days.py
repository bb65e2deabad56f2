"""One pass over the weighted past days gives a day's probabilities and volatility.

No day depends on another's result: vectorised sums run over exactly that day's rows, and every
other sum adds its terms in order. So days can be split into batches and threads in any way.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kohcore.jit import Floats32, Floats64, Ints32, jit_exact
from kohcore.pnn_layers import OrderedClasses, squared_distances, sum_below

from .levels import VOLATILITY_LEVELS
from .outcomes import Outcomes, blur_slope, regime_probabilities, volatility_quantile
from .similarity import SIMILAR_DAYS, Kernel, pick_analogues, weigh_days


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
    window: int
    horizon: int


class SampleForecasts(NamedTuple):
    """What the sample says of each day."""

    probabilities: Floats64
    equal_weights: Floats64
    """The probabilities if all past days weighed alike."""
    volatilities: Floats64
    """At `VOLATILITY_LEVELS`."""
    similar_rows: Ints32
    similar_shares: Floats32

    @classmethod
    def empty(cls, days: int) -> Self:
        return cls(
            np.empty((days, 3)),
            np.empty((days, 3)),
            np.empty((days, len(VOLATILITY_LEVELS))),
            np.empty((days, SIMILAR_DAYS), np.int32),
            np.empty((days, SIMILAR_DAYS), np.float32),
        )


@jit_exact
def forecast_days(
    past: PastDays, kernel: Kernel, gap: int,
    thresholds: Floats64, factors: Floats64, uniform_share: float, out: SampleForecasts,
) -> None:  # fmt: skip
    """`thresholds` and `factors` (the priors over the class frequencies) hold a row a day."""
    patterns, levels, widths, residuals, ceilings, window, horizon = past
    rows, days = len(levels), len(thresholds)
    all_distances, all_weights = np.empty(rows, np.float32), np.empty(rows, np.float32)
    query, ones = np.empty(len(patterns), np.float32), np.ones(rows, np.float32)
    edges, sums, shares = np.empty(2), np.empty(3), np.empty(3)

    for day in range(days):
        today = rows - days + day
        first, stop = max(0, today + 1 - window), today + 1 - horizon
        count = stop - first
        for feature in range(len(query)):
            query[feature] = patterns[feature, today]
        squared_distances(query, patterns, all_distances[:stop])
        distances, weights = all_distances[first:stop], all_weights[:count]

        level, width = np.float64(levels[today]), np.float64(widths[today])
        for side in range(2):
            edges[side] = (math.log(thresholds[day, side]) - level) / width
        regimes = OrderedClasses(residuals[first:stop], edges, blur_slope(kernel, count))
        prior_share = kernel.prior_days / (kernel.prior_days + count)
        outcomes = Outcomes(
            regimes, level, width, thresholds[day], factors[day], uniform_share, prior_share
        )
        for side in range(2):
            sums[side] = sum_below(ones[:count], regimes, edges[side])
        sums[2] = count
        regime_probabilities(outcomes, sums, shares, out.equal_weights[day])
        weigh_days(distances, kernel, regimes, weights, sums)
        regime_probabilities(outcomes, sums, shares, out.probabilities[day])

        found = 0.0
        for k in range(len(VOLATILITY_LEVELS)):
            quantile = volatility_quantile(
                outcomes, weights, sums[2], shares, out.probabilities[day], VOLATILITY_LEVELS[k]
            )
            found = max(found, quantile)  # equal ones may differ within the search's tolerance
            out.volatilities[day, k] = min(found, ceilings[today])

        similar = out.similar_rows[day]
        pick_analogues(distances, weights, gap, similar, out.similar_shares[day])
        for place in range(SIMILAR_DAYS):
            similar[place] += first
