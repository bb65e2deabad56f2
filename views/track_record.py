"""How far to trust a chain, in a few figures and sentences. Needs numpy only."""

import numpy as np

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.record import TrackRecord
from kohmap.model.evaluation.stored import StoredForecasts
from kohmap.record import ChainRecord

from .language import _, ngettext

_COLUMNS = {
    "equal_weights": [f"equal_{name}" for name in REGIMES],
    "p_bull": ["p_bull"],
    "volatility_range": ["volatility_low", "volatility_high"],
    "prices": ["price_low", "price_high"],
    "ratios": ["ratio_low_1", "ratio_low_10"],
    "p_fall": ["p_fall"],
    "var_99": ["var_1", "var_10", "var_horizon"],
    "var_975": ["var_975_1", "var_975_10", "var_975_horizon"],
    "shortfall": ["es_1", "es_10"],
    "var_short": ["var_1_short", "var_10_short"],
}


def forecasts_of(chain: ChainRecord) -> StoredForecasts:
    chances, found = chain.regime_chances(), chain.by_day.stacks(_COLUMNS)
    prices = found["prices"] / chain.closes[chances.days, None]
    var_95 = 1 - np.column_stack([found["ratios"], prices[:, 0]])
    return StoredForecasts(
        **vars(chances),
        regimes=chain.forecasts,
        p_bull=found["p_bull"][:, 0],
        price_range=prices - 1,
        p_fall=found["p_fall"][:, 0],
        var=np.stack([found["var_99"], found["var_975"], var_95], axis=2),
        var_short=found["var_short"][:, :, None],
        equal_weights=found["equal_weights"],
        volatility_range=found["volatility_range"],
        shortfall=found["shortfall"],
    )


def record_sentence(record: TrackRecord | None) -> str:
    """The skill, and whether to believe it."""
    if record is None:
        return _("No forecast has matured yet, so there is no track record.")
    if record.has_skill is None:
        return ngettext(
            "The track record of {n:,} day is too short to show skill ({skill:.2f} so far).",
            "The track record of {n:,} days is too short to show skill ({skill:.2f} so far).",
            record.days,
            skill=record.skill,
        )
    if not record.has_skill:
        return _(
            "On this series the regime forecast has shown no clear skill: {skill:.2f} since "
            "{start}, where 0 is no better than the last five years' frequencies.",
            skill=record.skill,
            start=record.start,
        )
    return _(
        "Since {start} the regime forecast has a skill of {skill:.2f}, where 0 is no better than "
        "the last five years' frequencies and 1 is perfect.",
        skill=record.skill,
        start=record.start,
    )


def accuracy_sentence(record: TrackRecord) -> str:
    return _(
        "The regime shown was right on {ours:.0%} of days. Expecting the present regime to go on "
        "was right on {persistence:.0%}, and always naming the commonest on {commonest:.0%}.",
        ours=record.accuracy,
        persistence=record.accuracy_persistence,
        commonest=record.accuracy_commonest,
    )


def warnings_sentence(record: TrackRecord) -> str:
    if not record.before_stress:
        found = _("Stress never followed a day that was not yet in it.")
    else:
        found = _(
            "Stress followed {share:.0%} of the days that were not yet in it, and the forecast "
            "warned on {warned:.0%} of those ({count:,} of {total:,}).",
            share=record.before_stress / record.quiet_days,
            warned=record.warned / record.before_stress,
            count=record.warned,
            total=record.before_stress,
        )
    alarms = ngettext(
        "It gave {n:,} false alarm.", "It gave {n:,} false alarms.", record.false_alarms
    )
    return f"{found} {alarms}"
