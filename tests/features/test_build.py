import re

import numpy as np
import pytest
import talib
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError
from kohmap.features.build import build_features
from kohmap.features.own_time import trailing_scale
from kohmap.features.settings import DEFAULT_ARGUMENTS, FeatureSettings
from kohmap.features.talib_indicators import FUNCTIONS

BARS = simulate_market(900, seed=3).bars
PRICES = ["open", "high", "low", "close"]


def only(*indicators, bars=BARS, others=None):
    return build_features(bars, others or {}, FeatureSettings(lags=0, indicators=indicators))


def last_samples(features):
    return features.samples[features.first_row :]


def test_the_default_features_follow_their_formulas():
    features = build_features(BARS, {}, FeatureSettings())
    close = BARS["close"].to_numpy()
    returns = np.diff(np.log(close))

    def fading(squares, half_life):
        weights = 0.5 ** (np.arange(len(squares))[::-1] / half_life)
        return np.log(252 * np.average(squares, weights=weights)) / 2

    expected = [
        *returns[:-4:-1],
        talib.RSI(close, 14)[-1],
        talib.MACD(close, 12, 26)[0][-1] / close[-1],
        0.5 + (close[-1] - close[-20:].mean()) / (4 * close[-20:].std()),
        np.log(close[-1] / close[-50:].mean()),
        np.log(close[-1] / close[-200:].mean()),
        np.log(close[-1] / close[-252:].max()),
        fading(returns**2, 5),
        np.log(252 * np.mean(returns[-20:] ** 2)) / 2,
        np.log(252 * np.mean(returns[-60:] ** 2)) / 2,
        fading(np.minimum(returns, 0) ** 2, 10),
    ]
    assert_allclose(features.values[-1], expected, rtol=1e-8, atol=1e-12)
    assert all(re.fullmatch(r"[a-z0-9_]+", name) for name in features.names)
    assert (features.first_row, features.first_day) == (40, 119)
    assert np.isfinite(features.values[40:]).all()


@pytest.mark.parametrize("count", [1, 2, 30, 40, 100])
def test_a_short_history_still_says_how_many_bars_are_needed(count):
    assert build_features(BARS[:count], {}, FeatureSettings()).first_day == 119


def test_long_features_use_the_bars_there_are():
    close = BARS["close"].to_numpy()[:100]
    found = only("sma_distance(200)", "high_distance(252)", "momentum(250)", bars=BARS[:100])
    assert_allclose(found.values[-1], np.log(close[-1] / [close.mean(), close.max(), close[0]]))
    assert found.first_row == 40


@pytest.mark.parametrize("function", sorted(FUNCTIONS))
def test_every_talib_indicator_is_causal_and_survives_holes(function):
    bars = BARS.copy()
    bars.iloc[:40, [0, 1, 2, 4]] = np.nan
    bars.iloc[300, [0, 1, 2, 4]] = np.nan
    whole, early = only(function, bars=bars), only(function, bars=bars[:700])
    assert_array_equal(early.values, whole.values[:700])
    assert early.first_row == whole.first_row < 400
    assert_array_equal(early.samples, whole.samples[:700])
    assert np.isfinite(last_samples(whole)).all()


def test_an_indicator_recovers_from_a_missing_range():
    bars = BARS.copy()
    bars.iloc[300, [1, 2]] = np.nan, 0
    assert_allclose(only("ATR(14)", bars=bars).values[-1], only("ATR(14)").values[-1])


def test_a_named_output_is_taken():
    expected = talib.STOCH(BARS["high"], BARS["low"], BARS["close"], 14)[1]
    assert_allclose(only("STOCH(14).slowd").values[:, 0], expected)


def test_tiny_prices_change_nothing():
    settings = FeatureSettings(indicators=(*FeatureSettings().indicators, "CCI", "ATR", "WILLR"))
    tiny = BARS.assign(**{name: BARS[name] * 1e-8 for name in PRICES})
    usual, small = (last_samples(build_features(bars, {}, settings)) for bars in (BARS, tiny))
    assert_allclose(small, usual, atol=1e-5)


@pytest.mark.parametrize("flat", [slice(0, 600), slice(550, 800), slice(0, 900)])
def test_a_price_that_stands_still_gives_finite_samples(flat):
    bars = BARS.copy()
    bars.iloc[flat, :4] = 4.447
    features = build_features(bars, {}, FeatureSettings())
    assert features.first_day == 119
    assert np.abs(last_samples(features)).max() <= features.settings.clip
    assert np.isfinite(features.axes).all()
    assert features.usual_volatility.min() > 0


@pytest.mark.parametrize(
    ("indicators", "message"),
    [
        (("RSII(14)",), "Did you mean 'rsi'"),
        (("RSI(1)",), r"RSI\(timeperiod=14\)"),
        (("RSI(14.5)",), "timeperiod"),
        (("RSI(14,2)",), "timeperiod"),
        (("RSI(1e30)",), "timeperiod"),
        (("MACD.line",), "macdsignal"),
        (("volatility(0)",), "whole number of days"),
        (("volatility(20,2)",), r"volatility\(20\)"),
        (("return(-1)",), "0 or more"),
        (("RSI(14)", "rsi(14.0)"), "twice"),
        (("RVI:close",), "--symbol RVI"),
        (("OBV",), "needs volume"),
    ],
)
def test_a_wrong_indicator_gets_its_remedy(indicators, message):
    with pytest.raises(InputError, match=message):
        only(*indicators, bars=BARS.assign(volume=np.nan))


def test_a_second_series_is_joined_as_of_each_date():
    other = simulate_market(900, seed=4).bars.iloc[100:800:2]
    features = only("RVI:return(0)", others={"RVI": other})
    expected = np.log(other["close"]).diff().reindex(BARS.index, method="ffill")
    assert_allclose(features.values[:, 0], expected, atol=1e-12)
    assert features.first_row == 102
    assert features.names == ("rvi_return_0",)


def test_a_second_series_that_is_still_short_delays_the_first_day():
    features = only("RVI:volatility(20)", others={"RVI": BARS[890:]})
    assert features.first_row == 910


def test_a_second_series_is_scaled_by_its_own_time():
    other = simulate_market(900, seed=4).bars.iloc[100:800:2]
    indicators = ("volatility(20)", "return(0)", "CCI")
    joined = only(*(f"RVI:{text}" for text in indicators), others={"RVI": other})
    alone = only(*indicators, bars=other)
    assert_array_equal(joined.samples[100:800:2], alone.samples)


@pytest.mark.parametrize("count", [1, 2, 252, 511, 777])
def test_no_row_depends_on_a_later_bar(count):
    whole, early = (build_features(bars, {}, FeatureSettings()) for bars in (BARS, BARS[:count]))
    assert_array_equal(early.samples, whole.samples_of(slice(count)))
    for name in ("axes", "usual_volatility"):
        assert_array_equal(getattr(early, name), getattr(whole, name)[:count])


@pytest.mark.parametrize("function", DEFAULT_ARGUMENTS)
@pytest.mark.parametrize("factor", [0.1, 10])
def test_no_built_in_indicator_sees_the_next_days_leap(function, factor):
    leapt = BARS.copy()
    leapt.loc[BARS.index[500] :, PRICES] *= factor
    assert_array_equal(only(function, bars=leapt).samples[:500], only(function).samples[:500])


def test_a_day_trains_on_a_window_of_rows_that_ends_with_its_own():
    features = build_features(BARS, {}, FeatureSettings(window=300))
    assert [features.oldest_row(day) for day in (119, 339, 340, 899)] == [40, 40, 41, 600]


def test_a_day_is_scaled_by_the_median_volatility_of_its_last_five_years():
    bars = simulate_market(1500).bars
    features = only("volatility(20)", "momentum(63)", "RSI(16)", bars=bars)
    volatility, momentum, rsi = features.values[-1]
    usual = np.median(np.exp(features.values[-1260:, 0]))
    assert features.usual_volatility[-1] == pytest.approx(usual)
    expected = [2 * (volatility - np.log(usual)), np.arcsinh(2 * momentum / usual), (rsi - 50) / 24]
    assert_allclose(features.samples[-1], expected, rtol=1e-6)
    assert_array_equal(features.scaler_on(1499).scale(features.values[1499]), features.samples[-1])


def test_a_market_that_moves_three_times_as_much_has_the_same_samples():
    returns = np.random.default_rng(0).normal(0, 2e-3, len(BARS))
    small, large = (
        build_features(BARS.assign(close=np.exp(size * returns.cumsum())), {}, FeatureSettings())
        for size in (1, 3)
    )
    assert_allclose(large.samples, small.samples, atol=0.15)
    assert_allclose(large.axes[20:], small.axes[20:], atol=0.03)


@pytest.mark.parametrize(
    "indicator",
    [
        *("return(0)", "momentum(10)", "sma_distance(100)", "high_distance(60)", "percent_b(10,1)"),
        *("RSI(5)", "RSI(50)", "MACD(5,35)/close", "MACD.macdhist", "ATR", "CCI", "STOCH"),
    ],
)
def test_features_of_any_unit_vary_about_as_much(indicator):
    features = only(indicator, bars=simulate_market(3000).bars)
    assert 0.6 < last_samples(features).std() / features.weights[0] < 1.3


def test_a_rare_signal_is_kept_and_rounding_noise_is_not():
    signal = np.zeros(400)
    signal[10::20] = 100
    scores = trailing_scale(signal).standardise(signal)
    assert scores[signal > 0].min() > 2
    assert not scores[signal == 0].any()
    noise = 50 + np.random.default_rng(1).normal(0, 1e-13, 400)
    assert np.abs(trailing_scale(noise).standardise(noise)).max() < 1e-9
