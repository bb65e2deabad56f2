"""The record of the stored calls on days whose outcome is known, beside the baselines'."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from kohmap.errors import InputError
from kohmap.features.phases import find_phases
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES, YEAR
from kohmap.features.volatility import trailing_volatility

from . import scoring
from .baselines import TITLES, Past, StoredForecasts, regime_baselines, trend_baselines
from .scoring import Floats, Ints

CALL = "call"
REFERENCE = "frequencies"
_STRESS = REGIMES.index("stress")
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
    """The call's skill less this baseline's; None for the call itself."""
    lead_interval: tuple[float, float] | None
    """95%, by block bootstrap; None where there are too few days for one."""


@dataclass(frozen=True)
class ReliabilityBin:
    """The days on which the call gave one regime a probability from `low` to `high`."""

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
    """Quiet days are those whose own trailing volatility was still below the high cut."""

    quiet_days: int
    before_stress: int
    episodes: int
    """Groups of the days before stress that lie more than a horizon apart."""
    models: tuple[Warnings, ...]


@dataclass(frozen=True)
class TrendScore:
    days: int
    """Those whose phase has been confirmed since."""
    models: tuple[ModelScore, ...]
    verdict: str


@dataclass(frozen=True)
class Scorecard:
    """With no matured day, `days` is 0 and only `verdict` says anything."""

    symbol: str
    chain: str
    horizon: int
    verdict: str
    days: int = 0
    start: date | None = None
    """The first day scored; `end` is the last."""
    end: date | None = None
    models: tuple[ModelScore, ...] = ()
    """The call, then the baselines."""
    accuracy: float | None = None
    switches_per_year: float | None = None
    confusion: tuple[tuple[int, ...], ...] = ()
    """Days by `[outcome][call]`, in the order calm, normal, stress."""
    reliability: tuple[ReliabilityBin, ...] = ()
    years: tuple[YearScore, ...] = ()
    onsets: Onsets | None = None
    trend: TrendScore | None = None


def score(
    symbol: str,
    chain: str,
    past: Past,
    stored: StoredForecasts,
    start: date | None,
    end: date | None,
) -> Scorecard:
    """Scores the snapshots dated `start` to `end` by the outcomes that the chain knows."""
    if start and end and start > end:
        raise InputError(f"--from {start} is later than --to {end}. Swap them.")
    dates, bars = stored.dates, stored.days
    asked = (dates >= np.datetime64(start or date.min)) & (dates <= np.datetime64(end or date.max))
    chosen = np.flatnonzero(asked & ~np.isnan(past.outcomes[bars]))
    if not len(chosen):
        reason = (
            f"a call is scored {past.horizon} trading days after it is made"
            if asked.any()
            else f"the stored calls run from {dates[0]} to {dates[-1]}"
        )
        verdict = f"There is no call to score: {reason}. `kohmap backfill` adds past calls."
        return Scorecard(symbol, chain, past.horizon, verdict)

    days, thresholds = bars[chosen], stored.thresholds[chosen]
    truth = regime_of(past.outcomes[days], thresholds)
    forecasts = {CALL: stored.probabilities[chosen], **regime_baselines(stored, past, chosen)}
    models = compare(forecasts, truth, regime_block(past.horizon))
    calls = stored.regimes[chosen]
    # A chain may hold separate ranges, and a change across the gap is no overnight switch.
    switched = (np.diff(calls) != 0)[np.diff(days) == 1]
    quiet = regime_of(trailing_volatility(past.bars, past.horizon)[days], thresholds) != _STRESS
    return Scorecard(
        symbol=symbol,
        chain=chain,
        horizon=past.horizon,
        verdict=judge("regime call", models, len(days)),
        days=len(days),
        start=dates[chosen[0]].item(),
        end=dates[chosen[-1]].item(),
        models=models,
        accuracy=float((calls == truth).mean()),
        switches_per_year=float(YEAR * switched.mean()) if len(switched) else None,
        confusion=tuple(map(tuple, scoring.confusion(truth, calls, len(REGIMES)).tolist())),
        reliability=_reliability(forecasts[CALL], truth),
        years=_years(forecasts, truth, dates[chosen].astype("datetime64[Y]").astype(int) + 1970),
        onsets=_onsets(
            {name: forecast[quiet] for name, forecast in forecasts.items()},
            truth[quiet],
            days[quiet],
            past.horizon,
        ),
        trend=_trend(past, bars[asked], stored.p_bull[asked]),
    )


def regime_block(horizon: int) -> int:
    """The bootstrap's block: outcomes overlap for a horizon, and volatility lingers for longer."""
    return max(63, 3 * horizon)


def compare(forecasts: Mapping[str, Floats], truth: Ints, block: int) -> tuple[ModelScore, ...]:
    """Scores models on the same days. `forecasts` must hold `CALL` and `REFERENCE`."""
    losses = {name: scoring.brier_losses(forecast, truth) for name, forecast in forecasts.items()}
    ours, reference = losses[CALL], losses[REFERENCE]
    skills = {name: scoring.skill(loss, reference) for name, loss in losses.items()}
    return tuple(
        ModelScore(
            name,
            TITLES.get(name, name),
            float(loss.mean()),
            skills[name],
            scoring.log_loss(forecasts[name], truth),
            scoring.reliability(forecasts[name], truth, _BINS).error,
            None if name == CALL else skills[CALL] - skills[name],
            None if name == CALL else scoring.lead_interval(ours, loss, reference, block),
        )
        for name, loss in losses.items()
    )


def judge(subject: str, models: tuple[ModelScore, ...], days: int) -> str:
    """Says whether the call, which is first among `models`, or the best baseline did better."""
    call, *baselines = models
    best = max(baselines, key=lambda model: model.skill)
    reference = next(model for model in baselines if model.name == REFERENCE)
    record = f"Over {days:,} day{'s' * (days != 1)} the {subject} has a skill of {call.skill:.3f}"
    if reference.lead_interval and reference.lead_interval[0] <= 0:
        record += ", not clearly above zero"
    rival = f"{best.title} ({best.skill:.3f})"
    if round(call.skill, 3) == round(best.skill, 3):
        return f"{record}. It is level with the best baseline, {rival}."
    result = (
        f"It beats the best baseline, {rival}"
        if call.skill > best.skill
        else f"A baseline beats it: {rival}"
    )
    if best.lead_interval is None:
        return f"{record}. {result}, but these are too few days to tell that from chance."
    low, high = best.lead_interval
    margin = (
        "though the gap could be chance" if low <= 0 <= high else "by more than chance explains"
    )
    return f"{record}. {result}, {margin}."


def _reliability(forecast: Floats, truth: Ints) -> tuple[ReliabilityBin, ...]:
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


def _years(forecasts: Mapping[str, Floats], truth: Ints, years: Ints) -> tuple[YearScore, ...]:
    losses = {name: scoring.brier_losses(forecast, truth) for name, forecast in forecasts.items()}
    scores = []
    for year, first, count in zip(*np.unique(years, True, return_counts=True), strict=True):
        part = slice(first, first + count)
        reference = losses[REFERENCE][part]
        skills = {name: scoring.skill(loss[part], reference) for name, loss in losses.items()}
        scores.append(YearScore(int(year), int(count), skills))
    return tuple(scores)


def _onsets(forecasts: Mapping[str, Floats], truth: Ints, days: Ints, horizon: int) -> Onsets:
    """The arrays hold the quiet days only."""
    came = truth == _STRESS
    models = []
    for name, forecast in forecasts.items():
        warned = forecast.argmax(axis=1) == _STRESS
        caught, false_alarms = int((warned & came).sum()), int((warned & ~came).sum())
        auc = scoring.area_under_curve(forecast[:, _STRESS], came)
        models.append(Warnings(name, TITLES[name], caught, false_alarms, auc))
    episodes = int((np.diff(days[came], prepend=-np.inf) > horizon).sum())
    return Onsets(len(days), int(came.sum()), episodes, tuple(models))


def _trend(past: Past, days: Ints, p_bull: Floats) -> TrendScore | None:
    phases = find_phases(past.bars)
    scored = (phases.phase[days] >= 0) & ~np.isnan(p_bull)
    if not scored.any():
        return None
    days, p_bull = days[scored], p_bull[scored]
    forecasts = {CALL: np.column_stack([1 - p_bull, p_bull]), **trend_baselines(past, phases, days)}
    # A phase lasts about a year, and so must a block.
    models = compare(forecasts, phases.phase[days], YEAR)
    return TrendScore(len(days), models, judge("trend call", models, len(days)))
