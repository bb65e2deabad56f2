"""The regime call: several PNNs over past days, weighted by their matured record.

Most of them first rescale each past day's outcome by a linear forecast, so a call can reach
volatilities that the past never did. As their kernels widen, they become that linear model.
"""

from dataclasses import dataclass

import numpy as np

from kohcore._calls_kernels import Members, Past, RegimeDays, mix_members
from kohcore._jit import Floats32, Floats64, Ints64

ANALOGUES = 5
_UNIFORM_SHARE = 0.01
_RECORD_HALF_LIFE = 750
_FIT_HALF_LIFE = 1000
_AGE_OFFSET = 60

# Likeness (per mean squared feature), level, recency, rescaled, prior share. The last two take over
# where volatility returns to a fixed level, or cannot be forecast at all.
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
    likeness, level, recency, rescaled, prior = table.T
    return Members(
        (likeness / features).astype(np.float32),
        level.astype(np.float32),
        recency.astype(np.float32),
        rescaled.astype(np.int64),
        prior.copy(),
    )


def learning_rate(horizon: int) -> float:
    """How fast shares follow the record. Outcomes overlap, so `horizon` count as about one."""
    return 1.5 / horizon


def episode_gap(horizon: int) -> int:
    """Days further apart than this belong to different episodes."""
    return max(40, 2 * horizon)


def linear_forecast(coefficients: Floats64, inputs: Floats64) -> Floats64:
    """`coefficients @ inputs`, but rounded the same way whatever the number of rows or threads."""
    total = np.zeros(inputs.shape[1])
    for coefficient, values in zip(coefficients, inputs, strict=True):
        total += coefficient * values
    return total


def fit_linear(
    inputs: Floats64, targets: Floats64, prior: Floats64, strength: Floats64
) -> Floats64:
    """Ridge regression towards `prior`, with old rows fading. `inputs` is (inputs, rows)."""
    weighted = inputs * np.exp2(np.arange(1 - len(targets), 1) / _FIT_HALF_LIFE)
    # A peg or a halt gives errors of many units, which would bend the fit for years.
    errors = np.clip(targets - linear_forecast(prior, inputs), -2, 2)
    # Not matrix products: BLAS rounds differently on different numbers of threads.
    gram = np.array([(weighted * values).sum(axis=1) for values in inputs])
    change = np.linalg.solve(gram + np.diag(strength), (weighted * errors).sum(axis=1))
    return np.asarray(prior + change)


class RegimeMixture:
    """Calls consecutive days, a stretch at a time, and keeps the members' record."""

    def __init__(self, members: Members, horizon: int, window: int, cuts: Floats64) -> None:
        """`cuts` holds a pair for each day that will be called or recalled."""
        self.record = np.zeros(len(members.prior))
        self._members, self._horizon = members, horizon
        self._cuts = np.concatenate([np.full((horizon, 2), np.nan), cuts])
        self._forecasts = np.full((len(self._cuts), len(self.record), 3), np.nan)
        ages = np.arange(window - 1, horizon - 1, -1)
        self._log_ages = np.log(ages + _AGE_OFFSET).astype(np.float32)

    def call(
        self, days: range, samples: Floats32, expected: Floats64, outcomes: Floats64
    ) -> RegimeDays:
        """Calls `days` (positions in `cuts`), which are the last rows of the three arrays.

        `expected` forecasts the logarithm of `outcomes`, which must be positive where matured.
        """
        count = len(days)
        past = Past(
            np.array(samples.T, order="C"),
            expected.astype(np.float32),
            (np.log(outcomes) - expected).astype(np.float32),
            outcomes,
            self._log_ages,
            self._horizon,
        )
        out = RegimeDays(
            np.zeros((count, 3)),
            np.empty((count, 3)),
            np.empty((count, len(self.record))),
            np.empty((count, ANALOGUES), np.int32),
            np.empty((count, ANALOGUES), np.float32),
        )
        mix_members(
            past,
            self._members,
            self._cuts[days.start :],
            self._forecasts[days.start :],
            self.record,
            0.5 ** (1 / _RECORD_HALF_LIFE),
            learning_rate(self._horizon),
            episode_gap(self._horizon),
            out,
        )
        return out


def hedge(probabilities: Floats64, classes: int | Ints64) -> Floats64:
    """Mixes in a little of the uniform distribution, so that nothing is called impossible."""
    return (1 - _UNIFORM_SHARE) * probabilities + _UNIFORM_SHARE / classes


@dataclass(frozen=True, eq=False)
class Decision:
    """How probabilities become a call."""

    priors: Floats64 | None
    costs: Floats64
    """costs[outcome, call]."""
    margin: float

    def weigh(self, probabilities: Floats64, frequencies: Floats64) -> Floats64:
        """The final probabilities: under the given priors, in place of the class frequencies."""
        if self.priors is not None:
            # Rescaled outcomes can fall in a class that no training day belongs to.
            weighed = probabilities * self.priors / np.maximum(frequencies, _UNIFORM_SHARE)
            probabilities = weighed / weighed.sum(axis=1, keepdims=True)
        return hedge(probabilities, len(self.costs))

    def calls(self, probabilities: Floats64, call: int | None, age: int) -> tuple[Ints64, Ints64]:
        """Each day's call and its age in days, going on from yesterday's.

        The call of least expected loss takes over once it leads by `margin` times the mean cost of
        a miss.
        """
        classes = len(self.costs)
        miss = (self.costs.sum() - classes * self.costs.trace()) / (classes * (classes - 1))
        losses = (probabilities[:, :, None] * self.costs).sum(axis=1)
        calls, ages = [], []
        for loss, best in zip(losses.tolist(), losses.argmin(axis=1).tolist(), strict=True):
            if call is None or loss[call] - loss[best] > self.margin * miss:
                call, age = best, 0
            age += 1
            calls.append(call)
            ages.append(age)
        return np.array(calls, np.int64), np.array(ages, np.int64)
