"""Chooses a PNN's bandwidths by the error on training samples that are held out in turn."""

import numpy as np
from scipy.special import softmax

from ..jit import Floats64
from .layer import LabelledSamples, build_layer, classify

# Multiples of the data's radius, widest first so that a tie goes to the smoother model.
_COARSE = 2.0 ** np.arange(2, -10.5, -0.5)
_FINE = 2.0 ** (np.array([3, 2, 1, -1, -2, -3]) / 8)


class Validation:
    """Predicts evenly spaced samples, each without the rows within `purge` of its own."""

    def __init__(
        self,
        samples: LabelledSamples,
        priors: Floats64 | None,
        losses: Floats64 | None,
        purge: int,
        size: int,
    ) -> None:
        """With `losses[true, predicted]` the error is the mean loss, else the Brier score."""
        self.samples, self._losses, self._purge = samples, losses, purge
        in_time = np.argsort(samples.rows)
        picks = np.linspace(0, len(in_time) - 1, min(size, len(in_time))).round().astype(int)
        self.chosen = in_time[picks]
        rows, labels = samples.rows[self.chosen], samples.labels[self.chosen]
        if np.maximum(rows - rows[0], rows[-1] - rows).min() <= purge:
            raise ValueError(
                f"purge={purge} leaves some of the {len(in_time)} sample(s) nothing to be compared "
                "with. Lower purge, or give more samples."
            )

        self._weights = samples.weights[self.chosen]
        self._log_factors = np.zeros(samples.classes)
        self._corrections = np.zeros((len(rows), samples.classes))
        if priors is not None:
            self._weights *= priors[labels] / samples.class_weights[labels]
            with np.errstate(divide="ignore"):
                self._log_factors = np.log(priors)
            # A class's mean kernel is taken over the patterns that remain.
            for label in range(samples.classes):
                members = samples.labels == label
                own_rows, weights = samples.rows[members], samples.weights[members]
                before = np.r_[0, weights.cumsum()][own_rows.searchsorted(rows - purge)]
                after = np.r_[weights[::-1].cumsum()[::-1], 0]
                left = before + after[own_rows.searchsorted(rows + purge, "right")]
                self._corrections[:, label] = -np.log(np.where(left > 0, left, 1))

    def probabilities(self, sigma: Floats64) -> Floats64:
        """A row for each of `chosen`; zeros where no class of positive prior remains."""
        samples = self.samples
        logs = classify(
            build_layer(samples, sigma),
            samples.patterns[self.chosen],
            self._log_factors,
            held_out=(samples.rows[self.chosen], self._purge),
        )
        return np.asarray(np.nan_to_num(softmax(logs + self._corrections, axis=1)))

    def error(self, sigma: Floats64) -> tuple[float, float]:
        """The error, then the Brier score, which settles the many ties between counts of errors."""
        found, labels = self.probabilities(sigma), self.samples.labels[self.chosen]
        misses = found - (labels[:, None] == np.arange(self.samples.classes))
        brier = float(np.average((misses**2).sum(axis=1), weights=self._weights))
        if self._losses is None:
            return brier, brier
        predictions = (found @ self._losses).argmin(axis=1)
        return float(np.average(self._losses[labels, predictions], weights=self._weights)), brier


def search_common_sigma(validation: Validation) -> Floats64:
    """The best single bandwidth on a logarithmic grid, repeated for each feature."""
    samples = validation.samples
    radii = np.linalg.norm(samples.patterns[validation.chosen] - samples.centre, axis=1)
    best = np.full(len(samples.centre), np.median(radii[radii > 0]) if radii.any() else 1.0)
    best = min((best * factor for factor in _COARSE), key=validation.error)
    return np.asarray(min((best * factor for factor in (1, *_FINE)), key=validation.error))


def search_feature_sigmas(
    validation: Validation, start: Floats64, steps: int, random: np.random.RandomState
) -> Floats64:
    """Stochastic training: changes the bandwidths at random, and keeps each change that helps."""
    best, least_error = start, validation.error(start)
    for _ in range(steps):
        change = np.zeros(len(best))
        if random.random_sample() < 0.2:
            # Widening one feature brings all patterns closer; this move narrows the rest again.
            change += random.normal(0, 0.2)
        else:
            moved = random.choice(len(best), 1 + len(best) // 8, replace=False)
            change[moved] = random.normal(0, 0.8, len(moved))
        trial = best * np.exp(change)
        if (error := validation.error(trial)) < least_error:
            best, least_error = trial, error
    return best
