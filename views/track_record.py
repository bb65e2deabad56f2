"""How far to trust a chain, in a few figures and sentences. Needs numpy only."""

import numpy as np

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.record import TrackRecord, judge_skill, measure_record
from kohmap.model.evaluation.stored import History, RegimeChances, StoredForecasts
from kohmap.record import ChainRecord

from .language import _, ngettext

_CHANCES = {
    "days": ["bar"],
    "thresholds": ["cut_low", "cut_high"],
    "probabilities": [f"p_{name}" for name in REGIMES],
    "frequencies": [f"base_{name}" for name in REGIMES],
}
_OTHERS = {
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


def track_record(chain: ChainRecord) -> TrackRecord | None:
    """None until a day has matured."""
    return measure_record(forecasts_of(chain))


def lacks_skill(chain: ChainRecord) -> bool:
    """Whether its track record's `has_skill` is False, from far fewer columns."""
    matured = _chances_of(chain).matured()
    return judge_skill(*matured.losses(), matured.block)[1] is False


def forecasts_of(chain: ChainRecord) -> StoredForecasts:
    chances, found = _chances_of(chain), chain.by_day.stacks(_OTHERS)
    prices = found.pop("prices") / chain.closes[chances.days, None]
    var_95 = 1 - np.column_stack([found.pop("ratios"), prices[:, 0]])
    return StoredForecasts(
        **vars(chances),
        regimes=chain.forecasts,
        p_bull=found.pop("p_bull")[:, 0],
        price_range=prices - 1,
        p_fall=found.pop("p_fall")[:, 0],
        var=np.stack([found.pop("var_99"), found.pop("var_975"), var_95], axis=2),
        var_short=found.pop("var_short")[:, :, None],
        **found,
    )


def _chances_of(chain: ChainRecord) -> RegimeChances:
    found, gaps = chain.by_day.stacks(_CHANCES), chain.by_bar["untraded_gap"]
    days = found.pop("days")[:, 0].astype(np.int64)
    history = History(chain.dates, chain.prices, gaps, chain.outcomes, chain.horizon)
    return RegimeChances(history, chain.dates[days], days, **found)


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
