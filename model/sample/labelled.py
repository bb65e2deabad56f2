"""Kernel sums over examples whose labels become known after any delay."""

from typing import NamedTuple

import numpy as np

from kohcore._pnn.kernels import activities, least, squared_distances
from kohcore._runtime.jit import Floats32, Floats64, Ints64, jit_exact


class Examples(NamedTuple):
    """Labelled rows, each of which may be used from the day on which it is known."""

    patterns: Floats32
    """(features, examples)."""
    rows: Ints64
    known: Ints64
    classes: Ints64


@jit_exact
def sum_known(
    examples: Examples,
    queries: Floats32,
    rows: Ints64,
    days: Ints64,
    purge: int,
    window: int,
    sharpness: Floats64,
    sums: Floats64,
    nearest: Floats64,
) -> None:
    """Adds exp(−sharpness[s]·(‖query − pattern‖² − nearest[q])) to sums[q, s, class].

    Query q is the row `rows[q]` as seen on `days[q]`: it uses the examples that were known and
    inside the window on that day, except those within `purge` rows of its own.
    """
    patterns, their_rows, known, classes = examples
    distances, active = np.empty(len(known), np.float32), np.empty(len(known), np.float32)
    for q in range(len(queries)):
        row, day = rows[q], days[q]
        squared_distances(queries[q], patterns, distances)
        for i in range(len(known)):
            unseen = (known[i] > day) | (their_rows[i] <= day - window)
            if unseen | (abs(their_rows[i] - row) <= purge):
                distances[i] = np.inf
        closest = np.float64(least(distances))
        nearest[q] = closest
        if closest == np.inf:
            continue
        for s in range(len(sharpness)):
            activities(distances, closest, sharpness[s], active)
            totals = sums[q, s]
            for i in range(len(known)):
                totals[classes[i]] += active[i]
