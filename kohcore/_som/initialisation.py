"""The `init` option of the estimators."""

from typing import Any

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import check_array

from ..jit import Floats32
from ..threads import one_blas_thread
from .grid import Grid
from .parameters import check_choice
from .pca import pca_prototypes
from .search import LARGEST_VALUE
from .space import UNIT_METRICS, unit_length
from .training import TrainingSet

INITIALISATIONS = ("pca", "random", "sample", "k-means++")


def first_prototypes(
    init: Any, data: TrainingSet, grid: Grid, random: np.random.RandomState
) -> Floats32:
    """A start by name, or the given prototypes."""
    if not isinstance(init, str):
        return _given(init, data, grid)
    check_choice("init", init, INITIALISATIONS)
    samples = data.filled
    if init == "sample":
        return samples[data.draw(grid.cells, random)]
    if init == "k-means++":
        rows = data.draw(min(data.epoch_length, max(2000, 4 * grid.cells)), random)
        rows = np.resize(rows, max(len(rows), grid.cells))
        with one_blas_thread():
            _, chosen = kmeans_plusplus(
                samples[rows].astype(float), grid.cells, random_state=random
            )
        picked: Floats32 = samples[rows[chosen]]
        return picked
    if init == "pca":
        prototypes = pca_prototypes(samples, data.weights, grid)
    else:
        shape = grid.cells, samples.shape[1]
        prototypes = random.uniform(samples.min(0), samples.max(0), shape).astype(np.float32)
    if data.space.metric in UNIT_METRICS:
        directed = prototypes.any(axis=1)
        prototypes[directed] = unit_length(prototypes[directed])
    return prototypes


def _given(init: Any, data: TrainingSet, grid: Grid) -> Floats32:
    given = check_array(init, dtype=np.float64, allow_nd=True, input_name="init")
    features = data.samples.values.shape[1]
    if given.shape not in ((grid.cells, features), (grid.rows, grid.cols, features)):
        raise ValueError(
            f"The starting prototypes have shape {given.shape}, but {grid.cells} cells and "
            f"{features} features need {(grid.cells, features)}."
        )
    prototypes = data.space.encode(given.reshape(grid.cells, features))
    if np.abs(prototypes).max() > LARGEST_VALUE:
        raise ValueError("The starting prototypes are too far from the samples: scale both alike.")
    return prototypes
