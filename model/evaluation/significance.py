"""The p-values of a VaR's breaches: of their number, and of their independence.

Returns over several days overlap, so their breaches come in runs even if the VaR is right. Each
test therefore takes every `span`-th day, once from each possible first day, and Simes' rule joins
those p-values into one.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .scoring import Ints

Flags = NDArray[np.bool_]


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


def _simes(p_values: Iterable[float]) -> float | None:
    """The least of n p / rank, which is also the least of Benjamini and Hochberg's p-values."""
    found = [*p_values]
    return float(stats.false_discovery_control(found).min()) if found else None


@lru_cache(maxsize=1024)
def _exact(breaches: int, days: int, level: float) -> float:
    return float(stats.binomtest(breaches, days, level).pvalue)


def _independence(broke: Flags, adjacent: Flags) -> float:
    before, after = broke[:-1][adjacent], broke[1:][adjacent]
    apart = _log_likelihood(after[before]) + _log_likelihood(after[~before])
    return float(stats.chi2.sf(2 * (apart - _log_likelihood(after)), 1))


def _log_likelihood(broke: Flags) -> float:
    """At the observed rate."""
    counts = int(broke.sum()), int((~broke).sum())
    return sum(count * math.log(count / len(broke)) for count in counts if count)
