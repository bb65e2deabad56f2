"""What the models are called, what each does, and which of them won."""

from collections.abc import Sequence
from datetime import date

from kohmap.model.evaluation.scorecard import ModelScore
from kohmap.model.evaluation.scoring import EQUAL_WEIGHTS, OURS, REFERENCE

from ..language import N_, _, ngettext

_BASELINES = {
    REFERENCE: (
        N_("class frequencies"),
        N_("How often each regime followed in the last five years, by the day's thresholds."),
    ),
    "persistence": (
        N_("persistence"),
        N_("What followed the days whose recent volatility lay in the same regime as today's."),
    ),
    "har": (
        N_("HAR"),
        N_("The usual regression of future volatility on the last week, month, quarter and year."),
    ),
    "har_high_low": (N_("HAR high-low"), N_("HAR that also reads each day's high and low.")),
    "har_recent": (
        N_("HAR high-low recent"),
        N_("The same, taking its spread from the errors of the last five years only."),
    ),
    "logistic": (
        N_("logistic regression"),
        N_("Predicts the regime directly from the inputs of HAR high-low."),
    ),
    "cell": (N_("map cell"), N_("What followed earlier days in today's cell and those around it.")),
    "historical_simulation": (
        N_("historical simulation"),
        N_("The quantiles of the last 500 days' returns."),
    ),
    "ewma": (
        N_("EWMA"),
        N_("A normal distribution whose variance is an average of squared returns, decay 0.94."),
    ),
    "average_200": (
        N_("200-day average"),
        N_("The share of bull days on today's side of the 200-day average."),
    ),
    "random_walk": (
        N_("random walk"),
        N_("The chance that a price without drift makes a new extreme before it turns."),
    ),
}


def model_titles() -> dict[str, str]:
    ours = {OURS: "kohmap", EQUAL_WEIGHTS: _("kohmap, equal weights")}
    return ours | {name: _(texts[0]) for name, texts in _BASELINES.items()}


def explain(baseline: str) -> str:
    return _(_BASELINES[baseline][1])


def nothing_to_score(horizon: int, stored: tuple[date, date] | None) -> str:
    """`stored` is the span of the snapshots, if none of them was asked for."""
    if stored:
        reason = _(
            "There is nothing to score: the stored forecasts run from {first} to {last}.",
            first=stored[0],
            last=stored[1],
        )
    else:
        reason = ngettext(
            "There is nothing to score yet: a forecast is scored {n} trading day after it is made.",
            "There is nothing to score yet: a forecast is scored {n} trading days after it is "
            "made.",
            horizon,
        )
    return " ".join([reason, _("`kohmap backfill` adds past forecasts.")])


def regime_verdict(models: Sequence[ModelScore], days: int) -> str:
    """Ours is first among `models`."""
    score = ngettext(
        "Over {n:,} day the regime forecast has a skill of {skill:.3f} (Brier score {brier:.3f}).",
        "Over {n:,} days the regime forecast has a skill of {skill:.3f} (Brier score {brier:.3f}).",
        days,
        skill=models[0].skill,
        brier=models[0].brier,
    )
    sentences = [score, *_against(models)]
    for model in models:
        if model.name == EQUAL_WEIGHTS:
            gain = _(
                "kohmap gives more weight to similar past days. Against weighting all days alike, "
                "that changes its skill by {lead:+.3f}.",
                lead=model.lead,
            )
            sentences += [gain, _chance(model)] if model.lead_interval else [gain]
    return " ".join(sentences)


def trend_verdict(models: Sequence[ModelScore], days: int) -> str:
    score = ngettext(
        "Over {n:,} day the trend has a skill of {skill:.3f}.",
        "Over {n:,} days the trend has a skill of {skill:.3f}.",
        days,
        skill=models[0].skill,
    )
    caveat = _(
        "The trend describes the present and does not forecast returns: even a random walk's "
        "phases can be read."
    )
    return " ".join([score, *_against(models), caveat])


def _against(models: Sequence[ModelScore]) -> list[str]:
    ours, baselines = models[0], [model for model in models if model.baseline]
    best = max(baselines, key=lambda model: model.skill)
    reference = next(model for model in baselines if model.name == REFERENCE)
    doubt = []
    if reference.lead_interval and reference.lead_interval[0] <= 0:
        doubt = [_("That is not clearly above zero.")]
    rival = {"title": best.title, "skill": best.skill}
    if round(ours.skill, 3) == round(best.skill, 3):
        return [
            *doubt,
            _("It is level with the best baseline, {title} (skill {skill:.3f}).", **rival),
        ]
    if ours.skill > best.skill:
        result = _("It beats the best baseline, {title} (skill {skill:.3f}).", **rival)
    else:
        result = _("A baseline beats it: {title} (skill {skill:.3f}).", **rival)
    return [*doubt, result, _chance(best)]


def _chance(rival: ModelScore) -> str:
    if rival.lead_interval is None:
        return _("These are too few days to tell that from chance.")
    if rival.lead_interval[0] <= 0 <= rival.lead_interval[1]:
        return _("That could be chance.")
    return _("That is more than chance explains.")
