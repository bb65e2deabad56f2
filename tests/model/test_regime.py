"""The regime against its formulas, and it and the risk figures against each other."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from kohcore import PNN
from kohmap.data.simulated import simulate_market
from kohmap.features.build import build_features
from kohmap.features.own_time import usual_volatility
from kohmap.features.prices import Prices
from kohmap.features.regimes import regime_of
from kohmap.features.settings import FeatureSettings
from kohmap.model.regime import RegimeModel
from kohmap.model.risk import RiskModel
from kohmap.model.settings import ModelSettings, RegimeSettings
from kohmap.model.sizes import day_sizes
from kohmap.model.volatility_forecast import build_predictors, error_widths, forecast_volatility
from tests.model.evaluation.scored import bars_of

BARS = simulate_market(1700, seed=2).bars
WINDOW = 900
FEATURES = FeatureSettings(window=WINDOW)
SETTINGS = {
    "default": RegimeSettings(),
    "priors": RegimeSettings(priors=(1, 1, 6), horizon=33),
    "brief": RegimeSettings(horizon=2),
    "ten": RegimeSettings(horizon=10, cuts=(0.1, 0.9), priors=(5, 1, 1)),
    "year": RegimeSettings(horizon=250),
    "sigma": RegimeSettings(sigma=1.3, priors=(1, 2, 1)),
    "nearest": RegimeSettings(sigma=1e-6, horizon=5),
}
USUAL = stats.genlogistic(1.75, -0.17, 0.22)
SIMILAR = "analogue_rows", "analogue_weights"


def forecast(bars, settings=SETTINGS["default"], features=FEATURES):
    features = build_features(bars, {}, ModelSettings(features, regime=settings).features)
    sizes, days = day_sizes(Prices(bars)), (features.first_day, len(bars))
    parts = RegimeModel(features, sizes, settings).forecast(*days, None)
    parts += (
        RiskModel(Prices(bars), sizes, settings.horizon).forecast(*days, parts[0].volatility),
    )
    columns = {name: list(values) for part in parts for name, values in vars(part).items()}
    return pd.DataFrame(columns, range(features.first_day, len(bars)))


@cache
def days_of(name):
    return forecast(BARS, SETTINGS[name])


def by_regime(days, prefix="p"):
    return days[[f"{prefix}_calm", f"{prefix}_normal", f"{prefix}_stress"]].to_numpy(float)


def level_of(horizon):
    outcomes = Prices(BARS).forward_volatility(horizon)
    predictors = build_predictors(
        Prices(BARS), day_sizes(Prices(BARS)), usual_volatility(Prices(BARS))
    )
    return forecast_volatility(predictors, outcomes, horizon, 1).level


def naive_weights(day, horizon):
    """The matured rows of the day's window, their weights and their distances."""
    features = build_features(BARS, {}, FEATURES)
    rows = np.arange(max(40, day + 1 - WINDOW), day + 1 - horizon)
    distances = ((features.samples[rows] - features.samples[day]) ** 2).sum(axis=1, dtype=float)
    sharpness = 0.75 * len(rows) / 3000 / (features.weights**2).sum()
    return rows, np.exp(-sharpness * distances), distances


@pytest.mark.parametrize("name", ["default", "priors", "brief"])
@pytest.mark.parametrize("day", [130, 510, 800, 1234, 1699])
def test_the_regime_follows_from_the_weighted_past_days_and_a_usual_market(name, day):
    settings, found = SETTINGS[name], days_of(name).loc[[day]]
    horizon, stored = settings.horizon, found.iloc[0]
    rows, weights, distances = naive_weights(day, horizon)
    level, outcomes = level_of(horizon), Prices(BARS).forward_volatility(horizon)
    errors = np.log(outcomes) - level
    widths = error_widths(errors, horizon)
    blur, trust = 0.15 * min(3, (3000 / len(rows)) ** 0.4), len(rows) / (len(rows) + 2000)

    def below(volatility, weights):
        edge = (np.log(volatility) - level[day]) / widths[day]
        own = np.average((0.5 + (edge - (errors / widths)[rows]) / blur).clip(0, 1), None, weights)
        return trust * own + (1 - trust) * USUAL.cdf(edge)

    last_years = outcomes[max(0, day + 1 - horizon - 1260) : day + 1 - horizon]
    thresholds = np.percentile(last_years, [40, 80])
    frequencies = np.bincount(regime_of(last_years, thresholds)) / len(last_years)
    assert_allclose(by_regime(found, "base")[0], frequencies, atol=0.001)
    factors = settings.priors / by_regime(found, "base")[0] if settings.priors else np.ones(3)
    for prefix, each in (("equal", None), ("p", weights)):
        edges = [0, *(below(bound, each) for bound in thresholds), 1]
        shares = np.diff(edges) * factors
        assert_allclose(by_regime(found, prefix)[0], 0.99 * shares / shares.sum() + 0.01 / 3, 1e-3)

    def chance_below(volatility):
        return np.interp(below(volatility, weights), edges, np.r_[0, by_regime(found).cumsum()])

    expected = [
        optimize.brentq(lambda v, q=q: chance_below(v) - q, 1e-3, 9) for q in (0.1, 0.5, 0.9)
    ]
    assert_allclose(
        found[["volatility_low", "volatility", "volatility_high"]].iloc[0], expected, 1e-3
    )

    similar = distances <= max(distances.mean() / 4, distances.min())
    influence = dict(zip(rows[similar], weights[similar] / weights.sum(), strict=True))
    for row, weight in zip(*(stored[key].compressed() for key in SIMILAR), strict=True):
        assert weight == pytest.approx(max(influence.values()), rel=1e-5)
        assert weight == pytest.approx(influence[row], rel=1e-5)
        influence = {r: w for r, w in influence.items() if abs(r - row) > max(40, 2 * horizon)}
    assert not influence or stored.analogue_rows.count() == 5


def pegged(flat):
    returns = np.random.default_rng(0).normal(0, 0.01, 1400)
    returns[flat] = 0
    return bars_of(returns)


def crashed():
    returns = np.random.default_rng(0).normal(0, 0.01, 900)
    returns[700] = np.log(0.4)
    return bars_of(returns)


def assert_consistent(days, horizon):
    assert np.isfinite(days.select_dtypes("number")).all().all()
    assert_allclose(by_regime(days).sum(axis=1), 1)
    for name, level in (("volatility_low", 0.1), ("volatility", 0.5), ("volatility_high", 0.9)):
        assert ((days[name] < days.cut_low) == (days.p_calm > level)).all()
        assert ((days[name] >= days.cut_high) == (days.p_calm + days.p_normal <= level)).all()
    assert days.volatility.between(days.volatility_low, days.volatility_high).all()
    assert_allclose(days.filter(like="part_").sum(axis=1), np.log(days.volatility), atol=1e-5)
    assert days.filter(regex="^(var|es|p)_(?!.*short)").stack().between(0, 1, "left").all()
    for span in (1, 10):
        var, var_975, low = (days[f"{key}_{span}"] for key in ("var", "var_975", "ratio_low"))
        assert (np.minimum(var, days[f"es_{span}"]) >= var_975 - 1e-7).all()
        assert (var_975 >= 1 - low - 1e-7).all()
    for growth in (
        np.log1p(-days.var_10) / np.log1p(-days.var_1),
        np.log1p(days.var_10_short) / np.log1p(days.var_1_short),
    ):
        assert growth.between(1.5, 5).all()
    assert (days.es_10 >= days.es_1).all()
    assert (days.price_low < days.price_high).all()
    assert (days.p_fall[days.price_low <= 0.9] >= 0.05).all()
    assert (days.p_fall[days.var_horizon >= 0.1] >= 0.01).all()
    if horizon == 10:
        assert_allclose(days.price_low, days.ratio_low_10, 1e-6)


@pytest.mark.parametrize("name", SETTINGS)
def test_the_figures_agree_with_each_other(name):
    assert_consistent(days_of(name), SETTINGS[name].horizon)


@pytest.mark.parametrize("name", ["default", "sigma", "nearest"])
@pytest.mark.parametrize(
    "bars",
    [pegged(slice(700)), pegged(slice(550, 900)), pegged(slice(None)), crashed()],
    ids=["floated", "halted", "pegged", "crashed"],
)
def test_they_agree_on_odd_series_too(bars, name):
    assert_consistent(forecast(bars, SETTINGS[name]), SETTINGS[name].horizon)


def test_the_end_of_a_peg_does_not_haunt_the_floating_years():
    """The true volatility is 0.16, and the true VaR 0.023. Both are met within a factor of two."""
    days = forecast(pegged(slice(700)))
    assert days.loc[:699, "var_10"].max() < 0.001
    assert days.loc[900:, "var_1"].between(0.0115, 0.046).all()
    assert days.loc[900:, "volatility"].between(0.08, 0.32).all()


@pytest.mark.parametrize("name", ["default", "year", "sigma"])
def test_the_end_of_a_peg_is_not_multiplied_into_absurd_ranges(name):
    days = forecast(pegged(slice(700)), SETTINGS[name])
    assert days.volatility_high.max() < 0.7
    assert days.var_10.max() < 0.3


def test_a_collapse_leaves_every_loss_short_of_everything():
    returns = np.random.default_rng(0).normal(0, 0.01, 900)
    returns[700] = np.log(0.01)
    assert_consistent(forecast(bars_of(returns), SETTINGS["year"]), 250)


def test_the_shortest_history_has_tails_that_it_never_saw():
    bars = bars_of(np.resize([0.01, -0.01], 40))
    features = FeatureSettings(lags=1, indicators=(), min_rows=30)
    days = forecast(bars, features=features)
    assert_consistent(days, 20)
    assert days.var_1.between(0.02, 0.05).all()


def test_the_risk_figures_hold_on_a_simulated_market():
    bars = simulate_market(6000, seed=7).bars
    days, close = forecast(bars, features=FeatureSettings()).iloc[:-20], bars["close"].to_numpy()
    outcomes = pd.Series(Prices(bars).forward_volatility(20))[days.index]
    assert 0.74 < outcomes.between(days.volatility_low, days.volatility_high).mean() < 0.86
    assert 0.006 < (close[days.index + 1] / close[days.index] < 1 - days.var_1).mean() < 0.015
    rises = close[days.index + 1] / close[days.index] - 1
    assert 0.006 < (rises > days.var_1_short).mean() < 0.015
    ratios = pd.Series(close[days.index + 20] / close[days.index], days.index)
    assert 0.86 < ratios.between(days.price_low, days.price_high).mean() < 0.94


@pytest.mark.parametrize("sigma", [1.3, 1e-6])
def test_one_sigma_is_the_textbook_pnn(sigma):
    settings = RegimeSettings(sigma=sigma, cuts=(0.16, 0.28))
    samples, rows = build_features(BARS, {}, FEATURES).samples, slice(-WINDOW, -20)
    classes = regime_of(Prices(BARS).forward_volatility(20)[rows], np.array(settings.cuts))
    expected = PNN(sigma=sigma).fit(samples[rows], classes).predict_proba(samples[-1:])
    assert_allclose(by_regime(forecast(BARS, settings))[-1:], 0.99 * expected + 0.01 / 3, atol=1e-4)


def test_priors_that_favour_stress_raise_its_chance_and_the_volatility():
    plain = forecast(BARS, replace(SETTINGS["priors"], priors=None))
    names = ["p_stress", "volatility"]
    assert (days_of("priors")[names].mean() > 1.05 * plain[names].mean()).all()


def test_rare_refits_change_the_forecast_between_them_only():
    daily, rare = days_of("default"), forecast(BARS, features=replace(FEATURES, refit_every=100))
    same = daily.part_long_run == rare.part_long_run
    assert same.index[same].tolist() == list(range(200, 1700, 100))


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        found.append(forecast(BARS).select_dtypes("number"))
    assert found[0].equals(found[1])
