"""The scores of our forecasts and of the baselines', on days whose outcome is known."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kohmap.features.phases import find_phases
from kohmap.features.settings import REGIMES, YEAR

from . import scoring
from .baselines import trend_baselines
from .past import Past
from .record import STRESS, count_warnings
from .scoring import EQUAL_WEIGHTS, OURS, REFERENCE, Floats, Ints
from .stored import StoredForecasts

Forecasts = Mapping[str, Floats]
"""By model name, ours first. They include `REFERENCE`."""
Titles = Mapping[str, str]
_BINS = 10


@dataclass(frozen=True)
class ModelScore:
    name: str
    title: str
    brier: float
    skill: float
    """The share of the class frequencies' Brier score that is saved."""
    log_loss: float
    calibration_error: float
    lead: float | None
    """Our skill less this model's; None for our own forecast."""
    lead_interval: tuple[float, float] | None
    """95%, by block bootstrap; None where there are too few days for one."""
    baseline: bool
    """False for our own forecast and for its variant."""


@dataclass(frozen=True)
class ReliabilityBin:
    """The days on which our forecast gave one regime a probability from `low` to `high`."""

    regime: str
    low: float
    high: float
    days: int
    forecast: float
    """The mean of those probabilities."""
    observed: float
    """How often the regime then came."""


@dataclass(frozen=True)
class YearScore:
    year: int
    days: int
    skill: dict[str, float]
    """By model name."""


@dataclass(frozen=True)
class Warnings:
    """How one model did on quiet days. It warned when stress was its most probable regime."""

    name: str
    title: str
    caught: int
    false_alarms: int
    auc: float | None
    """The chance that it gave stress more probability before stress than before none."""


@dataclass(frozen=True)
class Onsets:
    """Quiet days are those whose own trailing volatility was still below the high threshold."""

    quiet_days: int
    before_stress: int
    episodes: int
    """Groups of the days before stress that lie more than a horizon apart."""
    models: tuple[Warnings, ...]


def compare(
    forecasts: Forecasts, truth: Ints, block: int, titles: Titles
) -> tuple[ModelScore, ...]:
    """Scores models on the same days."""
    losses = {name: scoring.brier_losses(forecast, truth) for name, forecast in forecasts.items()}
    ours, reference = losses[OURS], losses[REFERENCE]
    skills = {name: scoring.skill(loss, reference) for name, loss in losses.items()}
    whole = scoring.resampled_totals(reference, block)
    intervals = {
        name: scoring.ratio_interval(scoring.resampled_totals(loss - ours, block), whole)
        for name, loss in losses.items()
        if name != OURS
    }
    return tuple(
        ModelScore(
            name,
            titles[name],
            float(loss.mean()),
            skills[name],
            scoring.log_loss(forecasts[name], truth),
            scoring.reliability(forecasts[name], truth, _BINS).error,
            None if name == OURS else skills[OURS] - skills[name],
            intervals.get(name),
            name not in (OURS, EQUAL_WEIGHTS),
        )
        for name, loss in losses.items()
    )


def reliability_bins(forecast: Floats, truth: Ints) -> tuple[ReliabilityBin, ...]:
    bins = scoring.reliability(forecast, truth, _BINS)
    return tuple(
        ReliabilityBin(
            regime=REGIMES[regime],
            low=step / _BINS,
            high=(step + 1) / _BINS,
            days=int(bins.counts[regime, step]),
            forecast=float(bins.forecast[regime, step]),
            observed=float(bins.observed[regime, step]),
        )
        for regime, step in np.argwhere(bins.counts).tolist()
    )


def score_years(forecasts: Forecasts, stored: StoredForecasts) -> tuple[YearScore, ...]:
    truth, years = stored.truth, stored.dates.astype("datetime64[Y]").astype(int) + 1970
    losses = {name: scoring.brier_losses(forecast, truth) for name, forecast in forecasts.items()}
    scores = []
    for year, first, count in zip(*np.unique(years, True, return_counts=True), strict=True):
        part = slice(first, first + count)
        reference = losses[REFERENCE][part]
        skills = {name: scoring.skill(loss[part], reference) for name, loss in losses.items()}
        scores.append(YearScore(int(year), int(count), skills))
    return tuple(scores)


def score_onsets(forecasts: Forecasts, stored: StoredForecasts, titles: Titles) -> Onsets:
    quiet = stored.present != STRESS
    came = stored.truth[quiet] == STRESS
    models = tuple(
        Warnings(
            name,
            titles[name],
            *count_warnings(forecast, quiet, came),
            scoring.area_under_curve(forecast[:, STRESS][quiet], came),
        )
        for name, forecast in forecasts.items()
    )
    gaps = np.diff(stored.days[quiet][came], prepend=-np.inf)
    return Onsets(len(came), int(came.sum()), int((gaps > stored.history.horizon).sum()), models)


def switches_per_year(stored: StoredForecasts) -> float | None:
    # A chain may hold separate ranges, and a change across the gap is no overnight switch.
    switched = (np.diff(stored.regimes) != 0)[np.diff(stored.days) == 1]
    return float(YEAR * switched.mean()) if len(switched) else None


def score_trend(
    stored: StoredForecasts, past: Past, titles: Titles
) -> tuple[int, tuple[ModelScore, ...]]:
    """The number of days whose phase has been confirmed since, and the scores on them."""
    phases = find_phases(past.prices)
    scored = (phases.phase[stored.days] >= 0) & ~np.isnan(stored.p_bull)
    if not scored.any():
        return 0, ()
    days, p_bull = stored.days[scored], stored.p_bull[scored]
    forecasts = {OURS: np.column_stack([1 - p_bull, p_bull]), **trend_baselines(past, phases, days)}
    # A phase lasts about a year, and so must a block.
    return len(days), compare(forecasts, phases.phase[days], YEAR, titles)
