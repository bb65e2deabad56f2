"""The p-values of a VaR's breaches: of their number, and of their independence.

Returns over several days overlap, so their breaches come in runs even if the VaR is right. Each
test therefore takes every `span`-th day, once from each possible first day, and Simes' rule joins
those p-values into one. Importing scipy.stats for them would take longer than ten reports do.
"""

import math
from collections.abc import Iterable

import numpy as np

from .scoring import Flags, Floats, Ints


def binomial(broke: Flags, days: Ints, span: int, level: float) -> float | None:
    """The exact, two-sided test that breaches come on `level` of the days."""
    parts = (broke[days % span == first] for first in range(span))
    return _simes(_exact(int(part.sum()), len(part), level) for part in parts if len(part))


def christoffersen(broke: Flags, days: Ints, span: int) -> float | None:
    """The likelihood-ratio test that a breach is as likely after a breach as after none.

    None without a breach to judge by.
    """
    parts = (days % span == first for first in range(span))
    found = (_independence(broke[part], np.diff(days[part]) == span) for part in parts)
    return _simes(found) if broke.any() else None


def binomial_chances(days: int, level: float) -> Floats:
    """Of each number of breaches, from none to `days`."""
    counts = np.arange(days)
    steps = np.log((days - counts) / (counts + 1) * level / (1 - level))
    return np.asarray(np.exp(np.append(days * math.log1p(-level), steps).cumsum()))


def _simes(p_values: Iterable[float]) -> float | None:
    """The least of n p / rank."""
    found = sorted(p_values)
    return min((len(found) * p / rank for rank, p in enumerate(found, 1)), default=None)


def _exact(breaches: int, days: int, level: float) -> float:
    """The chance of a count that is no likelier, but for rounding."""
    chances = binomial_chances(days, level)
    return min(1.0, float(chances[chances <= chances[breaches] * (1 + 1e-7)].sum()))


def _independence(broke: Flags, adjacent: Flags) -> float:
    before, after = broke[:-1][adjacent], broke[1:][adjacent]
    apart = _log_likelihood(after[before]) + _log_likelihood(after[~before])
    # Twice the difference is χ² with one degree of freedom: the square of a standard normal.
    return math.erfc(math.sqrt(max(0, apart - _log_likelihood(after))))


def _log_likelihood(broke: Flags) -> float:
    """At the observed rate."""
    counts = int(broke.sum()), int((~broke).sum())
    return sum(count * math.log(count / len(broke)) for count in counts if count)
