"""The Kohonen map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from sklearn.cluster import AgglomerativeClustering
from sklearn.utils.validation import check_is_fitted

from ._som.anchors import Anchors, anchor_points, fit_anchors
from ._som.competitive import Competitive
from ._som.grid import NEIGHBOURHOODS, Grid
from ._som.initialisation import first_prototypes
from ._som.parameters import (
    MAX_UNITS,
    check_choice,
    check_count,
    check_falling,
    check_positive,
    checked_weights,
)
from ._som.search import LARGEST_VALUE
from ._som.space import UNIT_METRICS
from ._som.training import Assigner, BatchTrainer, Callback, Schedule, Trainer, TrainingSet
from .jit import Floats64, Ints64
from .map_settings import MAX_PULL


class SOM(Competitive):
    """A self-organising map: a grid of cells whose neighbours learn similar prototypes.

    Parameters
    ----------
    rows, cols : int
        The grid. One row makes a line. Cells are numbered row by row, from 0.
    epochs : int
        Passes over the samples, during which the radius and the learning rate fall geometrically.
    mode : {"batch", "online"}
        Batch sets w_j = Σ h(j, k_i)·x_i / Σ h(j, k_i) once an epoch, where k_i is sample i's
        winner. Online sets w_j ← w_j + α·h(j, k)·(x − w_j) after each sample.
    topology : {"rectangular", "hexagonal"}
        Odd rows of a hexagonal grid lie half a cell to the right.
    toroidal : bool
        Whether opposite edges are joined.
    grid_distance : {"euclidean", "chebyshev"}
        The distance d between cells. Chebyshev is max(|Δrow|, |Δcol|).
    neighbourhood : {"gaussian", "cut_gaussian", "bubble", "cosine", "mexican_hat"}
        With z = d/σ, h is exp(−z²); that up to z = 2; 1 up to z = 1; cos(πz/2) up to z = 1; or
        (1 − z²)·exp(−z²), which needs online mode and keeps prototypes in the samples' range.
    radius, final_radius : float
        σ at the start, by default a third of the longer side, and at the end.
    learning_rate, final_learning_rate : float
        α at the start and at the end, in online mode.
    metric : {"euclidean", "manhattan", "cosine", "dot"}
        The winner has the least distance, the greatest cosine or the greatest dot product. The
        last two scale samples to unit length, and take no missing values.
    init : {"pca", "random", "sample", "k-means++"} or array
        The start: the plane of the first two components, random values within each feature's
        range, random samples, samples far apart, or the given prototypes.
    shuffle : bool
        Whether online mode shows the samples in a new random order each epoch.
    stop_when_stable, max_epochs : bool, int
        Whether to go on after `epochs`, at the final radius, until no sample changes cell; and the
        limit on all epochs together.
    warm_start : bool
        Whether a further `fit` goes on from the last, at the final radius and learning rate.
    random_state : int, RandomState or None
        Seeds the initialisation and the order of the samples.
    callback : callable
        Called after each epoch with the number of epochs done and the most that there will be.
    anchors : array of shape (rows, cols, k) or (rows * cols, k)
        A point for each cell on the last k columns of X, where its prototype stays. In the other
        columns a batch epoch sets w_j = (Σ h(j, k_i)·x_i + p·a_j) / (Σ h(j, k_i) + p), where the
        anchor a_j is their regression on those k, at that point. Anchors replace the "pca" start.
    pull : float
        p, as a multiple of the mean over cells of Σ h(j, k_i). With 0 the anchors are ignored.

    Attributes
    ----------
    weights_ : array of shape (rows * cols, features)
        The prototypes.
    labels_ : array of shape (samples,)
        Each training sample's cell.
    n_iter_ : int
        The epochs run.
    """

    # A map that was saved before these parameters existed loads without them.
    anchors: ArrayLike | None = None
    pull: float = 0.5

    def __init__(
        self,
        rows: int = 20,
        cols: int = 20,
        epochs: int = 20,
        mode: str = "batch",
        *,
        topology: str = "rectangular",
        toroidal: bool = False,
        grid_distance: str = "euclidean",
        neighbourhood: str = "gaussian",
        radius: float | None = None,
        final_radius: float = 1.4,
        learning_rate: float = 0.5,
        final_learning_rate: float = 0.01,
        metric: str = "euclidean",
        init: str | ArrayLike = "pca",
        shuffle: bool = True,
        stop_when_stable: bool = False,
        max_epochs: int = 1000,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        callback: Callback | None = None,
        anchors: ArrayLike | None = None,
        pull: float = 0.5,
    ) -> None:
        self.rows = rows
        self.cols = cols
        self.epochs = epochs
        self.mode = mode
        self.topology = topology
        self.toroidal = toroidal
        self.grid_distance = grid_distance
        self.neighbourhood = neighbourhood
        self.radius = radius
        self.final_radius = final_radius
        self.learning_rate = learning_rate
        self.final_learning_rate = final_learning_rate
        self.metric = metric
        self.init = init
        self.shuffle = shuffle
        self.stop_when_stable = stop_when_stable
        self.max_epochs = max_epochs
        self.warm_start = warm_start
        self.random_state = random_state
        self.callback = callback
        self.anchors = anchors
        self.pull = pull

    def locate(self, X: ArrayLike) -> Ints64:
        """The row and the column of each sample's cell."""
        return np.column_stack(np.divmod(self.predict(X), self._grid.cols))

    def topographic_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose two nearest prototypes are not in touching cells.

        Eight cells touch a rectangular one, and six a hexagonal one. Ties go to lower numbers.
        """
        found = self._match(self._table(X), with_runners_up=True)
        apart = ~self._grid.touch(found.winners, found.runners_up)
        return float(np.average(apart, weights=checked_weights(sample_weight, len(apart))))

    def u_matrix(self) -> Floats64:
        """The mean distance from each prototype to those of the cells that touch its own."""
        grid = self._grid
        a, b = grid.touching_pairs()
        gaps = self._space.between(self.weights_[a], self.weights_[b])
        counts = np.maximum(1, np.bincount(a, minlength=grid.cells))
        means: Floats64 = np.bincount(a, gaps, grid.cells) / counts
        return means.reshape(self._shape)

    def cluster_cells(self, clusters: int) -> Ints64:
        """Each cell's cluster, by Ward's method on the prototypes. Each is one connected area."""
        grid = self._grid
        check_count("clusters", clusters, most=grid.cells)
        if clusters == 1:
            return np.zeros(self._shape, np.int64)
        a, b = grid.touching_pairs()
        points = self._prototypes
        if self._space.metric in UNIT_METRICS:
            points = self._space.searched_prototypes(points)
        ward = AgglomerativeClustering(clusters, connectivity=coo_array((np.ones(len(a)), (a, b))))
        labels: Ints64 = ward.fit_predict(points)
        return labels.reshape(self._shape)

    @property
    def _grid(self) -> Grid:
        check_is_fitted(self)
        return Grid(*self._layout)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self._layout[:2]

    def _new_grid(self) -> Grid:
        check_count("rows", self.rows)
        check_count("cols", self.cols)
        check_count("rows × cols", int(self.rows) * int(self.cols), most=MAX_UNITS)
        check_choice("topology", self.topology, ("rectangular", "hexagonal"))
        check_choice("grid_distance", self.grid_distance, ("euclidean", "chebyshev"))
        hexagonal, chebyshev = self.topology == "hexagonal", self.grid_distance == "chebyshev"
        if hexagonal and chebyshev:
            raise ValueError("grid_distance='chebyshev' needs topology='rectangular'.")
        if hexagonal and self.toroidal and self.rows % 2:
            raise ValueError("A hexagonal torus needs an even number of rows for its edges to fit.")
        return Grid(int(self.rows), int(self.cols), hexagonal, bool(self.toroidal), chebyshev)

    def _schedule(self) -> Schedule:
        check_choice("mode", self.mode, ("batch", "online"))
        check_choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS)
        if self.neighbourhood == "mexican_hat" and self.mode == "batch":
            raise ValueError(
                "The Mexican hat needs mode='online': batch training takes a weighted mean, "
                "which the hat's negative weights make meaningless."
            )
        check_positive("final_radius", self.final_radius)
        if self.radius is not None:
            check_falling("radius", self.radius, self.final_radius)
        return Schedule(
            self.epochs,
            self.neighbourhood,
            self.radius,
            self.final_radius,
            self.learning_rate,
            self.final_learning_rate,
        )

    def _trainer(
        self, data: TrainingSet, start: Any, grid: Grid, schedule: Schedule,
        random: np.random.RandomState, assign: Assigner,
    ) -> Trainer:  # fmt: skip
        anchors = self._fitted_anchors(data, grid)
        if self.mode != "batch":
            return super()._trainer(data, start, grid, schedule, random, assign)
        if anchors and isinstance(start, str) and start == "pca":
            prototypes = anchors.prototypes(data.filled.shape[1])
        else:
            prototypes = first_prototypes(start, data, grid, random)
        return BatchTrainer(data, prototypes, grid, schedule, assign, anchors)

    def _fitted_anchors(self, data: TrainingSet, grid: Grid) -> Anchors | None:
        if self.anchors is None or self.pull == 0:
            return None
        check_positive("pull", self.pull, MAX_PULL)
        if self.mode != "batch" or self.metric in UNIT_METRICS:
            raise ValueError("anchors need mode='batch', and metric='euclidean' or 'manhattan'.")
        given = anchor_points(self.anchors, grid, data.filled.shape[1])
        points = (given - data.space.center[-given.shape[1] :]) / data.space.scale
        if not np.abs(points).max() < LARGEST_VALUE:
            raise ValueError(
                "anchors must hold no NaN or infinity, and be scaled like the samples."
            )
        return fit_anchors(data.filled, data.weights / data.weights.max(), points, self.pull)
