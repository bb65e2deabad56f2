"""The kernels that read quantiles from past returns: filtered historical simulation.

No day depends on another's result, and each adds its terms in an order that the values alone set.
So days can be split into batches in any way.
"""

import numpy as np

from kohcore.jit import Floats64, Ints64, jit_exact

from .sample.levels import VAR_LEVELS

_SHORTFALL = 1
"""The place in `VAR_LEVELS` of the level beyond which the shortfall is the mean."""


def worst_losses(losses: Floats64, firsts: Ints64, stops: Ints64) -> Floats64:
    """For each day, of its `losses[first:stop]`: the VaR at `VAR_LEVELS`, then the shortfall.

    The losses are sorted once for all days. A day without any has zeros.
    """
    gains, counts = -losses[firsts[0] : stops[-1]], stops - firsts
    # A day reads its own worst, and at most passes over all those that are not its own.
    needed = int(max(VAR_LEVELS) * counts.max()) + 1 + len(gains) - counts.min()
    worst = (
        np.argpartition(gains, needed)[:needed] if needed < len(gains) else np.arange(len(gains))
    )
    rows = firsts[0] + worst[np.argsort(gains[worst])]
    found = np.zeros((len(firsts), len(VAR_LEVELS) + 1))
    _walk_tails(losses[rows], rows, firsts, stops, found)
    return found


@jit_exact
def _walk_tails(
    ordered: Floats64, rows: Ints64, firsts: Ints64, stops: Ints64, found: Floats64
) -> None:
    for day in range(len(firsts)):
        first, stop = firsts[day], stops[day]
        place, taken, total = 0, 0, 0.0
        for k in range(len(VAR_LEVELS) if stop > first else 0):
            wanted = int(VAR_LEVELS[k] * (stop - first)) + 1
            while taken < wanted:
                if first <= rows[place] < stop:
                    taken += 1
                    total += ordered[place]
                place += 1
            found[day, k] = ordered[place - 1]
            if k == _SHORTFALL:
                found[day, -1] = total / taken


@jit_exact
def share_reaching(losses: Floats64, firsts: Ints64, stops: Ints64, bounds: Floats64) -> Floats64:
    """For each day, the share of its `losses[first:stop]` that reach its bound."""
    shares = np.zeros(len(firsts))
    for day in range(len(firsts)):
        known, bound, count = losses[firsts[day] : stops[day]], bounds[day], 0
        for i in range(len(known)):
            count += known[i] >= bound
        shares[day] = count / max(1, len(known))
    return shares
