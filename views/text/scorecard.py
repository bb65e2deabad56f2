"""The scorecard as terminal tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.scorecard import CALL, REFERENCE, ModelScore, Onsets, Scorecard

_YEAR_HEADS = {"har_high_low": "HAR h-l", "har_recent": "recent", "logistic": "logistic"}


def render_scorecard(scorecard: Scorecard) -> RenderableType:
    title = f"{scorecard.symbol} ({scorecard.chain}): record of the calls"
    if not scorecard.days:
        return Group(Text(title, "bold"), Text(scorecard.verdict))
    parts: list[RenderableType] = [
        Text(f"{title}, {scorecard.start} to {scorecard.end}", "bold"),
        Text(scorecard.verdict),
        _models(f"Regime of the next {scorecard.horizon} trading days", scorecard.models),
        Text(
            "Skill: 1 is perfect, 0 is no better than the class frequencies. Log-loss and "
            "calibration error: less is better. Lead: kohmap's skill less the baseline's.",
            "dim",
        ),
        _confusion(scorecard),
        _reliability(scorecard),
    ]
    if scorecard.onsets:
        parts.append(_onsets(scorecard.onsets))
    parts.append(_years(scorecard))
    if trend := scorecard.trend:
        parts += [_models("Trend: bull or bear", trend.models), Text(trend.verdict)]
    return Group(*parts)


def _table(
    title: str, heads: Sequence[str], rows: Iterable[Sequence[str | Text]], note: str = ""
) -> Group:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, head in enumerate(heads):
        table.add_column(head, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return Group(Text(), Text(title, "bold"), *([Text(note)] if note else []), table)


def _models(title: str, models: Sequence[ModelScore]) -> Group:
    rows = [
        (
            Text(model.title, "bold" if model.name == CALL else ""),
            f"{model.skill:.3f}",
            f"{model.log_loss:.3f}",
            f"{model.calibration_error:.3f}",
            "" if model.lead is None else f"{model.lead:+.3f}",
            "{:+.3f} to {:+.3f}".format(*model.lead_interval) if model.lead_interval else "",
        )
        for model in models
    ]
    return _table(title, ("", "Skill", "Log-loss", "Calibration", "Lead", "95% interval"), rows)


def _confusion(scorecard: Scorecard) -> Group:
    rows = [
        (f"{regime} followed", *(f"{count:,}" for count in counts))
        for regime, counts in zip(REGIMES, scorecard.confusion, strict=True)
    ]
    note = f"The call was right on {scorecard.accuracy:.0%} of days"
    if scorecard.switches_per_year is not None:
        note += f" and changed {scorecard.switches_per_year:.1f} times a year"
    heads = ("Days", *(f"called {regime}" for regime in REGIMES))
    return _table("Calls and what followed", heads, rows, f"{note}.")


def _reliability(scorecard: Scorecard) -> Group:
    bins = scorecard.reliability
    cells = {(part.low, part.regime): f"{part.observed:.0%} of {part.days:,}" for part in bins}
    rows = [
        (f"{100 * low:.0f}–{high:.0%}", *(cells.get((low, regime), "") for regime in REGIMES))
        for low, high in sorted({(part.low, part.high) for part in bins})
    ]
    note = "How often a regime came, of the days that gave it each probability."
    return _table("Calibration", ("Probability", *REGIMES), rows, note)


def _onsets(onsets: Onsets) -> Group:
    title = "Stress out of a quiet market"
    if not onsets.before_stress:
        return Group(Text(), Text(title, "bold"), Text("No quiet day was followed by stress."))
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
    return _table(title, ("", "Saw it coming", "False alarms", "AUC"), rows, note)


def _years(scorecard: Scorecard) -> Group:
    models = [model for model in scorecard.models if model.name != REFERENCE]
    rows = []
    for year in scorecard.years:
        skills = [year.skill[model.name] for model in models]
        cells = [Text(f"{skill:.2f}", "bold" if skill == max(skills) else "") for skill in skills]
        rows.append([Text(str(year.year)), Text(str(year.days)), *cells])
    heads = ("Year", "Days", *(_YEAR_HEADS.get(model.name, model.title) for model in models))
    return _table("Skill by year", heads, rows)
