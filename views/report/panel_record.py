"""How far to trust the forecast: its scorecard, its calibration and the similar days."""

from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.breaches import count_breaches, list_breaches

from ..blocks import Figure, Panel, Remark, Spec
from ..language import _, ngettext
from ..names import name_of
from ..palette import INK, MUTED, REGIME_COLOURS
from ..scorecard import Scorecard, score_chain
from ..text.breaches import basel_tables
from ..text.card import similar_days_table
from ..text.scorecard import describe_scorecard
from ..track_record import forecasts_of
from .maps import regime_key
from .subject import Subject

ORDER = 50


def build(subject: Subject) -> Panel:
    scorecard = score_chain(subject.chain, brief=True, memo=subject.memo)
    blocks = [*describe_scorecard(scorecard).blocks, similar_days_table(subject.card)]
    stored = forecasts_of(subject.chain)
    counts = count_breaches(stored, "long"), count_breaches(stored, "short")
    blocks += basel_tables(*counts, list_breaches(stored))
    lead = [scorecard.verdict.replace("`", "")]
    if record := scorecard.record:
        blocks.insert(1, _reliability(scorecard))
        more = _("The command kohmap evaluate adds each year, the trend and the full backtest.")
        blocks.append(Remark(more, "caution"))
        if record.var_breaches is not None:
            held = _(
                "A long position's one-day 99% VaR was broken on {breaches:.1%} of days, and "
                "volatility fell in its 80% range on {coverage:.0%}.",
                breaches=record.var_breaches,
                coverage=record.volatility_coverage,
            )
            lead.append(held)
    return Panel("record", _("Track record"), " ".join(lead), blocks)


def _reliability(scorecard: Scorecard) -> Figure:
    most = max(part.days for part in scorecard.reliability)

    def trace(regime: str) -> Spec:
        bins = [part for part in scorecard.reliability if part.regime == regime]
        hover = _(
            "{regime}: given {given}, came on {came} ({days})",
            regime=name_of(regime),
            given="%{x:.0%}",
            came="%{y:.0%}",
            days="%{text}",
        )
        return {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [round(part.forecast, 4) for part in bins],
            "y": [round(part.observed, 4) for part in bins],
            "text": [ngettext("{n:,} day", "{n:,} days", part.days) for part in bins],
            "line": {"color": REGIME_COLOURS[regime], "width": 2},
            "marker": {
                "size": [round(5 + 15 * (part.days / most) ** 0.5, 1) for part in bins],
                "opacity": 1,
                "line": {"color": INK, "width": 0.7},
            },
            "cliponaxis": False,
            "hovertemplate": hover + "<extra></extra>",
        }

    def axis(title: str) -> Spec:
        ticks = {"tickformat": ".0%", "dtick": 0.25, "fixedrange": True}
        return {"title": {"text": title, "standoff": 6}, "range": [-0.02, 1.02], **ticks}

    diagonal = {"x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    layout = {
        "xaxis": axis(_("probability given")),
        "yaxis": axis(_("how often it came")),
        "shapes": [{"type": "line", "line": {"color": MUTED, "width": 1}, **diagonal}],
        "margin": {"l": 58, "r": 16, "t": 8, "b": 42},
    }
    return Figure(
        "reliability",
        _("Do the probabilities hold?"),
        _(
            "On the diagonal, a regime came as often as the forecast said; below it, less often. "
            "Larger dots rest on more days."
        ),
        [*map(trace, REGIMES)],
        layout,
        "half",
        300,
        key=regime_key(),
    )
