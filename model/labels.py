"""The forecast of the user's own labels: PNNs whose examples become known after any delay."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kohcore.jit import Floats32, Floats64, Ints64
from kohcore.pnn_walk import WalkForwardPNN
from kohmap.features.build import Features
from kohmap.features.labels import Labels

from .evaluation.scoring import smooth
from .sample.similarity import episode_gap
from .settings import RegimeSettings

_SHARPNESSES = np.array([2.0, 5.0, 12.0, 30.0, 75.0])
_LEARNING_RATE = 1.5
"""How fast shares follow the losses, per horizon: neighbouring labels count as about one."""
_DAYS_AT_ONCE = 256


def _total(values: Floats64, axis: int) -> Floats64:
    """A sum in order, which trailing zeros (the classes that are not known yet) cannot change."""
    return values.cumsum(axis).take([-1], axis)


class LabelMixture:
    """PNNs of several bandwidths, weighted by how well each foretold the labels so far.

    A label is scored once, on the day it becomes known, from the known labels of other episodes.
    """

    def __init__(
        self, weight: float, classes: int, sigma: float | None, horizon: int, window: int
    ) -> None:
        """`weight` is the sum of the features' squared weights."""
        self._sharpness = _SHARPNESSES / weight if sigma is None else np.array([sigma**-2.0])
        self._classes, self._horizon, self._window = max(classes, 1), horizon, window
        self.losses = np.zeros(len(self._sharpness))

    def forecast(
        self, days: Ints64, samples: Floats32, rows: Ints64, known: Ints64, classes: Ints64
    ) -> tuple[Floats64, Floats64]:
        """The probabilities (zeros while no label is known) and losses of consecutive `days`."""
        network = WalkForwardPNN(samples, rows, classes, known, self._classes, self._window)
        due = np.flatnonzero(
            (known >= days[0]) & (known <= days[-1]) & (rows > known - self._window)
        )
        due = due[known[due].argsort(kind="stable")]
        gap = episode_gap(self._horizon)
        misses = self._forecasts(network, rows[due], known[due], gap)
        misses[np.arange(len(due)), :, classes[due]] -= 1
        running = np.vstack([self.losses, _total(misses**2, 2)[:, :, 0]]).cumsum(axis=0)
        self.losses = running[-1]

        losses_by_day = running[known[due].searchsorted(days, "right")]
        lags = losses_by_day.min(axis=1, keepdims=True) - losses_by_day
        shares = np.exp(_LEARNING_RATE / self._horizon * lags)
        shares /= _total(shares, 1)
        forecasts = self._forecasts(network, days, days, 0)
        return _total(shares[:, :, None] * forecasts, 1)[:, 0], losses_by_day

    def _forecasts(
        self, network: WalkForwardPNN, queries: Ints64, days: Ints64, purge: int
    ) -> Floats64:
        sums, _ = network.class_sums(queries, days, self._sharpness, purge)
        # The nearest example's activity is 1, so a lesser total means that there is none.
        return sums / np.maximum(_total(sums, 2), 1)


@dataclass(frozen=True)
class LabelDays:
    """Labels that are not known yet are masked."""

    label: NDArray[np.str_]
    label_names: NDArray[np.str_]
    label_probabilities: Floats64
    label_state: Floats64


def forecast_labels(
    labels: Labels,
    features: Features,
    settings: RegimeSettings,
    days: range,
    losses: list[float] | None,
) -> LabelDays:
    """`losses` is the `label_state` of the day before."""
    weight = float((features.weights**2).sum())
    mixture = LabelMixture(
        weight, len(labels.names), settings.sigma, settings.horizon, features.window
    )
    mixture.losses[:] = losses or 0
    # The first day also scores the labels that were known before it.
    known = np.maximum(labels.known, features.first_day)
    parts = []
    for start in days[::_DAYS_AT_ONCE]:
        offset, stop = features.oldest_row(start), min(days.stop, start + _DAYS_AT_ONCE)
        inside = slice(*labels.rows.searchsorted([offset, stop]))
        examples = labels.rows[inside] - offset, known[inside] - offset, labels.classes[inside]
        rows = np.arange(start, stop) - offset
        parts.append(mixture.forecast(rows, features.samples_of(slice(offset, stop)), *examples))
    probabilities, states = map(np.concatenate, zip(*parts, strict=True))

    no_forecast = ~probabilities.any(axis=1)
    counts = labels.first_known.searchsorted(days, "right") * ~no_forecast
    unknown = np.arange(probabilities.shape[1]) >= counts[:, None]
    names = np.array(labels.names or ("",))
    return LabelDays(
        np.ma.array(names[probabilities.argmax(axis=1)], mask=no_forecast),
        np.ma.array(np.broadcast_to(names, unknown.shape), mask=unknown),
        np.ma.array(smooth(probabilities, counts.clip(1)[:, None]), mask=unknown),
        states,
    )
