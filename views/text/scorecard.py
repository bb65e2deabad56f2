"""The scorecard in words and tables."""

from collections.abc import Sequence

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.scorecard import REFERENCE, ModelScore, Onsets, Scorecard

from ..blocks import Block, Panel, Remark, Table

_YEAR_HEADS = {"har_high_low": "HAR h-l", "har_recent": "recent", "logistic": "logistic"}


def describe_scorecard(scorecard: Scorecard) -> Panel:
    title = f"{scorecard.symbol} ({scorecard.chain}): track record"
    if not scorecard.days:
        return Panel("record", title, scorecard.verdict)
    regime = _models(
        f"Regime of the next {scorecard.horizon} trading days",
        "Skill: 1 is perfect, 0 is no better than the class frequencies. Log-loss and calibration "
        "error: less is better. Lead: kohmap's skill less the baseline's; where its interval spans "
        "0, it may be chance. HAR is the usual regression of future on past volatility.",
        scorecard.models,
    )
    blocks: list[Block] = [regime, _confusion(scorecard), _reliability(scorecard)]
    if scorecard.onsets:
        blocks.append(_onsets(scorecard.onsets))
    blocks.append(_years(scorecard))
    if trend := scorecard.trend:
        blocks.append(_models("Trend: bull or bear", trend.verdict, trend.models))
    title += f", {scorecard.start} to {scorecard.end}"
    return Panel("record", title, scorecard.verdict, blocks)


def _models(title: str, reading: str, models: Sequence[ModelScore]) -> Table:
    rows = [
        (
            model.title,
            f"{model.skill:.3f}",
            f"{model.log_loss:.3f}",
            f"{model.calibration_error:.3f}",
            "" if model.lead is None else f"{model.lead:+.3f}",
            "{:+.3f} to {:+.3f}".format(*model.lead_interval) if model.lead_interval else "",
        )
        for model in models
    ]
    heads = ("", "Skill", "Log-loss", "Calibration", "Lead", "95% interval")
    return Table(title, reading, heads, rows, bold=[(0, 0)])


def _confusion(scorecard: Scorecard) -> Table:
    rows = [
        (f"{regime} followed", *(f"{count:,}" for count in counts))
        for regime, counts in zip(REGIMES, scorecard.confusion, strict=True)
    ]
    note = f"The forecast was right on {scorecard.accuracy:.0%} of days"
    if scorecard.switches_per_year is not None:
        note += f" and changed {scorecard.switches_per_year:.1f} times a year"
    heads = ("Days", *(f"forecast {regime}" for regime in REGIMES))
    return Table("Forecasts and what followed", f"{note}.", heads, rows)


def _reliability(scorecard: Scorecard) -> Table:
    bins = scorecard.reliability
    cells = {(part.low, part.regime): f"{part.observed:.0%} of {part.days:,}" for part in bins}
    rows = [
        (f"{100 * low:.0f}–{high:.0%}", *(cells.get((low, regime), "") for regime in REGIMES))
        for low, high in sorted({(part.low, part.high) for part in bins})
    ]
    note = "How often a regime came, of the days that gave it each probability."
    return Table("Calibration", note, ("Probability", *REGIMES), rows)


def _onsets(onsets: Onsets) -> Table | Remark:
    title = "Stress out of a quiet market"
    if not onsets.before_stress:
        return Remark("No quiet day was followed by stress.")
    rows = [
        (
            model.title,
            f"{model.caught:,} ({model.caught / onsets.before_stress:.0%})",
            f"{model.false_alarms:,}",
            "" if model.auc is None else f"{model.auc:.3f}",
        )
        for model in onsets.models
    ]
    note = (
        f"Stress followed {onsets.before_stress:,} of {onsets.quiet_days:,} days that were not yet "
        f"in it, in {onsets.episodes} episode{'s' * (onsets.episodes != 1)}."
    )
    return Table(title, note, ("", "Saw it coming", "False alarms", "AUC"), rows)


def _years(scorecard: Scorecard) -> Table:
    models = [model for model in scorecard.models if model.name != REFERENCE]
    rows, best = [], []
    for row, year in enumerate(scorecard.years):
        skills = [year.skill[model.name] for model in models]
        rows.append([str(year.year), str(year.days), *(f"{skill:.2f}" for skill in skills)])
        best.append((row, 2 + skills.index(max(skills))))
    heads = ("Year", "Days", *(_YEAR_HEADS.get(model.name, model.title) for model in models))
    return Table("Skill by year", "The best of each year is in bold.", heads, rows, bold=best)
