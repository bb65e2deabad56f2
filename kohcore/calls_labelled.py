"""PNNs whose training labels become known after any delay: the trend, and the user's own."""

import numpy as np

from kohcore._calls_kernels import Examples, sum_known
from kohcore._jit import Floats32, Floats64, Ints64
from kohcore.calls import episode_gap, learning_rate

_TREND_SIGMAS = np.array([[0.1], [1.0]])
_RANDOM_WALK_DAYS = 400
_LABEL_LIKENESS = np.array([2.0, 5.0, 12.0, 30.0, 75.0])


def _sums(
    examples: Examples,
    queries: Floats32,
    when: tuple[Ints64, Ints64],
    purge: int,
    window: int,
    sharpness: Floats64,
    classes: int,
) -> tuple[Floats64, Floats64]:
    sums, nearest = np.zeros((len(queries), len(sharpness), classes)), np.empty(len(queries))
    sum_known(examples, queries, *when, purge, window, sharpness, sums, nearest)
    return sums, nearest


def _total(values: Floats64, axis: int) -> Floats64:
    """A sum in order, which trailing zeros (the classes that are not known yet) cannot change."""
    return values.cumsum(axis).take([-1], axis)


def resumption_chances(
    inputs: Floats64, resumed: Ints64, known: Ints64, days: Ints64, window: int
) -> Floats64:
    """For each day, the chance that a confirmed move makes a new extreme before it turns.

    `inputs` is (2, rows), the first being the share of the way to a turn. A row trains from
    `known[row]` on, unless it was never in doubt. A random walk would resume with the chance
    1 − that share, and this counts as some days' worth of evidence, since turns are rare.
    """
    points = (inputs / _TREND_SIGMAS).astype(np.float32)
    rows = np.flatnonzero((known > np.arange(len(known))) & (resumed >= 0))
    examples = Examples(np.array(points[:, rows], order="C"), rows, known[rows], resumed[rows])
    queries = np.array(points.T[days], order="C")
    sums, nearest = _sums(examples, queries, (days, days), 0, window, np.ones(1), 2)
    turned, went_on = sums[:, 0].T * np.exp(-nearest)
    chances = (went_on + _RANDOM_WALK_DAYS * (1 - inputs[0, days])) / (
        went_on + turned + _RANDOM_WALK_DAYS
    )
    return np.where(known[days] <= days, 1, chances)


class LabelMixture:
    """PNNs of several bandwidths, weighted by how well each foretold the labels so far.

    A label is scored once, on the day it becomes known, from the known labels of other episodes.
    """

    def __init__(
        self, features: int, classes: int, sigma: float | None, horizon: int, window: int
    ) -> None:
        self._sharpness = _LABEL_LIKENESS / features if sigma is None else np.array([sigma**-2.0])
        self._classes, self._horizon, self._window = max(classes, 1), horizon, window
        self.record = np.zeros(len(self._sharpness))

    def call(
        self, days: Ints64, samples: Floats32, rows: Ints64, known: Ints64, classes: Ints64
    ) -> tuple[Floats64, Floats64]:
        """The probabilities (zeros while no label is known) and records of consecutive `days`."""
        examples = Examples(np.array(samples[rows].T, order="C"), rows, known, classes)
        due = np.flatnonzero(
            (known >= days[0]) & (known <= days[-1]) & (rows > known - self._window)
        )
        due = due[known[due].argsort(kind="stable")]
        gap = episode_gap(self._horizon)
        misses = self._forecasts(examples, samples, (rows[due], known[due]), gap)
        misses[np.arange(len(due)), :, classes[due]] -= 1
        running = np.vstack([self.record, _total(misses**2, 2)[:, :, 0]]).cumsum(axis=0)
        self.record = running[-1]

        records = running[known[due].searchsorted(days, "right")]
        lags = records.min(axis=1, keepdims=True) - records
        shares = np.exp(learning_rate(self._horizon) * lags)
        shares /= _total(shares, 1)
        forecasts = self._forecasts(examples, samples, (days, days), 0)
        return _total(shares[:, :, None] * forecasts, 1)[:, 0], records

    def _forecasts(
        self, examples: Examples, samples: Floats32, when: tuple[Ints64, Ints64], purge: int
    ) -> Floats64:
        queries = samples[when[0]]
        sums, _ = _sums(
            examples, queries, when, purge, self._window, self._sharpness, self._classes
        )
        # The nearest example's activity is 1, so a lesser total means that there is none.
        return sums / np.maximum(_total(sums, 2), 1)
