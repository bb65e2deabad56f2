"""Anchors: each cell has a fixed point on the samples' last few columns, the axes.

There its prototype stays. In the other columns it learns, and is pulled towards its anchor a_j:
their linear regression on the axes, at that point. The anchor enters a batch epoch as one more
sample, w_j = (Σ h·x + p·a_j) / (Σ h + p). Were the axes learnt too, a crowd of like samples would
draw in cells from far away.

The tables here have the columns of a table of sums, with a row for the constant and for each axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.simd import LANES, add_scaled, load_wide, store_wide
from ..jit import Floats32, Floats64, jit_exact, jit_inline
from .averaging import add_sample, new_sums
from .grid import Grid

# As a share of the points' variance. Samples that hardly vary along an axis then give no slope.
_RIDGE = 1e-3


class Anchors(NamedTuple):
    points: Floats64  # (cells, 1 + axes): a one, then the cell's point
    ridges: Floats64  # for each column of the points
    moments: Floats64  # the samples' sums, plain and times each axis
    coefficients: Floats64
    pull: float

    def prototypes(self, features: int) -> Floats32:
        """The anchors themselves."""
        terms = self.points[:, :, None] * self.coefficients[:, :features]
        anchors: Floats32 = terms.sum(axis=1).astype(np.float32)
        pin_axes(self.points, anchors)
        return anchors


def anchor_points(given: ArrayLike, grid: Grid, features: int) -> Floats64:
    """The user's points, as a row for each cell."""
    points = np.asarray(given, np.float64)
    fits_grid = points.shape[:-1] in ((grid.cells,), (grid.rows, grid.cols))
    if not (fits_grid and 1 <= points.shape[-1] <= features):
        raise ValueError(
            f"anchors has shape {points.shape}, but must have shape ({grid.rows}, {grid.cols}, k) "
            f"or ({grid.cells}, k), for the last k of the {features} columns."
        )
    return points.reshape(grid.cells, -1)


def new_anchors(points: Floats64, features: int, pull: float) -> Anchors:
    terms = np.ascontiguousarray(np.column_stack([np.ones(len(points)), points]))
    moments, coefficients = (new_sums(terms.shape[1], features) for _ in range(2))
    return Anchors(terms, _RIDGE * terms.var(axis=0), moments, coefficients, float(pull))


def fit_anchors(samples: Floats32, weights: Floats64, points: Floats64, pull: float) -> Anchors:
    anchors = new_anchors(points, samples.shape[1], pull)
    _sum_moments(samples, weights, anchors.moments)
    regress(anchors, samples.shape[1])
    return anchors


def widened(anchors: Anchors, columns: int) -> Anchors:
    """For sums in which a weight for each feature follows the features. An anchor lacks none."""
    coefficients = new_sums(len(anchors.coefficients), columns)
    coefficients[0] = 1
    coefficients[:, : columns // 2] = anchors.coefficients[:, : columns // 2]
    return anchors._replace(coefficients=coefficients)


@jit_inline
def add_to_moments(samples: Floats32, row: int, weight: float, moments: Floats64) -> None:
    terms, features = moments.shape[0], samples.shape[1]
    for term in range(terms):
        factor = weight * samples[row, features - terms + term] if term else weight
        add_sample(samples, row, factor, moments, term)


@jit_exact
def _sum_moments(samples: Floats32, weights: Floats64, moments: Floats64) -> None:
    for row in range(samples.shape[0]):
        add_to_moments(samples, row, weights[row], moments)


@jit_exact
def regress(anchors: Anchors, features: int) -> None:
    """Turns the moments into coefficients, by Gauss-Jordan elimination of the normal equations."""
    moments, table = anchors.moments, anchors.coefficients
    terms, width = table.shape
    shift = features - terms  # from an axis's term to its column
    for term in range(terms):
        for column in range(width):
            table[term, column] = moments[term, column]
        if term:
            table[term, shift + term] += anchors.ridges[term] * moments[0, features]
    for term in range(terms):
        own = shift + term if term else features
        pivot = table[term, own]
        solvable = pivot > 1e-12 * moments[term, own]
        for column in range(width):
            table[term, column] = table[term, column] / pivot if solvable else 0
        for other in range(terms):
            factor = table[other, own] if other != term else 0.0
            for column in range(width):
                table[other, column] -= factor * table[term, column]


@jit_exact
def add_anchors(anchors: Anchors, smoothed: Floats64) -> None:
    """Adds p·a_j to each cell's sums, and p to its weight."""
    points, coefficients = anchors.points, anchors.coefficients
    cells, width = smoothed.shape
    total = 0.0
    for cell in range(cells):
        total += smoothed[cell, width - 1]
    weight = anchors.pull * total / cells
    for cell in range(cells):
        for base in range(0, width, LANES):
            sums = load_wide(smoothed, cell * width + base)
            for term in range(points.shape[1]):
                slopes = load_wide(coefficients, term * width + base)
                sums = add_scaled(sums, weight * points[cell, term], slopes)
            store_wide(smoothed, cell * width + base, sums)


@jit_exact
def pin_axes(points: Floats64, prototypes: Floats32) -> None:
    shift = prototypes.shape[1] - points.shape[1]
    for term in range(1, points.shape[1]):
        for cell in range(points.shape[0]):
            prototypes[cell, np.uintp(shift + term)] = points[cell, term]
