"""The regime's PNN: how much each past day weighs in today's forecast."""

from typing import NamedTuple, Self

import numpy as np

from kohcore.jit import Floats32, Floats64, Ints32, jit_exact
from kohcore.pnn_layers import OrderedClasses, activities, class_sums, effective_count, least, total

SIMILAR_DAYS = 5
FULL_SAMPLE = 3000
"""With fewer matured days than this, similar days are scarce, and the kernels widen."""
_AGE_OFFSET = 60
_WIDENINGS = 40


class Bandwidths(NamedTuple):
    """A past day weighs exp(−features·‖Δfeatures‖² − level·Δlevel²) / (age + 60)^recency."""

    features: float
    level: float
    recency: float
    blur: float
    """Each outcome is spread evenly over this width of log volatility."""
    least_share: float
    """The least effective number of days, as a share of the matured ones up to `FULL_SAMPLE`."""
    adaptive: bool
    """Whether `features` and `blur` widen while there are fewer than `FULL_SAMPLE` days."""

    @classmethod
    def choose(cls, total_weight: float, sigma: float | None) -> Self:
        """The default kernel for features of that total squared weight, or the textbook's."""
        if sigma is None:
            return cls(0.9 / total_weight, 0.5, 0.7, 0.15, 0.1, True)
        return cls(sigma**-2.0, 0.0, 0.0, 1e-6, 0.0, False)


def log_ages(window: int) -> Floats32:
    """For the rows of a window before its last day, oldest first."""
    return np.log(np.arange(window - 1, 0, -1) + _AGE_OFFSET).astype(np.float32)


def episode_gap(horizon: int) -> int:
    """Days further apart than this belong to different episodes."""
    return max(40, 2 * horizon)


@jit_exact
def weigh_days(
    distances: Floats32, levels: Floats32, ages: Floats32, bandwidths: Bandwidths,
    regimes: OrderedClasses, exponents: Floats32, weights: Floats32, sums: Floats64,
) -> None:  # fmt: skip
    """Fills `exponents` and `weights` for the rows before today, which is the next in `levels`.

    The first of them have an outcome in `regimes`, and `sums` gets their class sums. The most
    similar of those weighs 1. A later row, which only the short returns can use, weighs no more.
    """
    count, matured = len(weights), len(regimes.outcomes)
    scarcity = min(1.0, matured / FULL_SAMPLE) if bandwidths.adaptive else 1.0
    a, b = np.float32(bandwidths.features * scarcity), np.float32(bandwidths.level)
    c, level = np.float32(bandwidths.recency), levels[count]
    their_ages = ages[len(ages) - count :]
    for i in range(count):
        step = levels[i] - level
        exponents[i] = a * distances[i] + b * step * step + c * their_ages[i]
    nearest = least(exponents[:matured])
    for i in range(matured, count):
        exponents[i] = max(exponents[i], nearest)
    # A day unlike any other would rest on the few that are least unlike it, often the eve of one
    # crash. So the kernel widens until enough days share the weight.
    enough, sharpness = bandwidths.least_share * min(matured, FULL_SAMPLE), 1.0
    for _ in range(_WIDENINGS):
        class_sums(exponents[:matured], np.float64(nearest), sharpness, regimes, weights, sums)
        activities(exponents[matured:], np.float64(nearest), sharpness, weights[matured:])
        if effective_count(weights[:matured]) >= enough:
            break
        sharpness *= 0.85


@jit_exact
def pick_analogues(
    distances: Floats32, exponents: Floats32, weights: Floats32,
    gap: int, rows: Ints32, shares: Floats32,
) -> None:  # fmt: skip
    """The heaviest similar rows that lie more than `gap` apart, heaviest first. Spoils `exponents`.

    A row can be heavy just for being recent. It is similar if it is the nearest, or half as far as
    the rows are on average. Where there is no further episode, the share is 0.
    """
    whole, matured = total(weights), distances[: len(weights)]
    farthest = np.float32(max(total(matured) / len(matured) / 4, np.float64(least(matured))))
    for i in range(len(matured)):
        exponents[i] = exponents[i] if matured[i] <= farthest else np.float32(np.inf)
    for place in range(len(rows)):
        nearest, best = least(exponents), len(exponents) - 1
        while best > 0 and exponents[np.uintp(best)] != nearest:
            best -= 1
        rows[place], shares[place] = best, weights[best] / whole if nearest < np.inf else 0
        for i in range(max(0, best - gap), min(len(exponents), best + gap + 1)):
            exponents[i] = np.inf
