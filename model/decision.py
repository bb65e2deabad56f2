"""How probabilities become the regime that is shown."""

from dataclasses import dataclass

import numpy as np

from kohcore.jit import Floats64, Ints64


@dataclass(frozen=True, eq=False)
class Decision:
    costs: Floats64
    """costs[outcome, forecast]."""
    margin: float

    def choose(
        self, probabilities: Floats64, regime: int | None, age: int
    ) -> tuple[Ints64, Ints64]:
        """Each day's regime and its age in days, going on from yesterday's.

        The regime of least expected loss takes over once it leads by `margin` times the mean cost
        of a miss.
        """
        classes = len(self.costs)
        miss = (self.costs.sum() - classes * self.costs.trace()) / (classes * (classes - 1))
        losses = (probabilities[:, :, None] * self.costs).sum(axis=1)
        regimes, ages, lead = [], [], float(self.margin * miss)
        for loss, best in zip(losses.tolist(), losses.argmin(axis=1).tolist(), strict=True):
            if regime is None or loss[regime] - loss[best] > lead:
                regime, age = best, 0
            age += 1
            regimes.append(regime)
            ages.append(age)
        return np.array(regimes, np.int64), np.array(ages, np.int64)
