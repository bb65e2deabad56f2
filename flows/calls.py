"""The calls of each day: joins the features to kohcore's kernel sums."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kohcore.calls import (
    Decision,
    RegimeMixture,
    choose_members,
    fit_linear,
    hedge,
    linear_forecast,
)
from kohcore.calls_labelled import LabelMixture, resumption_chances
from kohmap.features.build import Features, Period
from kohmap.features.labels import Labels, place_labels
from kohmap.features.outlook import PRIOR, PRIOR_STRENGTH, build_outlook
from kohmap.features.phases import find_phases, trend_inputs
from kohmap.features.regimes import cuts_in_force
from kohmap.features.settings import REGIMES, RegimeSettings
from kohmap.features.volatility import FLOOR, forward_volatility

Row = Mapping[str, Any]


class Caller:
    """Makes the calls of any range of days. A day's calls are the same in whichever range."""

    def __init__(
        self,
        bars: pd.DataFrame,
        features: Features,
        settings: RegimeSettings,
        labels: pd.DataFrame | None = None,
    ) -> None:
        self.outcomes = forward_volatility(bars, settings.horizon)
        """The volatility that followed each row: known `horizon` rows later, and NaN until then."""
        self._dates, self._features, self._settings = bars.index, features, settings
        self._outlook = build_outlook(bars)
        self._phases = find_phases(bars)
        self._trend_inputs = trend_inputs(bars, self._phases)
        self._labels = None
        if labels is not None:
            self._labels = place_labels(labels, bars.index, features.first_row, settings.horizon)

    def walk(self, start: int, stop: int, previous: Row | None) -> pa.Table:
        """One row for each day in [start, stop). `previous` is the row of the day before."""
        if start >= stop or (previous is None) != (start == self._features.first_day):
            raise ValueError("a walk has a day or more, from the first or from the one after a row")
        columns = self._regimes(start, stop, previous) | self._trends(start, stop)
        if self._labels is not None:
            columns |= self._own_labels(self._labels, start, stop, previous)
        return pa.table(columns)

    def _regimes(self, start: int, stop: int, previous: Row | None) -> dict[str, Any]:
        features, settings = self._features, self._settings
        origin = max(features.first_day, start - settings.horizon)
        cuts = cuts_in_force(
            self._dates, self.outcomes, range(origin, stop), features.first_day, settings
        )
        members = choose_members(len(features.names), settings.sigma)
        mixture = RegimeMixture(members, settings.horizon, features.window, cuts)
        if previous is not None:
            # The forecasts that mature during this walk are cheaper to make again than to store.
            for period in features.periods(origin, min(start, stop - settings.horizon)):
                self._call_period(mixture, period, origin)
            mixture.record[:] = previous["state"][: len(mixture.record)]
        parts = [self._call_period(mixture, each, origin) for each in features.periods(start, stop)]
        mixed, frequencies, states, rows, weights = map(np.concatenate, zip(*parts, strict=True))

        decision = Decision(
            None if settings.priors is None else np.array(settings.priors, np.float64),
            1 - np.eye(3) if settings.costs is None else np.array(settings.costs, np.float64),
            settings.margin,
        )
        probabilities = decision.weigh(mixed, frequencies)
        calls, ages = decision.calls(
            probabilities,
            REGIMES.index(previous["regime"]) if previous else None,
            previous["regime_days"] if previous else 0,
        )
        return {
            "regime": pa.array(REGIMES).take(calls),
            **{f"p_{name}": probabilities[:, k] for k, name in enumerate(REGIMES)},
            "cut_low": cuts[start - origin :, 0],
            "cut_high": cuts[start - origin :, 1],
            **{f"base_{name}": frequencies[:, k] for k, name in enumerate(REGIMES)},
            "regime_days": ages.astype(np.int32),
            "analogue_rows": _lists(rows, weights > 0),
            "analogue_weights": _lists(weights, weights > 0),
            "state": _lists(states),
        }

    def _call_period(
        self, mixture: RegimeMixture, period: Period, origin: int
    ) -> tuple[NDArray[Any], ...]:
        anchor, inputs = self._outlook.anchor, self._outlook.inputs
        refit = self._features.last_refit(period.start)
        fitted = slice(self._features.oldest_row(refit), refit + 1 - self._settings.horizon)
        targets = np.log(np.maximum(self.outcomes[fitted], FLOOR)) - anchor[fitted]
        coefficients = fit_linear(inputs[:, fitted], targets, PRIOR, PRIOR_STRENGTH)

        rows = slice(period.offset, period.stop)
        days = mixture.call(
            range(period.start - origin, period.stop - origin),
            period.samples,
            anchor[rows] + linear_forecast(coefficients, inputs[:, rows]),
            np.maximum(self.outcomes[rows], FLOOR),
        )
        states = np.hstack([days.records, np.tile(coefficients, (len(days.records), 1))])
        analogues = days.analogue_rows + np.int32(period.offset)
        return days.probabilities, days.frequencies, states, analogues, days.analogue_weights

    def _trends(self, start: int, stop: int) -> dict[str, Any]:
        phases, window = self._phases, self._features.window
        parts = []
        # In stretches, so that a day's work stays bounded by the window.
        for first in range(start, stop, 256):
            oldest, end = max(0, first + 1 - window), min(stop, first + 256)
            direction, phase = phases.direction[oldest:end], phases.phase[oldest:end]
            resumed = np.where((direction == 0) | (phase < 0), -1, phase == (direction > 0))
            inputs, known = self._trend_inputs[:, oldest:end], phases.known[oldest:end] - oldest
            days = np.arange(first, end) - oldest
            parts.append(resumption_chances(inputs, resumed, known, days, window))
        chances, direction = np.concatenate(parts), phases.direction[start:stop]
        bull, unturned = hedge(np.where(direction > 0, chances, 1 - chances), 2), direction == 0
        return {
            "trend": pa.array(["bear", "bull"]).take(pa.array((bull >= 0.5) * 1, mask=unturned)),
            "p_bull": pa.array(bull, mask=unturned),
        }

    def _own_labels(
        self, labels: Labels, start: int, stop: int, previous: Row | None
    ) -> dict[str, Any]:
        features, settings = self._features, self._settings
        mixture = LabelMixture(
            len(features.names),
            len(labels.names),
            settings.sigma,
            settings.horizon,
            features.window,
        )
        if previous is not None:
            mixture.record[:] = previous["label_state"]
        # The first day also scores the labels that were known before it.
        known = np.maximum(labels.known, features.first_day)
        parts = []
        for period in features.periods(start, stop):
            offset = period.offset
            inside = slice(*labels.rows.searchsorted([offset, period.stop]))
            examples = labels.rows[inside] - offset, known[inside] - offset, labels.classes[inside]
            days = np.arange(period.start, period.stop) - offset
            parts.append(mixture.call(days, period.samples, *examples))
        probabilities, records = map(np.concatenate, zip(*parts, strict=True))

        silent = ~probabilities.any(axis=1)
        counts = labels.first_known.searchsorted(np.arange(start, stop), "right") * ~silent
        listed = np.arange(probabilities.shape[1]) < counts[:, None]
        names = pa.array(labels.names, pa.string())
        return {
            "label": names.take(pa.array(probabilities.argmax(axis=1), mask=silent)),
            "label_names": pa.ListArray.from_arrays(
                _offsets(listed), names.take(listed.nonzero()[1])
            ),
            "label_probabilities": _lists(hedge(probabilities, counts.clip(1)[:, None]), listed),
            "label_state": _lists(records),
        }


def _offsets(kept: NDArray[np.bool_]) -> NDArray[np.int32]:
    return np.concatenate([[0], kept.sum(axis=1).cumsum()]).astype(np.int32)


def _lists(values: NDArray[Any], kept: NDArray[np.bool_] | None = None) -> pa.ListArray:
    """A list for each row, of the values that are kept."""
    kept = np.ones(values.shape, bool) if kept is None else kept
    return pa.ListArray.from_arrays(_offsets(kept), values[kept])
