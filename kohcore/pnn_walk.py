"""A PNN walked forward in time: each query sees only the labels that were known on its day."""

from dataclasses import dataclass

import numpy as np

from .jit import Floats32, Floats64, Ints64, jit_exact
from .pnn_layers import activities, least, squared_distances

__all__ = ["WalkForwardPNN"]


@dataclass(frozen=True, eq=False)
class WalkForwardPNN:
    """A time series of samples, some of whose rows get a label after any delay.

    `rows`, `labels` and `known` have an entry for each label. Their values are not checked.
    """

    samples: Floats32
    """(rows, features)."""
    rows: Ints64
    labels: Ints64
    """From 0 to `classes` − 1."""
    known: Ints64
    """The row from which each label may be used."""
    classes: int
    window: int
    """A day uses the labels of this many rows, which end with its own."""

    def class_sums(
        self, queries: Ints64, days: Ints64, sharpness: Floats64, purge: int = 0
    ) -> tuple[Floats64, Floats64]:
        """The sums (queries, sharpnesses, classes), and each query's least squared distance.

        Query q is the row `queries[q]` as seen on the row `days[q]`, without the labels within
        `purge` rows of its own. A sum is Σ exp(−sharpness·(distance − least)), where sharpness is
        1/σ². A query that sees no label has sums of 0 and an infinite distance.
        """
        samples = np.asarray(self.samples, np.float32)
        sums = np.zeros((len(queries), len(sharpness), self.classes))
        nearest = np.empty(len(queries))
        order = np.argsort(self.labels, kind="stable")
        rows, starts = self.rows[order], self.labels[order].searchsorted(range(self.classes + 1))
        _add_known(
            np.array(samples[rows].T, order="C"), rows, starts, self.known[order],
            np.array(samples[queries], order="C"), queries, days,
            purge, self.window, sharpness, sums, nearest,
        )  # fmt: skip
        return sums, nearest


@jit_exact
def _add_known(
    patterns: Floats32, rows: Ints64, starts: Ints64, known: Ints64,
    queries: Floats32, query_rows: Ints64, days: Ints64,
    purge: int, window: int, sharpness: Floats64, sums: Floats64, nearest: Floats64,
) -> None:  # fmt: skip
    """The patterns are sorted by class, so that a class's sum can stay in a register."""
    distances, active = np.empty(len(known), np.float32), np.empty(len(known), np.float32)
    for q in range(len(queries)):
        row, day = query_rows[q], days[q]
        squared_distances(queries[q], patterns, distances)
        for i in range(len(known)):
            unseen = (known[i] > day) | (rows[i] <= day - window)
            if unseen | (abs(rows[i] - row) <= purge):
                distances[i] = np.inf
        closest = np.float64(least(distances))
        nearest[q] = closest
        if closest == np.inf:
            continue
        for s in range(len(sharpness)):
            activities(distances, closest, sharpness[s], active)
            # One by one, not by `pnn_layers.class_sums`: the order of a SIMD sum depends on the
            # number of terms, so labels that are not known yet would change its last bits.
            for label in range(len(starts) - 1):
                total = 0.0
                for i in range(starts[label], starts[label + 1]):
                    total += active[np.uintp(i)]
                sums[q, s, label] = total
