"""The backtest of the risk figures, beside historical simulation and EWMA."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ..sample.levels import FALL, VAR_LEVELS
from . import scoring
from .breaches import Breach, BreachCount, count_breaches, list_breaches
from .past import Past
from .scoring import OURS, Floats, Ints
from .significance import binomial, christoffersen
from .stored import SIGNS, Side, StoredForecasts

_SIMULATED_DAYS = 500
_DECAY = 0.94


@dataclass(frozen=True)
class VarTest:
    """How one model's VaR held, over `span` days, for breaches expected on `level` of them."""

    model: str
    span: int
    level: float
    days: int
    breaches: int
    quantile_loss: float
    binomial: float | None
    """The p-value of the number of breaches. Both tests allow for returns that overlap."""
    christoffersen: float | None
    """The p-value of their independence; None without a breach to judge by."""


@dataclass(frozen=True)
class RelativeLoss:
    """Our quantile loss over a baseline's, as a mean over the spans and levels."""

    model: str
    ratio: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Shortfall:
    """Of the days that broke the 97.5% VaR: the mean expected shortfall, and the mean loss."""

    span: int
    days: int
    expected: float
    observed: float


@dataclass(frozen=True)
class RiskBacktest:
    volatility_coverage: float
    """Should be 0.8."""
    price_coverage: float
    """Should be 0.9."""
    falls_expected: float
    """The mean chance that was given to a fall of 10%."""
    falls_observed: float
    var: tuple[VarTest, ...]
    """Of a long position, as are `relative_losses` and `shortfalls`."""
    relative_losses: tuple[RelativeLoss, ...]
    shortfalls: tuple[Shortfall, ...]
    var_short: tuple[VarTest, ...]
    """At 99%, over 1 and 10 days. Empty for a chain without the short side."""
    relative_losses_short: tuple[RelativeLoss, ...]
    long: BreachCount | None
    """Of our one-day 99% VaR, as are `short` and `breaches`."""
    short: BreachCount | None
    breaches: tuple[Breach, ...]


def backtest(stored: StoredForecasts, past: Past) -> RiskBacktest:
    """Each figure is scored on the days for which its own span has passed."""
    history, matured = stored.history, stored.matured()
    lowest = pd.Series(history.closes).rolling(history.horizon).min().to_numpy()
    fell = lowest[matured.days + history.horizon] / history.closes[matured.days] <= FALL
    return RiskBacktest(
        scoring.coverage(matured.outcomes, matured.volatility_range),
        scoring.coverage(matured.returns[:, -1], matured.price_range),
        float(matured.p_fall.mean()),
        float(fell.mean()),
        *_test_side(stored, past, "long"),
        tuple(_shortfalls(stored)),
        *_test_side(stored, past, "short"),
        count_breaches(stored, "long"),
        count_breaches(stored, "short"),
        list_breaches(stored),
    )


def _test_side(
    stored: StoredForecasts, past: Past, side: Side
) -> tuple[tuple[VarTest, ...], tuple[RelativeLoss, ...]]:
    """At the spans and levels that are stored for that side."""
    gains, ours = stored.position(side)
    spans, levels = stored.spans[: ours.shape[1]], VAR_LEVELS[: ours.shape[2]]
    baselines = var_baselines(past, stored.days, spans, SIGNS[side])
    models = {OURS: ours} | {name: var[:, :, : len(levels)] for name, var in baselines.items()}
    # A horizon of 10 days repeats a span.
    distinct = [k for k, span in enumerate(spans) if spans.index(span) == k]
    tests = tuple(
        _test_var(name, spans[k], level, stored.days, gains[:, k], var[:, k, j])
        for k in distinct
        if not np.isnan(gains[:, k]).all()
        for j, level in enumerate(levels)
        for name, var in models.items()
    )
    losses = {name: quantile_losses(gains, var)[:, distinct] for name, var in models.items()}
    return tests, relative_losses(losses, stored.block)


def _shortfalls(stored: StoredForecasts) -> Iterator[Shortfall]:
    for k, losses in enumerate(-stored.returns.T[:2]):
        if (broke := losses > stored.var[:, k, 1]).any():
            expected, observed = stored.shortfall[broke, k].mean(), losses[broke].mean()
            yield Shortfall(stored.spans[k], int(broke.sum()), float(expected), float(observed))


def var_baselines(
    past: Past, days: Ints, spans: tuple[int, ...], sign: int = 1
) -> dict[str, Floats]:
    """Each is (days, spans, levels). A `sign` of −1 makes the position short."""
    closes = past.prices.close
    squares = np.log(closes[1:] / closes[:-1]) ** 2
    variance = pd.Series(squares).ewm(alpha=1 - _DECAY).mean().to_numpy()[days - 1]
    normal = np.outer(np.sqrt(spans), [*map(NormalDist().inv_cdf, VAR_LEVELS)])
    fitted_on, places = np.unique(past.fitted_on(days, 1), return_inverse=True)
    simulated = [_historical_quantiles(closes, fitted_on, span, sign) for span in spans]
    return {
        "historical_simulation": -np.stack(simulated, axis=1)[places],
        "ewma": -sign * np.expm1(sign * np.sqrt(variance)[:, None, None] * normal),
    }


def _historical_quantiles(closes: Floats, days: Ints, span: int, sign: int) -> Floats:
    """The quantiles of the last gains over `span` days that were known on each day."""
    ended = np.full(_SIMULATED_DAYS - 1 + len(closes), np.inf, np.float32)
    ended[_SIMULATED_DAYS - 1 + span :] = sign * (closes[span:] / closes[:-span] - 1)
    windows = sliding_window_view(ended, _SIMULATED_DAYS)[days]
    windows.sort()
    ranks = np.outer(np.minimum(days + 1 - span, _SIMULATED_DAYS), VAR_LEVELS)
    quantiles = np.take_along_axis(windows, np.ceil(ranks).astype(np.int64) - 1, axis=1)
    return np.asarray(quantiles, np.float64)


def quantile_losses(returns: Floats, var: Floats) -> Floats:
    """The pinball loss of each VaR (days, spans, levels). `returns` is (days, spans)."""
    return scoring.quantile_loss(returns[:, :, None], -var, np.array(VAR_LEVELS[: var.shape[2]]))


def relative_losses(losses: Mapping[str, Floats], block: int) -> tuple[RelativeLoss, ...]:
    """On the days for which every span has passed. Under a peg a baseline has no loss to beat."""
    known, found = ~np.isnan(losses[OURS]).any(axis=(1, 2)), []
    for name, loss in losses.items():
        if name == OURS or not (totals := loss[known].sum(axis=0)).all():
            continue
        ours, theirs = ((each[known] / totals).sum(axis=(1, 2)) for each in (losses[OURS], loss))
        lead = scoring.lead_interval(ours, theirs, theirs, block)
        ratio = 1 - scoring.skill(ours, theirs)
        found.append(RelativeLoss(name, ratio, lead and (1 - lead[1], 1 - lead[0])))
    return tuple(found)


def _test_var(
    model: str, span: int, level: float, days: Ints, returns: Floats, var: Floats
) -> VarTest:
    known = ~np.isnan(returns)
    days, returns, var = days[known], returns[known], var[known]
    broke = returns < -var
    return VarTest(
        model,
        span,
        level,
        len(days),
        int(broke.sum()),
        float(scoring.quantile_loss(returns, -var, level).mean()),
        binomial(broke, days, span, level),
        christoffersen(broke, days, span),
    )
