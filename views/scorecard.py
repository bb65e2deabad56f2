"""The scorecard of a stored chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from kohmap.data.breaks.strays import bound_ranges
from kohmap.features.settings import REGIMES
from kohmap.model.evaluation import scorecard as scores
from kohmap.model.evaluation.backtest import RiskBacktest, backtest
from kohmap.model.evaluation.baselines import regime_baselines
from kohmap.model.evaluation.memo import Memo
from kohmap.model.evaluation.past import Past
from kohmap.model.evaluation.ranking import Ranking, rank
from kohmap.model.evaluation.record import TrackRecord, measure_record
from kohmap.model.evaluation.scorecard import ModelScore, Onsets, ReliabilityBin, YearScore
from kohmap.model.evaluation.scoring import EQUAL_WEIGHTS, OURS, confusion
from kohmap.record import ChainRecord

from .text.verdict import model_titles, nothing_to_score, regime_verdict, trend_verdict
from .track_record import forecasts_of


@dataclass(frozen=True)
class TrendScore:
    days: int
    """Those whose phase has been confirmed since."""
    models: tuple[ModelScore, ...]
    verdict: str


@dataclass(frozen=True)
class Scorecard:
    """With no matured day, `days` is 0 and only `verdict` says anything."""

    symbol: str
    chain: str
    horizon: int
    verdict: str
    days: int = 0
    start: date | None = None
    """The first day scored; `end` is the last."""
    end: date | None = None
    models: tuple[ModelScore, ...] = ()
    """Our forecast, its variant with equal weights, then the baselines."""
    accuracy: float | None = None
    switches_per_year: float | None = None
    confusion: tuple[tuple[int, ...], ...] = ()
    """Days by `[outcome][forecast]`, in the order calm, normal, stress."""
    reliability: tuple[ReliabilityBin, ...] = ()
    years: tuple[YearScore, ...] = ()
    onsets: Onsets | None = None
    trend: TrendScore | None = None
    record: TrackRecord | None = None
    risk: RiskBacktest | None = None
    """None for a chain without risk figures."""
    ranking: Ranking | None = None
    """Of the chain and its variants, if it has any with matured days in common."""


def score_chain(
    chain: ChainRecord,
    start: date | None = None,
    end: date | None = None,
    variants: Sequence[ChainRecord] = (),
    brief: bool = False,
    memo: Memo | None = None,
) -> Scorecard:
    """Scores the snapshots dated `start` to `end` by the outcomes that the chain knows.

    A brief scorecard leaves out the years, the trend and the backtest.
    """
    asked = forecasts_of(chain).between(start, end)
    if (record := measure_record(asked)) is None:
        span = None if len(asked.days) else (chain.day(0).date, chain.date)
        verdict = nothing_to_score(chain.horizon, span)
        return Scorecard(chain.symbol, chain.name, chain.horizon, verdict)

    matured, past, titles = asked.matured(), past_of(chain, memo), model_titles()
    variant = {EQUAL_WEIGHTS: matured.equal_weights} if matured.has_risk else {}
    forecasts = {OURS: matured.probabilities, **variant, **regime_baselines(matured, past)}
    models = scores.compare(forecasts, matured.truth, matured.block, titles)
    trend_days, trends = (0, ()) if brief else scores.score_trend(asked, past, titles)
    others = {other.name: forecasts_of(other).between(start, end) for other in variants}
    counts = confusion(matured.truth, matured.regimes, len(REGIMES))
    return Scorecard(
        symbol=chain.symbol,
        chain=chain.name,
        horizon=chain.horizon,
        verdict=regime_verdict(models, record.days),
        days=record.days,
        start=record.start,
        end=matured.dates[-1].item(),
        models=models,
        accuracy=record.accuracy,
        switches_per_year=scores.switches_per_year(matured),
        confusion=tuple(map(tuple, counts.tolist())),
        reliability=scores.reliability_bins(matured.probabilities, matured.truth),
        years=() if brief else scores.score_years(forecasts, matured),
        onsets=scores.score_onsets(forecasts, matured, titles),
        trend=TrendScore(trend_days, trends, trend_verdict(trends, trend_days)) if trends else None,
        record=record,
        risk=backtest(asked, past) if asked.has_risk and not brief else None,
        ranking=rank({chain.name: asked} | others) if others else None,
    )


def past_of(chain: ChainRecord, memo: Memo | None = None) -> Past:
    bars, days = chain.by_bar, chain.by_day
    first_row = int(np.isnan(chain.feature_values()).any(axis=1).sum())
    ranges = {name: bars[name] * bars["adjustment"] for name in ("high", "low")}
    prices = bound_ranges({"close": chain.prices, **ranges})
    cells = np.full((len(bars), 2), -1)
    cells[days["bar"]] = days.stack("row", "col")
    return Past(
        pd.DataFrame(prices | {"untraded_gap": np.nan_to_num(bars["untraded_gap"])}),
        chain.outcomes,
        bars.stack("cut_low", "cut_high"),
        first_row,
        first_row + chain.settings.min_rows - 1,
        chain.settings.window,
        chain.horizon,
        chain.shape,
        cells,
        memo or Memo(),
    )
