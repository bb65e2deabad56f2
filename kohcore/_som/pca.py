"""The prototypes that training starts from."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ..jit import Floats32, Floats64
from ..threads import one_blas_thread, parallel_for
from .grid import Grid

# With more features than this, the plane is found by subspace iteration, which is linear in them.
_EXACT_FEATURES = 64
_VALUES_AT_ONCE = 2**17


def pca_prototypes(samples: Floats32, weights: Floats64, grid: Grid) -> Floats32:
    """An even sheet on the plane of the first two components, the first along the longer side."""
    with one_blas_thread():
        mean, axes = _principal_axes(samples, weights / weights.sum())
    down, across = axes if grid.rows >= grid.cols else axes[::-1]
    sheet = _even(grid.rows)[:, None, None] * down + _even(grid.cols)[:, None] * across
    prototypes: Floats32 = (mean + sheet).reshape(grid.cells, -1).astype(np.float32)
    return prototypes


def _even(count: int) -> Floats64:
    """The middles of equal parts of the uniform distribution with mean 0 and variance 1."""
    return math.sqrt(12) * ((np.arange(count) + 0.5) / count - 0.5)


def _sum_over_rows(term: Callable[[slice], Floats64], samples: Floats32) -> Floats64:
    """Adds up a term over chunks of rows: on all cores, but in a fixed order."""
    terms: dict[int, Floats64] = {}
    parallel_for(
        lambda start, stop: terms.setdefault(start, term(slice(start, stop))),
        len(samples),
        max(256, _VALUES_AT_ONCE // samples.shape[1]),
    )
    return reduce(np.add, (terms[start] for start in sorted(terms)))


def _principal_axes(samples: Floats32, shares: Floats64) -> tuple[Floats64, Floats64]:
    """The mean, and the first two components, each as long as its standard deviation."""
    features = samples.shape[1]
    mean = _sum_over_rows(lambda rows: shares[rows] @ samples[rows], samples)

    def covariance(rows: slice) -> Floats64:
        centred = (samples[rows] - mean) * np.sqrt(shares[rows, None])
        return np.asarray(centred.T @ centred)

    def covariance_times(basis: Floats64, rows: slice) -> Floats64:
        # The iteration is approximate anyway, and float32 is several times faster.
        centred = samples[rows] - mean.astype(np.float32)
        projected = centred @ basis.astype(np.float32) * shares[rows, None].astype(np.float32)
        return np.asarray(projected.T @ centred, np.float64).T

    if features <= _EXACT_FEATURES:
        variances, vectors = np.linalg.eigh(_sum_over_rows(covariance, samples))
    else:
        image = np.random.default_rng(0).standard_normal((features, 8))
        for _ in range(5):
            basis = np.linalg.qr(image).Q
            image = _sum_over_rows(partial(covariance_times, basis), samples)
        variances, vectors = np.linalg.eigh(basis.T @ image)
        vectors = basis @ vectors
    axes = np.zeros((2, features))
    axes[:features] = (vectors * np.sqrt(np.maximum(variances, 0))).T[:-3:-1]
    # LAPACK may return either sign, which would mirror the map.
    leading = axes[[0, 1], np.abs(axes).argmax(axis=1)]
    return mean, axes * np.sign(leading)[:, None]
