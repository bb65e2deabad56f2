"""Hecht-Nielsen's counterpropagation network."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ._runtime.saving import Saveable
from ._som.grid import Grid
from ._som.initialisation import first_prototypes
from ._som.online import train_outputs
from ._som.parameters import MAX_UNITS, check_choice, check_count, check_falling
from ._som.space import Space, unit_length
from ._som.training import Callback, OnlineTrainer, Schedule, TrainingSet
from ._som.winners import find_winners
from .jit import Floats64, Ints64


class Counterpropagation(Saveable, MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A memory of pairs z = (x, y) that recalls y from x, and x from y.

    For each pair, the winner k of the Kohonen layer W learns w_k ← w_k + α(z − w_k), and its
    weights in the Grossberg layer V learn v_k ← v_k + β(z − v_k). To recall, the known half
    picks a winner in W, and V gives the other half.

    Parameters
    ----------
    units : int
        The size of the Kohonen layer. With a unit for each pair, every pair is recalled exactly.
    epochs : int
        Passes over the pairs, during which both rates fall geometrically.
    learning_rate, final_learning_rate : float
        α at the start and at the end.
    output_rate, final_output_rate : float
        β at the start and at the end.
    metric : {"euclidean", "dot"}
        "dot" is the textbook's rule: pairs are scaled to unit length and the greatest dot product
        wins. It cannot tell x from 2x; a recalled half is scaled to match the known one.
    init : {"k-means++", "sample", "random", "pca"} or array
        The start of both layers, as in `SOM`. "random" is the textbook's, and leaves units idle.
    shuffle, random_state, callback
        As in `SOM`.

    Attributes
    ----------
    weights_, outputs_ : arrays of shape (units, features of x + features of y)
        W and V.
    """

    def __init__(
        self,
        units: int = 100,
        epochs: int = 50,
        *,
        learning_rate: float = 0.7,
        final_learning_rate: float = 0.01,
        output_rate: float = 0.1,
        final_output_rate: float = 0.01,
        metric: str = "euclidean",
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        callback: Callback | None = None,
    ) -> None:
        self.units = units
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.final_learning_rate = final_learning_rate
        self.output_rate = output_rate
        self.final_output_rate = final_output_rate
        self.metric = metric
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.callback = callback

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns the pairs. `y` has one column or several."""
        check_count("units", self.units, most=MAX_UNITS)
        check_count("epochs", self.epochs)
        check_choice("metric", self.metric, ("euclidean", "dot"))
        check_falling("learning_rate", self.learning_rate, self.final_learning_rate, most=1)
        check_falling("output_rate", self.output_rate, self.final_output_rate, most=1)
        left, right = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        right = check_array(right, dtype=np.float64, ensure_2d=False, input_name="y")
        pairs = np.ascontiguousarray(np.column_stack([left, right]))
        space, grid = Space.around(pairs, self.metric), Grid(1, int(self.units))
        data = TrainingSet(space, space.samples(pairs), np.ones(len(pairs)))
        random = check_random_state(self.random_state)
        start = first_prototypes(self.init, data, grid, random)

        alpha = Schedule.for_winner(self.epochs, self.learning_rate, self.final_learning_rate)
        beta = replace(alpha, rate=self.output_rate, final_rate=self.final_output_rate)
        kohonen = OnlineTrainer(data, start, grid, alpha, random if self.shuffle else None)
        taught = unit_length(pairs) if self.metric == "dot" else pairs
        outputs, active = space.decode(start), np.zeros(grid.cells, bool)
        for epoch in range(self.epochs):
            kohonen.run_epoch(epoch)
            rates = beta.rates(epoch, len(pairs))
            train_outputs(taught, kohonen.order, rates, kohonen.winners, outputs)
            if self.callback is not None:
                self.callback(epoch + 1, self.epochs)
        active[kohonen.winners] = True
        self.weights_, self.outputs_ = space.decode(kohonen.prototypes), outputs
        self._active, self._metric, self._y_shape = active, self.metric, right.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Floats64:
        """Recalls y from x."""
        check_is_fitted(self)
        known = validate_data(self, X, reset=False, dtype=np.float64)
        x, y = slice(self.n_features_in_), slice(self.n_features_in_, None)
        return self._recall(known, x, y).reshape(-1, *self._y_shape)

    def predict_inverse(self, y: ArrayLike) -> Floats64:
        """Recalls x from y."""
        check_is_fitted(self)
        known = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        known = known.reshape(len(known), -1)
        columns = self.weights_.shape[1] - self.n_features_in_
        if known.shape[1] != columns:
            raise ValueError(f"y must have a row per pair and {columns} columns, as in fit.")
        return self._recall(known, slice(self.n_features_in_, None), slice(self.n_features_in_))

    def _recall(self, known: Floats64, given: slice, wanted: slice) -> Floats64:
        outputs = self.outputs_[self._winners(known, given)]
        if self._metric == "euclidean":
            return outputs[:, wanted]
        stored = np.linalg.norm(outputs[:, given], axis=1, keepdims=True)
        length = np.linalg.norm(known, axis=1, keepdims=True)
        recalled: Floats64 = outputs[:, wanted] * length / np.where(stored > 0, stored, np.inf)
        return recalled

    def _winners(self, known: Floats64, given: slice) -> Ints64:
        # A unit that won no pair in the last epoch holds none, and must not answer.
        units = np.flatnonzero(self._active)
        halves = self.weights_[units, given]
        # Halves of unit vectors differ in length, so their dot products compare only as cosines.
        space = Space.around(halves, "cosine" if self._metric == "dot" else "euclidean")
        return units[find_winners(*space.searched(known, space.encode(halves))).winners]
