"""The risk figures against their formulas, and against each other."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from kohmap.data.simulated import simulate_market
from kohmap.features.prices import Prices
from kohmap.model.risk import USUAL_LOSSES, WEIGHTS, RiskModel
from kohmap.model.sizes import day_sizes
from kohmap.model.tails import worst_losses
from tests.model.evaluation.scored import bars_of

BARS = simulate_market(1700, seed=2).bars


def figures(bars, day, volatility, horizon=20):
    model = RiskModel(Prices(bars), day_sizes(Prices(bars)), horizon)
    return pd.DataFrame(vars(model.forecast(day, day + 1, np.array([volatility])))).iloc[0]


def naive_scale(side, span):
    def mean(values, half_life):
        return pd.Series(values).ewm(halflife=half_life).mean().to_numpy()

    against = (2 * side - 1) * np.log(BARS["close"]).diff().to_numpy()
    terms = [mean(day_sizes(Prices(BARS)), days) for days in (1.5, 6, 24, 500)]
    terms += [mean(2 * np.maximum(against, 0), 6)]
    terms += [np.maximum(mean(against, days), 0) * np.sqrt(days) for days in (6, 24)]
    return at_span(WEIGHTS[side], span) @ terms * np.sqrt(span)


def at_span(table, span):
    step = np.log(span / 10) / np.log(25.2)
    return table[0] if span == 1 else (1 - step) * table[1] + step * table[2]


@pytest.mark.parametrize("day", [60, 510, 1699])
def test_each_figure_is_a_scale_times_a_blend_of_past_and_usual_losses(day):
    closes = np.log(BARS["close"].to_numpy())
    found = figures(BARS, day, naive_scale(0, 10)[day] * 7)

    def ratios(side, span):
        scale, rows = naive_scale(side, span), np.arange(20, day + 1 - span)
        past = np.sort((2 * side - 1) * (closes[rows + span] - closes[rows]) / scale[rows])[::-1]
        ranks = [int(level * len(rows)) for level in (0.01, 0.025, 0.05)]
        own = np.r_[past[ranks], past[: ranks[1] + 1].mean()]
        trust = len(rows) / (len(rows) + 1000 * np.sqrt(span))
        multiples = trust * own + (1 - trust) * at_span(USUAL_LOSSES[side], span)
        return np.exp((2 * side - 1) * multiples * scale[day])

    for span in (1, 10):
        long = 1 - found[[f"var_{span}", f"var_975_{span}", f"es_{span}"]]
        assert_allclose([*long, found[f"ratio_low_{span}"]], ratios(0, span)[[0, 1, 3, 2]], 1e-6)
        short = 1 + found[[f"var_{span}_short", f"es_{span}_short"]]
        assert_allclose([*short, found[f"ratio_high_{span}"]], ratios(1, span)[[0, 3, 2]], 1e-6)
    assert_allclose([found.price_low, found.price_high], [ratios(0, 20)[2], ratios(1, 20)[2]])

    scale, rows = naive_scale(0, 20), np.arange(20, day - 19)
    deepest = np.array([closes[row] - closes[row + 1 : row + 21].min() for row in rows])
    seen = (deepest / scale[rows] * scale[day] >= -np.log(0.9)).mean()
    t = stats.t(4, scale=at_span(USUAL_LOSSES[0], 20)[2] * scale[day] / stats.t(4).ppf(0.95))
    expected = 2 * t.sf(-np.log(0.9) + 0.5826 * t.std() / np.sqrt(20))
    trust = len(rows) / (len(rows) + 1000 * np.sqrt(20))
    assert found.p_fall == pytest.approx(trust * seen + (1 - trust) * expected, rel=1e-3)


@pytest.mark.parametrize(("volatility", "deviations"), [(0.01, 6), (2.0, 1.8)])
def test_the_var_stays_within_reach_of_the_volatility_shown_beside_it(volatility, deviations):
    found = figures(BARS, 900, volatility)
    for span in (1, 10):
        losses = -np.log1p(-found[f"var_{span}"]), np.log1p(found[f"var_{span}_short"])
        assert_allclose(losses, deviations * volatility * np.sqrt(span / 252))


def test_a_fall_raises_the_risk_of_a_long_position_more_than_that_of_a_short_one():
    returns = np.random.default_rng(0).normal(0, 0.01, 600)
    down, up = (figures(bars_of(np.r_[returns, [move] * 5]), 604, 0.3) for move in (-0.03, 0.03))
    assert down.var_10 > 1.3 * up.var_10
    assert up.var_10_short > 1.15 * down.var_10_short


def test_a_day_reads_only_its_own_stretch_of_the_losses():
    rng = np.random.default_rng(0)
    losses, firsts = rng.normal(size=900).round(1), np.sort(rng.integers(0, 300, 50))
    stops = firsts + np.sort(rng.integers(1, 600, 50))
    for found, first, stop in zip(worst_losses(losses, firsts, stops), firsts, stops, strict=True):
        worst = np.sort(losses[first:stop])[::-1]
        ranks = (np.array([0.01, 0.025, 0.05]) * len(worst)).astype(int)
        assert_allclose(found, [*worst[ranks], worst[: ranks[1] + 1].mean()])


def test_a_size_is_the_true_range_less_an_untraded_gap():
    bars = pd.DataFrame({"high": [1, 101, 111, 91, 0], "low": [1, 99, 105, 88, 0]}, dtype=float)
    bars = bars.assign(close=[100, 100.5, 110, 90, 99], untraded_gap=[0, 0, 0, np.log(91 / 110), 0])
    ranges = np.log([101 / 99, 111 / 100.5, 91 / 88])
    moves, weights = np.abs(np.log([1.005, 110 / 100.5, 90 / 91])), 2 ** (np.arange(3) / 60)
    factors = (weights * moves).cumsum() / (weights * ranges).cumsum()
    assert_allclose(day_sizes(Prices(bars)), [np.nan, *(factors * ranges), np.log(1.1)])
