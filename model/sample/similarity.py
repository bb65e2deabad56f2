"""The regime's PNN: how much each past day weighs in today's forecast."""

from typing import NamedTuple, Self

import numpy as np

from kohcore.jit import Floats32, Floats64, Ints32, jit_exact
from kohcore.pnn_layers import OrderedClasses, class_sums, effective_count, least, total

SIMILAR_DAYS = 5
FULL_SAMPLE = 3000
"""With fewer matured days than this, similar days are scarce, and the kernels widen."""
_WIDENINGS = 40


class Kernel(NamedTuple):
    """A past day weighs exp(−sharpness·‖Δfeatures‖²)."""

    sharpness: float
    blur: float
    """Each outcome is spread evenly over this width of log volatility."""
    least_share: float
    """The least effective number of days, as a share of the matured ones up to `FULL_SAMPLE`."""
    prior_days: float
    """The days of evidence that a usual market's outcomes count for beside the series' own."""
    adaptive: bool
    """Whether the kernel and the blur widen while there are fewer than `FULL_SAMPLE` days."""

    @classmethod
    def choose(cls, total_weight: float, sigma: float | None) -> Self:
        """The default for features of that total squared weight, or the textbook's."""
        if sigma is None:
            return cls(0.75 / total_weight, 0.15, 0.1, 2000.0, True)
        return cls(sigma**-2.0, 1e-6, 0.0, 0.0, False)


def episode_gap(horizon: int) -> int:
    """Days further apart than this belong to different episodes."""
    return max(40, 2 * horizon)


@jit_exact
def weigh_days(
    distances: Floats32, kernel: Kernel, regimes: OrderedClasses, weights: Floats32, sums: Floats64
) -> None:
    """Fills the matured days' `weights`, of which the greatest is 1, and their class `sums`."""
    matured, nearest = len(distances), np.float64(least(distances))
    sharpness = kernel.sharpness * (min(1.0, matured / FULL_SAMPLE) if kernel.adaptive else 1.0)
    # A day unlike any other would rest on the few that are least unlike it, often the eve of one
    # crash. So the kernel widens until enough days share the weight.
    for _ in range(_WIDENINGS):
        class_sums(distances, nearest, sharpness, regimes, weights, sums)
        if effective_count(weights) >= kernel.least_share * min(matured, FULL_SAMPLE):
            break
        sharpness *= 0.85


@jit_exact
def pick_analogues(
    distances: Floats32, weights: Floats32, gap: int, rows: Ints32, shares: Floats32
) -> None:
    """The nearest rows that lie more than `gap` apart, nearest first. Spoils `distances`.

    All but the first must be at most half as far as the rows are on average. Where there is no
    further episode, the share is 0.
    """
    whole, count = total(weights), len(distances)
    farthest = max(total(distances) / count / 4, np.float64(least(distances)))
    for place in range(len(rows)):
        nearest, last = least(distances), np.int32(0)
        # The last of the nearest, as a maximum: a loop that stops early would not vectorise.
        for i in range(count):
            row = np.int32(i if distances[i] == nearest else 0)
            last = row if row > last else last
        best = int(last)
        rows[place], shares[place] = best, weights[best] / whole if nearest <= farthest else 0
        for i in range(max(0, best - gap), min(count, best + gap + 1)):
            distances[i] = np.inf
