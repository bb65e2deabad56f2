"""The backtest of the risk figures, beside historical simulation and EWMA."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..sample.levels import FALL, VAR_LEVELS
from . import scoring
from .past import Past
from .scoring import OURS, Floats, Ints
from .stored import StoredForecasts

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
    kupiec: float | None
    """The p-value of the number of breaches. Both tests take every `span`-th day, so that no two
    returns overlap."""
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
    relative_losses: tuple[RelativeLoss, ...]
    shortfalls: tuple[Shortfall, ...]


def backtest(stored: StoredForecasts, past: Past) -> RiskBacktest:
    """Each figure is scored on the days for which its own span has passed."""
    history, matured, returns = stored.history, stored.matured(), stored.returns
    models = {OURS: stored.var, **var_baselines(past, stored.days, stored.spans)}
    losses = {name: quantile_losses(returns, var) for name, var in models.items()}
    lowest = pd.Series(history.closes).rolling(history.horizon).min().to_numpy()
    fell = lowest[matured.days + history.horizon] / history.closes[matured.days] <= FALL
    # A horizon of 10 days repeats a span.
    spans = [k for k in range(3) if stored.spans.index(stored.spans[k]) == k]
    return RiskBacktest(
        scoring.coverage(matured.outcomes, matured.volatility_range),
        scoring.coverage(matured.returns[:, -1], matured.price_range),
        float(matured.p_fall.mean()),
        float(fell.mean()),
        tuple(
            _test_var(name, stored.spans[k], level, stored.days, returns[:, k], var[:, k, j])
            for k in spans
            if not np.isnan(returns[:, k]).all()
            for j, level in enumerate(VAR_LEVELS)
            for name, var in models.items()
        ),
        relative_losses({name: loss[:, spans] for name, loss in losses.items()}, stored.block),
        tuple(_shortfalls(stored)),
    )


def _shortfalls(stored: StoredForecasts) -> Iterator[Shortfall]:
    for k, losses in enumerate(-stored.returns.T[:2]):
        if (broke := losses > stored.var[:, k, 1]).any():
            expected, observed = stored.shortfall[broke, k].mean(), losses[broke].mean()
            yield Shortfall(stored.spans[k], int(broke.sum()), float(expected), float(observed))


def var_baselines(past: Past, days: Ints, spans: tuple[int, ...]) -> dict[str, Floats]:
    """Each is (days, spans, levels)."""
    closes = past.bars["close"].to_numpy()
    squares = np.log(closes[1:] / closes[:-1]) ** 2
    variance = pd.Series(squares).ewm(alpha=1 - _DECAY).mean().to_numpy()[days - 1]
    normal = np.outer(np.sqrt(spans), [*map(NormalDist().inv_cdf, VAR_LEVELS)])
    fitted_on, places = np.unique(past.fitted_on(days, 1), return_inverse=True)
    simulated = np.stack([_historical_quantiles(closes, fitted_on, span) for span in spans], axis=1)
    return {
        "historical_simulation": -simulated[places],
        "ewma": -np.expm1(np.sqrt(variance)[:, None, None] * normal),
    }


def _historical_quantiles(closes: Floats, days: Ints, span: int) -> Floats:
    """The quantiles of the last returns over `span` days that were known on each day."""
    ended = np.full(_SIMULATED_DAYS - 1 + len(closes), np.inf, np.float32)
    ended[_SIMULATED_DAYS - 1 + span :] = closes[span:] / closes[:-span] - 1
    windows = sliding_window_view(ended, _SIMULATED_DAYS)[days]
    windows.sort()
    ranks = np.outer(np.minimum(days + 1 - span, _SIMULATED_DAYS), VAR_LEVELS)
    quantiles = np.take_along_axis(windows, np.ceil(ranks).astype(np.int64) - 1, axis=1)
    return np.asarray(quantiles, np.float64)


def quantile_losses(returns: Floats, var: Floats) -> Floats:
    """The pinball loss of each VaR (days, spans, levels). `returns` is (days, spans)."""
    return scoring.quantile_loss(returns[:, :, None], -var, np.array(VAR_LEVELS))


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
    broke, apart = returns < -var, days % span == 0
    return VarTest(
        model,
        span,
        level,
        len(days),
        int(broke.sum()),
        float(scoring.quantile_loss(returns, -var, level).mean()),
        kupiec(broke[apart], level),
        christoffersen(broke[apart], np.diff(days[apart]) == span),
    )


def kupiec(broke: NDArray[np.bool_], level: float) -> float | None:
    """The likelihood-ratio test that breaches come on `level` of the days."""
    if not len(broke):
        return None
    breaches = int(broke.sum())
    expected = breaches * math.log(level) + (len(broke) - breaches) * math.log1p(-level)
    return _p_value(_log_likelihood(broke) - expected)


def christoffersen(broke: NDArray[np.bool_], adjacent: NDArray[np.bool_]) -> float | None:
    """The likelihood-ratio test that a breach is as likely after a breach as after none."""
    before, after = broke[:-1][adjacent], broke[1:][adjacent]
    if not before.any():
        return None
    apart = _log_likelihood(after[before]) + _log_likelihood(after[~before])
    return _p_value(apart - _log_likelihood(after))


def _log_likelihood(broke: NDArray[np.bool_]) -> float:
    """At the observed rate."""
    counts = int(broke.sum()), int((~broke).sum())
    return sum(count * math.log(count / len(broke)) for count in counts if count)


def _p_value(log_ratio: float) -> float:
    """Twice the log ratio is χ² with one degree of freedom."""
    return math.erfc(math.sqrt(max(0.0, log_ratio)))
