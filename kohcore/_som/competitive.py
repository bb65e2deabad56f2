"""What a Kohonen map and a Kohonen layer have in common as estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._runtime.saving import Saveable
from ..jit import Floats32, Floats64, Ints64
from .grid import Grid
from .initialisation import first_prototypes
from .parameters import check_choice, check_count, check_falling, checked_weights
from .space import METRICS, UNIT_METRICS, Space, Table
from .training import Assigner, OnlineTrainer, Schedule, Trainer, TrainingSet, train
from .winners import Matches, all_distances, find_winners


class Competitive(Saveable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Cells compete for each sample. A subclass says how they lie and who else learns."""

    weights_: Floats64
    cell_classes_: NDArray[Any]
    # Plain tuples, which `save` can write.
    _layout: tuple[int, int, bool, bool, bool]
    _space_fields: tuple[str, Floats64, float]

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows of X. NaN marks a missing value; `y` is ignored."""
        grid, schedule = self._new_grid(), self._schedule()
        self._check_parameters()
        warm = self.warm_start and hasattr(self, "weights_")
        table = self._table(X, reset=not warm)
        weights = checked_weights(sample_weight, len(table))
        used = weights > 0 if not weights.all() else slice(None)
        space = Space.around(table[used], self.metric)
        samples = space.samples(table)
        data = TrainingSet(space, replace(samples, values=samples.values[used]), weights[used])
        if samples.has_gaps and (empty := np.isnan(data.samples.values).all(axis=0)).any():
            raise ValueError(f"Column {empty.argmax()} holds only NaN: drop it.")
        if warm:
            schedule = replace(schedule, radius=schedule.final_radius, rate=schedule.final_rate)
        random = check_random_state(self.random_state)
        start = self.weights_.reshape(*self._layout[:2], -1) if warm else self.init
        assign = Assigner(data, grid)
        trainer = self._trainer(data, start, grid, schedule, random, assign)
        max_epochs = self.max_epochs if self.stop_when_stable else None
        self.n_iter_ = train(trainer, assign, self.epochs, max_epochs, self.callback)
        self.weights_ = space.decode(trainer.prototypes)
        self._space_fields = space.metric, space.center, space.scale
        self._layout = grid.rows, grid.cols, grid.hexagonal, grid.toroidal, grid.chebyshev
        all_used = len(data.weights) == len(table)
        labels = assign(self._prototypes) if all_used else self._match(table).winners
        self.labels_ = labels.astype(np.int64)
        # Classes given to the cells of an earlier fit say nothing about these.
        if hasattr(self, "cell_classes_"):
            del self.cell_classes_
        return self

    def predict(self, X: ArrayLike) -> Ints64:
        """Each row's cell. Of equally near cells, the lowest-numbered wins."""
        return self._match(self._table(X)).winners.astype(np.int64)

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Ints64:
        """Trains, and returns each row's cell."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def transform(self, X: ArrayLike) -> Floats64:
        """The distance from each row to each prototype."""
        return self._distances(self._table(X))

    def quantization_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean distance from a row to its prototype."""
        found = self._match(self._table(X)).distances
        weights = checked_weights(sample_weight, len(found))
        return float(np.average(self._space.distances(found, self._prototypes), weights=weights))

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the quantization error, so that more is better."""
        return -self.quantization_error(X, sample_weight)

    def hit_counts(self, X: ArrayLike) -> Ints64:
        """The number of rows in each cell."""
        return np.bincount(self.predict(X), minlength=len(self.weights_)).reshape(self._shape)

    def cell_means(self, X: ArrayLike, values: ArrayLike | None = None) -> Floats64:
        """The mean of `values`, by default the features, over each cell's rows; NaN if it has none.

        With a column of ones and zeros for an outside event, this is the event's share by cell.
        """
        cells = self.predict(X)
        numbers = check_array(
            X if values is None else values,
            dtype=np.float64,
            ensure_2d=False,
            ensure_all_finite="allow-nan",
            input_name="values",
        )
        check_consistent_length(cells, numbers)
        totals, counts = np.zeros((2, len(self.weights_), *numbers.shape[1:]))
        np.add.at(totals, cells, np.nan_to_num(numbers))
        np.add.at(counts, cells, ~np.isnan(numbers))
        means: Floats64 = totals / np.where(counts > 0, counts, np.nan)
        return means.reshape(*self._shape, *numbers.shape[1:])

    def label_cells(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Gives each cell the commonest class of its rows, for `classify`.

        An empty cell takes the class of the nearest prototype whose cell is not empty.
        """
        cells, labels = self.predict(X), column_or_1d(y)
        check_consistent_length(cells, labels)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        votes = np.zeros((len(self.weights_), len(classes)), np.int64)
        np.add.at(votes, (cells, codes), 1)
        held, source = np.unique(cells), np.arange(len(votes))
        if len(empty := np.setdiff1d(source, held)):
            source[empty] = held[self._match(self.weights_[empty], among=held).winners]
        self.cell_classes_ = classes[votes[source].argmax(axis=1)]
        return self

    def classify(self, X: ArrayLike) -> NDArray[Any]:
        """The class that `label_cells` gave to each row's cell."""
        if not hasattr(self, "cell_classes_"):
            raise NotFittedError("The cells have no classes: call label_cells(X, y) after fit.")
        return self.cell_classes_[self.predict(X)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric not in UNIT_METRICS
        return tags

    def _new_grid(self) -> Grid:
        """Checks the parameters of the grid, and builds it."""
        raise NotImplementedError

    def _schedule(self) -> Schedule:
        """Checks the parameters of the neighbourhood, and builds the schedule."""
        raise NotImplementedError

    def _trainer(
        self, data: TrainingSet, start: Any, grid: Grid, schedule: Schedule,
        random: np.random.RandomState, assign: Assigner,
    ) -> Trainer:  # fmt: skip
        if not self.shuffle and np.ptp(data.weights) > 0:
            raise ValueError("Online training draws samples by their weight: set shuffle=True.")
        prototypes = first_prototypes(start, data, grid, random)
        return OnlineTrainer(data, prototypes, grid, schedule, random if self.shuffle else None)

    def _check_parameters(self) -> None:
        check_count("epochs", self.epochs)
        check_choice("metric", self.metric, METRICS)
        check_falling("learning_rate", self.learning_rate, self.final_learning_rate, most=1)
        if self.stop_when_stable:
            check_count("max_epochs", self.max_epochs, least=self.epochs)
        if not (self.callback is None or callable(self.callback)):
            raise ValueError(f"callback must be a function or None, not {self.callback!r}.")

    @property
    def _shape(self) -> tuple[int, ...]:
        """The shape of a result with one value per cell."""
        return (len(self.weights_),)

    @property
    def _space(self) -> Space:
        return Space(*self._space_fields)

    @property
    def _prototypes(self) -> Floats32:
        return self._space.encode(self.weights_)

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def _table(self, X: ArrayLike, reset: bool = False) -> Table:
        if not reset:
            check_is_fitted(self)
        # `Space.samples` checks the values, in the pass that also looks for missing ones.
        table: Table = validate_data(
            self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=False
        )
        return table

    def _match(
        self, table: Table, with_runners_up: bool = False, among: Ints64 | None = None
    ) -> Matches:
        prototypes = self._prototypes if among is None else self._prototypes[among]
        return find_winners(*self._space.searched(table, prototypes), with_runners_up)

    def _distances(self, table: Table) -> Floats64:
        space, prototypes = self._space, self._prototypes
        return space.distances(all_distances(*space.searched(table, prototypes)), prototypes)
