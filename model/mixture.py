"""The regime forecast: several PNNs over past days, weighted by their matured losses.

Most of them first rescale each past day's outcome by a linear forecast, so a forecast can reach
volatilities that the past never did. As their kernels widen, they become that linear model.
"""

from dataclasses import dataclass

import numpy as np

from kohcore._runtime.jit import Floats32, Floats64, Ints64

from .evaluation.scoring import UNIFORM_SHARE, smooth
from .kernels import Members, MixtureDays, TrainingRows, mix_members

ANALOGUES = 5
_LOSS_HALF_LIFE = 750
_AGE_OFFSET = 60

# Similarity (per mean squared feature), level, recency, rescaled, prior share. The last two take
# over where volatility returns to a fixed level, or cannot be forecast at all.
_MEMBERS = (
    (0.5, 0, 0.5, 1, 1.0),
    (2.0, 0, 1.0, 1, 1.0),
    (4.0, 0, 0.3, 1, 1.0),
    (1.0, 30, 0.0, 0, 0.2),
    (0.5, 0, 0.0, 0, 0.03),
)


def choose_members(features: int, sigma: float | None) -> Members:
    """The default members or, given σ, the textbook's one PNN."""
    table = np.array(_MEMBERS if sigma is None else [(features / sigma**2, 0, 0, 0, 1)], np.float64)
    similarity, level, recency, rescaled, prior = table.T
    return Members(
        (similarity / features).astype(np.float32),
        level.astype(np.float32),
        recency.astype(np.float32),
        rescaled.astype(np.int64),
        prior.copy(),
    )


def learning_rate(horizon: int) -> float:
    """How fast shares follow the losses. Outcomes overlap, so `horizon` count as about one."""
    return 1.5 / horizon


def episode_gap(horizon: int) -> int:
    """Days further apart than this belong to different episodes."""
    return max(40, 2 * horizon)


class RegimeMixture:
    """Forecasts consecutive days, a stretch at a time, and keeps the members' losses."""

    def __init__(self, members: Members, horizon: int, window: int, thresholds: Floats64) -> None:
        """`thresholds` holds a pair for each day that will be forecast."""
        self.losses = np.zeros(len(members.prior))
        self._members, self._horizon = members, horizon
        self._thresholds = np.concatenate([np.full((horizon, 2), np.nan), thresholds])
        self._forecasts = np.full((len(self._thresholds), len(self.losses), 3), np.nan)
        ages = np.arange(window - 1, horizon - 1, -1)
        self._log_ages = np.log(ages + _AGE_OFFSET).astype(np.float32)

    def forecast(
        self, days: range, samples: Floats32, expected: Floats64, outcomes: Floats64
    ) -> MixtureDays:
        """Forecasts `days` (positions in `thresholds`), the last rows of the three arrays.

        `expected` forecasts the logarithm of `outcomes`, which must be positive where matured.
        """
        count = len(days)
        past = TrainingRows(
            np.array(samples.T, order="C"),
            expected.astype(np.float32),
            (np.log(outcomes) - expected).astype(np.float32),
            outcomes,
            self._log_ages,
            self._horizon,
        )
        out = MixtureDays(
            np.zeros((count, 3)),
            np.empty((count, 3)),
            np.empty((count, len(self.losses))),
            np.empty((count, ANALOGUES), np.int32),
            np.empty((count, ANALOGUES), np.float32),
        )
        mix_members(
            past,
            self._members,
            self._thresholds[days.start :],
            self._forecasts[days.start :],
            self.losses,
            0.5 ** (1 / _LOSS_HALF_LIFE),
            learning_rate(self._horizon),
            episode_gap(self._horizon),
            out,
        )
        return out


@dataclass(frozen=True, eq=False)
class Decision:
    """How probabilities become a forecast."""

    priors: Floats64 | None
    costs: Floats64
    """costs[outcome, forecast]."""
    margin: float

    def weigh(self, probabilities: Floats64, frequencies: Floats64) -> Floats64:
        """The final probabilities: under the given priors, in place of the class frequencies."""
        if self.priors is not None:
            # Rescaled outcomes can fall in a class that no training day belongs to.
            weighed = probabilities * self.priors / np.maximum(frequencies, UNIFORM_SHARE)
            probabilities = weighed / weighed.sum(axis=1, keepdims=True)
        return smooth(probabilities)

    def choose(
        self, probabilities: Floats64, regime: int | None, age: int
    ) -> tuple[Ints64, Ints64]:
        """Each day's forecast and its age in days, going on from yesterday's.

        The regime of least expected loss takes over once it leads by `margin` times the mean cost
        of a miss.
        """
        classes = len(self.costs)
        miss = (self.costs.sum() - classes * self.costs.trace()) / (classes * (classes - 1))
        losses = (probabilities[:, :, None] * self.costs).sum(axis=1)
        regimes, ages = [], []
        for loss, best in zip(losses.tolist(), losses.argmin(axis=1).tolist(), strict=True):
            if regime is None or loss[regime] - loss[best] > self.margin * miss:
                regime, age = best, 0
            age += 1
            regimes.append(regime)
            ages.append(age)
        return np.array(regimes, np.int64), np.array(ages, np.int64)
