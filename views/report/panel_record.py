"""How far to trust the call: its score beside the baselines', its calibration, its analogues."""

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.scorecard import ModelScore, Scorecard

from ..blocks import Figure, Panel, Spec, Table
from ..card import Card
from ..palette import INK, MUTED, REGIME_COLOURS
from ..scorecard import score_chain
from ..text.cell import AFTERMATH, aftermath_cells, counted
from .maps import REGIME_KEY
from .subject import Subject

ORDER = 50


def build(subject: Subject) -> Panel:
    scorecard, analogues = score_chain(subject.chain), _analogues(subject.card)
    if not scorecard.days:
        return Panel("record", "Record", scorecard.verdict.replace("`", ""), [analogues])
    lead = f"{scorecard.verdict} It was right on {scorecard.accuracy:.0%} of days."
    if (onsets := scorecard.onsets) and onsets.before_stress:
        lead += (
            f" Of the {counted(onsets.before_stress, 'day')} when stress lay ahead but had not yet "
            f"begun, it warned on {onsets.models[0].caught / onsets.before_stress:.0%}."
        )
    scores = Table(
        f"Against the standard models, {scorecard.start} to {scorecard.end}",
        "Brier skill: 1 is perfect, and 0 is no better than always giving each regime its usual "
        "frequency. Where the interval spans 0, the lead may be chance. HAR is the usual "
        "regression of future volatility on past volatility.",
        ("Model", "Skill", "Our lead", "95% interval"),
        [*map(_score_row, scorecard.models)],
    )
    blocks: list[Figure | Table] = [scores, _reliability(scorecard), analogues]
    if trend := scorecard.trend:
        rows = [*map(_score_row, trend.models)]
        blocks.append(Table("The trend call: bull or bear", trend.verdict, scores.header, rows))
    return Panel("record", "Record", lead, blocks)


def _score_row(model: ModelScore) -> tuple[str, ...]:
    return (
        model.title,
        f"{model.skill:.3f}",
        "" if model.lead is None else f"{model.lead:+.3f}",
        "{:+.3f} to {:+.3f}".format(*model.lead_interval) if model.lead_interval else "",
    )


def _analogues(card: Card) -> Table:
    return Table(
        f"The past days most like {card.date}",
        "They illustrate the call, which draws on all past days. Volatility (per year) and "
        f"price are over the {card.horizon} trading days that followed.",
        ("Day", "Weight", *AFTERMATH),
        [
            (str(a.date), f"{a.weight:.1%}", *aftermath_cells(a.volatility, a.regime, a.change))
            for a in card.analogues
        ],
        regimes=[2],
    )


def _reliability(scorecard: Scorecard) -> Figure:
    most = max(part.days for part in scorecard.reliability)

    def trace(regime: str) -> Spec:
        bins = [part for part in scorecard.reliability if part.regime == regime]
        return {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [round(part.forecast, 4) for part in bins],
            "y": [round(part.observed, 4) for part in bins],
            "text": [counted(part.days, "day") for part in bins],
            "line": {"color": REGIME_COLOURS[regime], "width": 2},
            "marker": {
                "size": [round(5 + 15 * (part.days / most) ** 0.5, 1) for part in bins],
                "opacity": 1,
                "line": {"color": INK, "width": 0.7},
            },
            "cliponaxis": False,
            "hovertemplate": regime
            + ": given %{x:.0%}, came on %{y:.0%} of %{text}<extra></extra>",
        }

    def axis(title: str) -> Spec:
        ticks = {"tickformat": ".0%", "dtick": 0.25, "fixedrange": True}
        return {"title": {"text": title, "standoff": 6}, "range": [-0.02, 1.02], **ticks}

    diagonal = {"x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    layout = {
        "xaxis": axis("probability given"),
        "yaxis": axis("how often it came"),
        "shapes": [{"type": "line", "line": {"color": MUTED, "width": 1}, **diagonal}],
        "margin": {"l": 58, "r": 16, "t": 8, "b": 42},
    }
    return Figure(
        "reliability",
        "Do the probabilities hold?",
        "On the diagonal, a regime came as often as the call said; below it, less often. "
        "Larger dots rest on more days.",
        [*map(trace, REGIMES)],
        layout,
        "half",
        300,
        key=REGIME_KEY,
    )
