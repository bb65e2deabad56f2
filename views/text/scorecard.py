"""The scorecard in words and tables."""

from collections.abc import Sequence
from dataclasses import replace

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.ranking import Ranking, Standing
from kohmap.model.evaluation.record import TrackRecord
from kohmap.model.evaluation.scorecard import ModelScore, Onsets
from kohmap.model.evaluation.scoring import EQUAL_WEIGHTS, OURS, REFERENCE

from ..blocks import Block, Panel, Remark, Table
from ..language import N_, _, fmt, ngettext
from ..names import name_of
from ..scorecard import Scorecard
from ..track_record import accuracy_sentence, warnings_sentence
from .backtest import risk_tables
from .verdict import explain, model_titles

_YEAR_HEADS = {
    "persistence": N_("persist."),
    "har_high_low": N_("HAR h-l"),
    "har_recent": N_("recent"),
    "logistic": N_("logistic"),
    "cell": N_("cell"),
    EQUAL_WEIGHTS: N_("equal"),
}


def describe_scorecard(scorecard: Scorecard) -> Panel:
    names = {"symbol": scorecard.symbol, "chain": scorecard.chain}
    if scorecard.record is None or scorecard.onsets is None:
        return Panel("record", _("{symbol} ({chain}): track record", **names), scorecard.verdict)
    blocks: list[Block] = []
    if scorecard.ranking:
        blocks += _ranking(scorecard.ranking, scorecard.chain)
    title = ngettext(
        "Regime of the next {n} trading day",
        "Regime of the next {n} trading days",
        scorecard.horizon,
    )
    caption = _(
        "Skill: 1 is perfect, 0 is no better than the class frequencies. Brier score, log-loss and "
        "calibration error: less is better. Lead: kohmap's skill less that row's; where its "
        "interval spans 0, it may be chance."
    )
    blocks += [
        _models(title, caption, scorecard.models),
        _confusion(scorecard, scorecard.record),
        _reliability(scorecard),
        _onsets(scorecard.onsets, scorecard.record),
    ]
    if scorecard.risk:
        blocks += risk_tables(scorecard.risk)
    blocks.append(_years(scorecard))
    if trend := scorecard.trend:
        blocks.append(_models(_("Trend: bull or bear"), trend.verdict, trend.models))
    blocks.append(_baselines(scorecard))
    span = {"start": scorecard.start, "end": scorecard.end}
    title = _("{symbol} ({chain}): track record, {start} to {end}", **names, **span)
    return Panel("record", title, scorecard.verdict, blocks)


def _lead(score: ModelScore | Standing) -> tuple[str, str]:
    lead, interval = fmt(score.lead, "+.3f"), score.lead_interval
    if interval is None:
        return lead, ""
    return lead, _("{low:+.3f} to {high:+.3f}", low=interval[0], high=interval[1])


def _models(title: str, caption: str, models: Sequence[ModelScore]) -> Table:
    rows = [
        (
            m.title,
            *(fmt(score, ".3f") for score in (m.skill, m.brier, m.log_loss, m.calibration_error)),
            *_lead(m),
        )
        for m in models
    ]
    scores = _("Skill"), _("Brier"), _("Log-loss"), _("Calib.")
    heads = ("", *scores, _("Lead"), _("95% interval"))
    return Table(title, caption, heads, rows, "full", bold=[(0, 0)])


def _ranking(ranking: Ranking, base: str) -> list[Block]:
    def table(title: str, caption: str, standings: Sequence[Standing | None]) -> Table:
        rows = [
            (chain.chain, fmt(standing.skill, ".3f"), fmt(standing.brier, ".3f"), *_lead(standing))
            for chain, standing in zip(ranking.chains, standings, strict=True)
            if standing
        ]
        heads = (_("Chain"), _("Skill"), _("Brier"), _("Lead"), _("95% interval"))
        return Table(title, caption, heads, rows)

    chains = ranking.chains
    overall = table(
        _("Variants, {start} to {end}", start=ranking.start, end=ranking.end),
        _(
            "Ranked on the days that they all have. Lead: the skill less that of {base}. VaR loss: "
            "the quantile loss over 1 and 10 days, relative to that chain's; less is better.",
            base=base,
        ),
        [chain.overall for chain in chains],
    )
    losses = [fmt(chain.var_loss, ".3f") for chain in chains]
    rows = [(*row, loss) for row, loss in zip(overall.rows, losses, strict=True)]
    blocks: list[Block] = [replace(overall, header=(*overall.header, _("VaR loss")), rows=rows)]
    if day := ranking.last_years_from:
        advice = _("The best of many variants is partly lucky. Trust a lead that holds here too.")
        blocks += [
            table(_("Variants before {day}", day=day), "", [chain.earlier for chain in chains]),
            table(
                _("Variants from {day}", day=day), advice, [chain.last_years for chain in chains]
            ),
        ]
    if others := [chain.chain for chain in chains if not chain.same_target]:
        warning = _(
            "With another horizon or other thresholds, a higher skill may only mean an easier "
            "question: {chains}.",
            chains=", ".join(others),
        )
        blocks.append(Remark(warning, "notice"))
    return blocks


def _confusion(scorecard: Scorecard, record: TrackRecord) -> Table:
    rows = [
        (name_of(regime), *(fmt(count, ",") for count in counts))
        for regime, counts in zip(REGIMES, scorecard.confusion, strict=True)
    ]
    caption = [accuracy_sentence(record)]
    if (switches := scorecard.switches_per_year) is not None:
        caption.append(_("The regime shown changed {count:.1f} times a year.", count=switches))
    heads = (_("Followed"), *(_("forecast {regime}", regime=name_of(code)) for code in REGIMES))
    return Table(_("Forecasts and what followed"), " ".join(caption), heads, rows, regimes=[0])


def _reliability(scorecard: Scorecard) -> Table:
    bins = scorecard.reliability
    cells = {
        (part.low, part.regime): _("{share:.0%} of {n:,}", share=part.observed, n=part.days)
        for part in bins
    }
    rows = [
        (
            f"{fmt(100 * low, '.0f')}–{fmt(high, '.0%')}",
            *(cells.get((low, regime), "") for regime in REGIMES),
        )
        for low, high in sorted({(part.low, part.high) for part in bins})
    ]
    caption = _("How often a regime came, of the days that gave it each probability.")
    return Table(_("Calibration"), caption, (_("Probability"), *map(name_of, REGIMES)), rows)


def _onsets(onsets: Onsets, record: TrackRecord) -> Table | Remark:
    if not onsets.before_stress:
        return Remark(warnings_sentence(record))
    rows = [
        (
            model.title,
            f"{fmt(model.caught, ',')} ({fmt(model.caught / onsets.before_stress, '.0%')})",
            fmt(model.false_alarms, ","),
            fmt(model.auc, ".3f"),
        )
        for model in onsets.models
    ]
    caption = (
        warnings_sentence(record),
        ngettext(
            "The days before stress lie in {n:,} episode.",
            "The days before stress lie in {n:,} episodes.",
            onsets.episodes,
        ),
        _("A model warns when stress is its likeliest regime. An AUC of 0.5 is guessing."),
    )
    heads = ("", _("Warned"), _("False alarms"), _("AUC"))
    return Table(_("Foreseeing stress before it begins"), " ".join(caption), heads, rows)


def _years(scorecard: Scorecard) -> Table:
    models = [model for model in scorecard.models if model.name != REFERENCE]
    rows, best = [], []
    for row, year in enumerate(scorecard.years):
        skills = [year.skill[model.name] for model in models]
        rows.append([str(year.year), str(year.days), *(fmt(skill, ".2f") for skill in skills)])
        best.append((row, 2 + skills.index(max(skills))))
    names = (_(_YEAR_HEADS[m.name]) if m.name in _YEAR_HEADS else m.title for m in models)
    caption = _("The best of each year is in bold.")
    return Table(
        _("Skill by year"), caption, (_("Year"), _("Days"), *names), rows, "full", (), best
    )


def _baselines(scorecard: Scorecard) -> Table:
    names = [model.name for model in scorecard.models if model.baseline]
    names += [test.model for test in scorecard.risk.var] if scorecard.risk else []
    names += [model.name for model in scorecard.trend.models] if scorecard.trend else []
    titles = model_titles()
    rows = [(titles[name], explain(name)) for name in dict.fromkeys(names) if name != OURS]
    caption = _("None knows more on any day than kohmap did.")
    return Table(_("The baselines"), caption, ("", _("Forecast")), rows, "full")
