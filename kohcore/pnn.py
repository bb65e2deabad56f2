"""The probabilistic neural network, as a scikit-learn classifier."""

import reprlib
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._pnn.bandwidths import Validation, search_common_sigma, search_feature_sigmas
from ._pnn.layer import LabelledSamples, build_layer, classify
from ._pnn.sums import PatternLayer
from ._runtime.saving import Saveable
from ._som.space import unit_length
from .jit import Floats64

ByClass = ArrayLike | Mapping[Any, float]


class PNN(Saveable, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A pattern unit for each training sample, with activity exp(−‖x − w‖²/σ²), summed by class.

    Parameters
    ----------
    sigma
        The bandwidth: a number, one number per feature, or "search" for the single bandwidth of
        least validation error.
    priors
        The classes' true proportions: "uniform", a dictionary by class, or a sequence in the order
        of `classes_`. By default they are the training proportions, which gives plain sums.
    costs
        The cost of missing each class (a dictionary or a sequence), or a matrix
        `costs[true, predicted]`. `predict` picks the class of least expected cost; probabilities
        are not affected.
    unit_length
        Scales samples and queries to length 1. A row of zeros stays as it is.
    search_steps
        Steps of the stochastic search for a bandwidth per feature, which starts from `sigma`.
    purge
        Validation leaves out this many rows on each side of the sample that it predicts. 0 is
        leave-one-out; for a time series, give the span over which rows resemble each other.
    criterion
        The validation error: "brier" (squared error of the probabilities) or "error" (the share
        of wrong predictions, or their mean cost).
    validation_size
        At most this many samples, evenly spaced, are predicted for each trial bandwidth.
    random_state
        Seeds the stochastic search.

    Attributes
    ----------
    classes_, priors_
        The sorted labels, and the proportions in force.
    sigma_
        The bandwidth in force: a number, or an array if it varies by feature.
    validation_error_
        The error of `sigma_` after a search, else None.
    """

    def __init__(
        self,
        sigma: ArrayLike | Literal["search"] = 1.0,
        *,
        priors: ByClass | Literal["uniform"] | None = None,
        costs: ByClass | None = None,
        unit_length: bool = False,
        search_steps: int = 0,
        purge: int = 0,
        criterion: Literal["brier", "error"] = "brier",
        validation_size: int = 2000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sigma = sigma
        self.priors = priors
        self.costs = costs
        self.unit_length = unit_length
        self.search_steps = search_steps
        self.purge = purge
        self.criterion = criterion
        self.validation_size = validation_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Stores the samples as patterns, and searches for bandwidths if asked to."""
        self._check_options()
        data, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights = np.ones(len(data))
        if sample_weight is not None:
            wanted = f"{len(data)} non-negative weights (one per sample), not all zero"
            weights = _read_numbers("sample_weight", sample_weight, [weights.shape], wanted)
        self.classes_, labels = np.unique(y, return_inverse=True)
        data = _directions(data) if self.unit_length else data
        samples = LabelledSamples.sort(data, labels, weights, len(self.classes_))

        totals = samples.class_weights
        priors, self._losses = self._read_priors(totals), self._read_costs()
        self.priors_ = totals / totals.sum() if priors is None else priors
        with np.errstate(divide="ignore"):
            self._log_factors = np.log(self.priors_) - np.log(np.where(totals > 0, totals, 1))
        sigma = self._choose_sigma(samples, priors)
        self._layer = build_layer(samples, sigma)
        self.sigma_ = sigma if np.ptp(sigma) else float(sigma[0])
        return self

    def predict_log_proba(self, X: ArrayLike) -> Floats64:
        """Log probabilities, which stay finite where the probabilities themselves underflow."""
        check_is_fitted(self, "sigma_")
        queries = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        layer = PatternLayer(*self._layer)  # `load` restores it as a plain tuple
        return classify(
            layer, queries, self._log_factors, prepare=_directions if self.unit_length else None
        )

    def predict_proba(self, X: ArrayLike) -> Floats64:
        """Each class's probability, in the order of `classes_`."""
        logs = self.predict_log_proba(X)
        return np.exp(logs, out=logs)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class or, with `costs`, the class of least expected cost."""
        found = self.predict_proba(X)
        predictions = found.argmax(1) if self._losses is None else (found @ self._losses).argmin(1)
        return np.asarray(self.classes_[predictions])

    def _check_options(self) -> None:
        for name, lowest in (("search_steps", 0), ("purge", 0), ("validation_size", 2)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < lowest:
                raise ValueError(f"{name} must be a whole number from {lowest}, not {value!r}.")
        if self.criterion not in ("brier", "error"):
            raise ValueError(f"criterion must be 'brier' or 'error', not {self.criterion!r}.")
        if self.purge and not (self.search_steps or _is(self.sigma, "search")):
            raise ValueError("purge affects only a search: set sigma='search' or search_steps.")

    def _choose_sigma(self, samples: LabelledSamples, priors: Floats64 | None) -> Floats64:
        self.validation_error_: float | None = None
        sigma = None if _is(self.sigma, "search") else self._read_sigma()
        if sigma is not None and not self.search_steps:
            return sigma
        losses = None
        if self.criterion == "error":
            losses = 1 - np.eye(samples.classes) if self._losses is None else self._losses
        validation = Validation(samples, priors, losses, int(self.purge), self.validation_size)
        if sigma is None:
            sigma = search_common_sigma(validation)
        if self.search_steps:
            random = check_random_state(self.random_state)
            sigma = search_feature_sigmas(validation, sigma, self.search_steps, random)
        self.validation_error_ = validation.error(sigma)[0]
        return sigma

    def _read_sigma(self) -> Floats64:
        features = self.n_features_in_
        wanted = f"a positive number, {features} of them (one per feature), or 'search'"
        sigma = _read_numbers("sigma", self.sigma, [(), (features,)], wanted)
        if not sigma.all():
            raise ValueError(f"sigma must be {wanted}; got {self.sigma!r}.")
        return np.full(features, sigma)

    def _read_priors(self, totals: Floats64) -> Floats64 | None:
        if self.priors is None:
            return None
        if _is(self.priors, "uniform"):
            priors = (totals > 0).astype(np.float64)
        else:
            wanted = f"'uniform' or {len(totals)} non-negative numbers (one per class), not all 0"
            given = self._in_class_order("priors", self.priors)
            priors = _read_numbers("priors", given, [totals.shape], wanted)
        if weightless := self.classes_[(priors > 0) & (totals == 0)].tolist():
            raise ValueError(f"Classes {weightless} have no sample weight: set their priors to 0.")
        return np.asarray(priors / priors.sum())

    def _read_costs(self) -> Floats64 | None:
        """The full matrix, `losses[true, predicted]`."""
        if self.costs is None:
            return None
        count = len(self.classes_)
        wanted = f"{count} non-negative numbers or a {count}×{count} matrix of them, not all 0"
        given = self._in_class_order("costs", self.costs)
        costs = _read_numbers("costs", given, [(count,), (count, count)], wanted)
        return costs.copy() if costs.ndim == 2 else costs[:, None] * (1 - np.eye(count))

    def _in_class_order(self, name: str, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        classes = self.classes_.tolist()
        if set(values) != set(classes):
            raise ValueError(f"{name} must name exactly the classes {classes}, not {list(values)}.")
        return [values[label] for label in classes]


def _directions(rows: Floats64) -> Floats64:
    directions, moving = np.zeros(rows.shape), rows.any(axis=1)
    directions[moving] = unit_length(rows[moving])
    return directions


def _is(value: object, word: str) -> bool:
    return isinstance(value, str) and value == word


def _read_numbers(name: str, value: Any, shapes: list[tuple[int, ...]], wanted: str) -> Floats64:
    """Finite non-negative numbers, not all zero, in one of the given shapes."""
    refusal = ValueError(f"{name} must be {wanted}; got {reprlib.repr(value)}.")
    try:
        numbers = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise refusal from None
    usable = np.isfinite(numbers).all() and (numbers >= 0).all() and numbers.any()
    if numbers.shape not in shapes or not usable:
        raise refusal
    return numbers
