"""The few figures that say how far to trust a chain. Needs numpy only, so the card can use it."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from kohmap.features.settings import REGIMES

from . import scoring
from .scoring import Flags, Floats, Interval
from .stored import RegimeChances, StoredForecasts

STRESS = REGIMES.index("stress")


@dataclass(frozen=True)
class TrackRecord:
    days: int
    start: date
    brier: float
    skill: float
    """The share of the class frequencies' Brier score that is saved."""
    skill_interval: Interval | None
    has_skill: bool | None
    """Whether that interval lies above zero; None where there are too few days for one."""
    accuracy: float
    accuracy_persistence: float
    """Of saying that the regime of the last `horizon` days will go on."""
    accuracy_commonest: float
    """Of always naming the regime that proved commonest."""
    quiet_days: int
    """Those whose own trailing volatility was still below the high threshold."""
    before_stress: int
    """The quiet days that stress followed."""
    warned: int
    """Of those, the days on which stress was the likeliest regime."""
    false_alarms: int
    """The other quiet days on which it was."""
    var_breaches: float | None
    """The share of days that broke the one-day 99% VaR. None in a chain without risk figures."""
    volatility_coverage: float | None
    """The share of days whose volatility fell inside its 80% range."""


def measure_record(stored: StoredForecasts) -> TrackRecord | None:
    """None until a day has matured."""
    matured = stored.matured()
    if not len(matured.days):
        return None
    truth, (losses, reference) = matured.truth, matured.losses
    interval, has_skill = judge_skill(matured)
    quiet = matured.present != STRESS
    came = truth[quiet] == STRESS
    warned, false_alarms = count_warnings(matured.probabilities, quiet, came)
    returns = stored.returns[:, 0]
    breaches = (returns < -stored.var[:, 0, 0])[~np.isnan(returns)]
    coverage = scoring.coverage(matured.outcomes, matured.volatility_range)
    return TrackRecord(
        days=len(truth),
        start=matured.dates[0].item(),
        brier=float(losses.mean()),
        skill=scoring.skill(losses, reference),
        skill_interval=interval,
        has_skill=has_skill,
        accuracy=float((matured.regimes == truth).mean()),
        accuracy_persistence=float((matured.present == truth).mean()),
        accuracy_commonest=float(np.bincount(truth).max() / len(truth)),
        quiet_days=int(quiet.sum()),
        before_stress=int(came.sum()),
        warned=warned,
        false_alarms=false_alarms,
        var_breaches=float(breaches.mean()) if stored.has_risk else None,
        volatility_coverage=coverage if stored.has_risk else None,
    )


def judge_skill(matured: RegimeChances) -> tuple[Interval | None, bool | None]:
    """A record's `skill_interval` and `has_skill`."""
    losses, reference = matured.losses
    interval = scoring.lead_interval(losses, reference, reference, matured.block)
    return interval, None if interval is None else interval[0] > 0


def count_warnings(forecasts: Floats, quiet: Flags, came: Flags) -> tuple[int, int]:
    """The quiet days on which stress was the likeliest regime and came, and those on which it did
    not. `came` has a value for each quiet day."""
    calm, normal, stress = forecasts.T
    warned = (stress > np.maximum(calm, normal))[quiet]
    return int((warned & came).sum()), int((warned & ~came).sum())
