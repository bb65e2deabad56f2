"""The backtest of the risk figures in words and tables."""

from collections.abc import Sequence

from kohmap.model.evaluation.backtest import RelativeLoss, RiskBacktest, VarTest
from kohmap.model.evaluation.scoring import OURS

from ..blocks import Table
from ..language import _, fmt, ngettext
from .breaches import basel_tables, p_value
from .verdict import model_titles

_HEADLINE_LEVEL = 0.01


def risk_tables(risk: RiskBacktest) -> list[Table]:
    """Those of a side that the chain lacks have no rows."""
    tests = _(
        "It should be broken on 1% of days. A p-value under 0.05 means too many or too few "
        "breaches (the exact binomial test), or breaches that come in runs (Christoffersen). Over "
        "several days, each test takes returns that do not overlap, from every possible first day, "
        "and Simes' rule joins the results."
    )
    return [
        _coverage(risk),
        _quantile_losses(_("Quantile loss, long"), risk.var, risk.relative_losses),
        _quantile_losses(_("Quantile loss, short"), risk.var_short, risk.relative_losses_short),
        _breaches(_("Breaches of the 99% VaR, long"), risk.var, tests),
        _breaches(_("Breaches of the 99% VaR, short"), risk.var_short, ""),
        *basel_tables(risk.long, risk.short, risk.breaches),
    ]


def _span(days: int) -> str:
    return ngettext("{n} day", "{n} days", days)


def _coverage(risk: RiskBacktest) -> Table:
    figures = [
        (_("Volatility inside its range"), 0.8, risk.volatility_coverage),
        (_("Price inside its range"), 0.9, risk.price_coverage),
        (_("A fall of 10% or more"), risk.falls_expected, risk.falls_observed),
        *(
            (_("Shortfall over {span}", span=_span(part.span)), part.expected, part.observed)
            for part in risk.shortfalls
        ),
    ]
    return Table(
        _("Did the risk figures hold?"),
        _(
            "The first three rows say on what percentage of days it happened. A shortfall is a "
            "long position's mean loss, in percent of its value, on the days that broke the 97.5% "
            "VaR."
        ),
        ("", _("Expected"), _("Observed")),
        [(name, fmt(expected, ".1%"), fmt(found, ".1%")) for name, expected, found in figures],
    )


def _quantile_losses(
    title: str, tests: Sequence[VarTest], relative: Sequence[RelativeLoss]
) -> Table:
    titles = model_titles()
    losses = {(test.span, test.level, test.model): test.quantile_loss for test in tests}
    models = list(dict.fromkeys(test.model for test in tests))
    rows, best = [], []
    for row, test in enumerate(test for test in tests if test.model == OURS):
        found = [losses[test.span, test.level, model] for model in models]
        names = f"{_span(test.span)}, {fmt(1 - test.level, '.1%')}"
        shares = fmt(test.breaches / test.days, ".1%")
        rows.append((names, shares, *(fmt(1e4 * loss, ".2f") for loss in found)))
        best.append((row, 2 + found.index(min(found))))
    caption = [
        _("In basis points; less is better. Breached: the share of days that broke kohmap's VaR."),
        *(_relative(loss, titles[loss.model]) for loss in relative),
    ]
    heads = (_("VaR"), _("Breached"), *(titles[model] for model in models))
    return Table(title, " ".join(caption), heads, rows, bold=best)


def _relative(loss: RelativeLoss, title: str) -> str:
    if loss.interval is None:
        return _("kohmap's loss is {ratio:.2f} of that of {title}.", ratio=loss.ratio, title=title)
    return _(
        "kohmap's loss is {ratio:.2f} of that of {title} (95% interval {low:.2f} to {high:.2f}).",
        ratio=loss.ratio,
        title=title,
        low=loss.interval[0],
        high=loss.interval[1],
    )


def _breaches(title: str, tests: Sequence[VarTest], caption: str) -> Table:
    titles = model_titles()
    rows = [
        (
            f"{_span(test.span)}, {titles[test.model]}",
            fmt(test.breaches, ","),
            fmt(test.breaches / test.days, ".2%"),
            *map(p_value, (test.binomial, test.christoffersen)),
        )
        for test in tests
        if test.level == _HEADLINE_LEVEL
    ]
    heads = ("", _("Breaches"), _("Share"), _("Binomial"), _("Christoffersen"))
    return Table(title, caption, heads, rows, "full")
