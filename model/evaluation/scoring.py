"""Scores for probability forecasts of classes. Needs numpy only.

Forecasts have a row per case and a column per class; `truth` holds each case's class number.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Interval = tuple[float, float]

_LEAST_BLOCKS = 8
"""With fewer blocks than this, a bootstrap interval is far too narrow to be trusted."""
OURS, REFERENCE = "call", "frequencies"
"""Among the models: our forecast, and the one whose skill is zero."""
EQUAL_WEIGHTS = "equal_weights"
"""Our own forecast with all past days weighted alike: a variant, and no baseline."""
UNIFORM_SHARE = 0.01
_MOST_BLOCKS = 128
"""A longer series gets longer blocks, which is quicker and no less safe."""
_RESAMPLES, _TAIL = 2000, 50
"""So many resamples, and so many of them beyond each end of an interval."""


def smooth(probabilities: Floats, classes: int | Ints | None = None) -> Floats:
    """Mixes in a little of the uniform distribution, so that nothing is held impossible."""
    classes = probabilities.shape[1] if classes is None else classes
    return (1 - UNIFORM_SHARE) * probabilities + UNIFORM_SHARE / classes


def brier_losses(forecasts: Floats, truth: Ints) -> Floats:
    """Each case's squared error, summed over the classes: 0 is perfect and 2 the worst."""
    misses = forecasts - np.eye(forecasts.shape[1]).take(truth, axis=0)
    return np.asarray(np.einsum("ij,ij->i", misses, misses))


def skill(losses: Floats, reference: Floats) -> float:
    """The share of the reference's loss that is saved: 1 is perfect, 0 no better than it."""
    return float(1 - losses.sum() / reference.sum())


def log_loss(forecasts: Floats, truth: Ints) -> float:
    """The mean of −ln(the probability given to what happened), which is taken as at least 1e-15."""
    given = forecasts[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(given, 1e-15)).mean())


@dataclass(frozen=True)
class Reliability:
    """Forecasts binned by probability. Each array is (classes, bins); an empty bin holds zeros."""

    counts: Ints
    forecast: Floats
    """The bin's mean probability."""
    observed: Floats
    """How often the class then came."""

    @property
    def error(self) -> float:
        """The calibration error: the mean gap of the two, weighted by count, over all classes."""
        return float(np.average(np.abs(self.forecast - self.observed), weights=self.counts))


def reliability(forecasts: Floats, truth: Ints, bins: int) -> Reliability:
    """Bins each class's probabilities into equal widths."""
    classes = forecasts.shape[1]
    slots = np.minimum((forecasts * bins).astype(np.int64), bins - 1) + bins * np.arange(classes)
    came = slots.take(classes * np.arange(len(truth)) + truth)
    counts, forecast, observed = (
        np.bincount(cases.ravel(), weights, classes * bins).reshape(classes, bins)
        for cases, weights in ((slots, None), (slots, forecasts.ravel()), (came, None))
    )
    return Reliability(counts, forecast / np.maximum(counts, 1), observed / np.maximum(counts, 1))


def confusion(truth: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts indexed `[true, predicted]`."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def area_under_curve(scores: Floats, happened: Flags) -> float | None:
    """The chance that a case that happened scored above one that did not; ties count half."""
    hits, others = scores[happened], np.sort(scores[~happened])
    if not (len(hits) and len(others)):
        return None
    beaten = others.searchsorted(hits, "left") + others.searchsorted(hits, "right")
    return float(beaten.mean() / (2 * len(others)))


def coverage(values: Floats, ranges: Floats) -> float:
    """The share of the values that lie in their own range, its ends included."""
    return float(((values >= ranges[:, 0]) & (values <= ranges[:, 1])).mean())


def quantile_loss(values: Floats, quantiles: Floats, levels: Floats | float) -> Floats:
    """The pinball loss, which the true quantile at each level makes least."""
    return np.asarray((levels - (values < quantiles)) * (values - quantiles))


def lead_interval(losses: Floats, rival: Floats, reference: Floats, block: int) -> Interval | None:
    """For skill(losses) − skill(rival)."""
    gains = resampled_totals(rival - losses, block)
    return ratio_interval(gains, resampled_totals(reference, block))


def resampled_totals(values: Floats, block: int) -> Floats:
    """Neighbouring cases err alike, so the bootstrap draws circular blocks of at least `block`
    cases. It is seeded, and draws the same ones from all series. NaN if the series is too short."""
    if len(values) < _LEAST_BLOCKS * block:
        return np.full(_RESAMPLES, np.nan)
    block = max(block, len(values) // _MOST_BLOCKS)
    sums = np.concatenate([[0], values, values[: block - 1]]).cumsum()
    starts = _block_starts(len(values), round(len(values) / block))
    return np.asarray(np.einsum("ij->i", (sums[block:] - sums[:-block]).take(starts)))


def ratio_interval(parts: Floats, wholes: Floats) -> Interval | None:
    """95%, from resampled totals. Under a peg, a resample may hold no loss to divide by."""
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = np.sort(parts / wholes)
    return (ratios.item(_TAIL), ratios.item(-1 - _TAIL)) if np.isfinite(ratios).all() else None


@lru_cache(maxsize=1)
def _block_starts(count: int, blocks: int) -> Ints:
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, blocks))
