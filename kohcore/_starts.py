"""The prototypes that training starts from."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from kohcore._grid import Grid
from kohcore._jit import Floats32, Floats64

# With more features than this, the plane is found by subspace iteration, which is linear in them.
_EXACT_FEATURES = 64
_ROWS_AT_ONCE = 4096
_blas_lock = threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On one thread BLAS rounds the same way on any machine size, and leaves no thread spinning."""
    with _blas_lock, _blas().limit(limits=1, user_api="blas"):
        yield


def pca_start(samples: Floats32, weights: Floats64, grid: Grid) -> Floats32:
    """An even sheet on the plane of the first two components, the first along the longer side."""
    with one_blas_thread():
        mean, axes = _principal_axes(samples, weights / weights.sum())
    down, across = axes if grid.rows >= grid.cols else axes[::-1]
    sheet = _even(grid.rows)[:, None, None] * down + _even(grid.cols)[:, None] * across
    prototypes: Floats32 = (mean + sheet).reshape(grid.cells, -1).astype(np.float32)
    return prototypes


def _even(count: int) -> Floats64:
    """The middles of equal parts of the uniform distribution with mean 0 and variance 1."""
    return np.sqrt(12) * ((np.arange(count) + 0.5) / count - 0.5)


def _principal_axes(samples: Floats32, shares: Floats64) -> tuple[Floats64, Floats64]:
    """The mean, and the first two components, each as long as its standard deviation."""
    features = samples.shape[1]
    chunks = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(samples), _ROWS_AT_ONCE)]
    mean = np.sum([shares[rows] @ samples[rows] for rows in chunks], axis=0)

    def covariance_times(basis: Floats64 | None) -> Floats64:
        product = np.zeros((features, features) if basis is None else basis.shape)
        for rows in chunks:
            centred = samples[rows] - mean
            projected = centred if basis is None else centred @ basis
            product += centred.T @ (projected * shares[rows, None])
        return product

    if features <= _EXACT_FEATURES:
        variances, vectors = np.linalg.eigh(covariance_times(None))
    else:
        basis = np.random.default_rng(0).standard_normal((features, 8))
        for _ in range(4):
            basis = np.linalg.qr(covariance_times(basis)).Q
        variances, vectors = np.linalg.eigh(basis.T @ covariance_times(basis))
        vectors = basis @ vectors
    axes = np.zeros((2, features))
    axes[:features] = (vectors * np.sqrt(np.maximum(variances, 0))).T[:-3:-1]
    # LAPACK may return either sign, which would mirror the map.
    leading = axes[[0, 1], np.abs(axes).argmax(axis=1)]
    return mean, axes * np.sign(leading)[:, None]
