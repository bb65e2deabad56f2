from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kohcore.walk import MapSettings
from kohmap.data.bars import make_bars
from kohmap.data.simulated import simulate_market
from kohmap.data.store.schema import Day
from kohmap.features.build import build_features
from kohmap.features.labels import place_labels
from kohmap.features.phases import find_phases
from kohmap.features.prices import Prices
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES, FeatureSettings
from kohmap.flows.settings import load_settings
from kohmap.model.chain import Model, ModelState
from kohmap.model.settings import ModelSettings, RegimeSettings

MARKET = simulate_market(1100, seed=2)
BARS = MARKET.bars
DEFAULT = FeatureSettings(), RegimeSettings()
MODELS = {
    "default": DEFAULT,
    "sliding": (
        FeatureSettings(window=300, refit_every=7),
        RegimeSettings(horizon=33, priors=(1, 1, 2), costs=((0, 1, 2), (1, 0, 1), (5, 2, 0))),
    ),
    **{
        name: (model.features, model.regime)
        for preset in ("short", "textbook")
        for name, model in load_settings(preset).models.items()
    },
}


def scattered_labels():
    """More labels as time goes on, known after any delay, some with no date for that."""
    random = np.random.default_rng(0)
    rows = random.choice(len(BARS), 500)
    known = BARS.index[rows] + pd.to_timedelta(random.integers(-5, 500, 500), "D")
    names = [f"kind {random.integers(2 + row // 80)}" for row in rows]
    known = known.where(random.random(500) < 0.8)
    return pd.DataFrame({"date": BARS.index[rows], "label": names, "known": known})


LABELS = scattered_labels()


def forecast(bars, model=DEFAULT, labels=None, state=None):
    """The days after `state` as the store would hold them, and the state after the last."""
    settings = ModelSettings(model[0], MapSettings(2, 2), model[1])
    features = build_features(bars, {}, settings.features)
    if labels is not None:
        labels = place_labels(labels, bars.index, features.first_row, settings.regime.horizon)
    days = Model(features, labels, settings).advance(state, len(bars))
    table = Day.table(days.columns)
    return table, ModelState(len(bars) - 1, Day.of(table), days.maps.end)


def days_of(*arguments, **options):
    return forecast(*arguments, **options)[0]


def by_regime(table, prefix):
    return np.column_stack([table[f"{prefix}_{name}"] for name in REGIMES])


def brier_skill(bars, model=DEFAULT):
    table = days_of(bars[:-20], model)
    thresholds = np.column_stack([table["cut_low"], table["cut_high"]])
    outcomes = Prices(bars).forward_volatility(20)[-20 - len(table) : -20]
    truth = np.eye(3)[regime_of(outcomes, thresholds)]
    ours, base = (((by_regime(table, prefix) - truth) ** 2).sum() for prefix in ("p", "base"))
    return 1 - ours / base


def random_walk(returns):
    dates = np.busday_offset("2000-01-03", np.arange(len(returns)))
    return make_bars(dates, {"close": 100 * np.exp(returns.cumsum())})


@cache
def backfilled(name):
    return days_of(BARS, MODELS[name], LABELS)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6)
@given(ends=st.sets(st.integers(512, 1098), min_size=1, max_size=5))
def test_runs_on_the_bars_known_so_far_equal_one_backfill(name, ends):
    first = build_features(BARS, {}, MODELS[name][0]).first_day
    parts, state = [], None
    # Each end is followed by a run of a single day.
    for stop in sorted({first + 1, *ends, *(end + 1 for end in ends), 1100}):
        labels = LABELS[LABELS["known"].fillna(LABELS["date"]) <= BARS.index[stop - 1]]
        table, state = forecast(BARS[:stop], MODELS[name], labels, state)
        parts.append(table)
    assert pa.concat_tables(parts).equals(backfilled(name))


def test_other_later_bars_change_no_earlier_forecast():
    changed = pd.concat([BARS[:800], simulate_market(1100, seed=9).bars[800:]])
    ours, theirs = backfilled("default"), days_of(changed, labels=LABELS)
    assert ours.slice(0, 681).equals(theirs.slice(0, 681))
    assert ours["p_stress"][681] != theirs["p_stress"][681]


def test_the_forecast_has_skill_where_regimes_persist():
    assert brier_skill(simulate_market(3000, seed=1).bars) > 0.15


@pytest.mark.parametrize("seed", range(3))
def test_constant_volatility_gives_no_skill_and_little_harm(seed):
    bars = random_walk(np.random.default_rng(seed).normal(0, 0.012, 5000))
    assert -0.07 < brier_skill(bars) < 0.02


def test_a_volatility_never_seen_before_is_forecast():
    returns = np.random.default_rng(0).normal(0, 0.005, 1000)
    returns[-15:] *= 12
    day = days_of(
        random_walk(returns), (DEFAULT[0], RegimeSettings(cuts=(0.16, 0.28)))
    ).to_pylist()[-1]
    assert day["base_stress"] < 0.02
    assert day["p_stress"] > day["base_stress"] + 0.3


def test_similar_days_are_matured_days_of_distinct_episodes():
    for day, row in enumerate(days_of(BARS).to_pylist(), start=119):
        rows, weights = row["analogue_rows"], row["analogue_weights"]
        assert 40 <= min(rows) <= max(rows) <= day - 20
        assert (np.diff(sorted(rows)) > 40).all()
        assert weights == sorted(weights, reverse=True)
    assert 1 < len(rows) == len(weights) <= 5


@pytest.mark.parametrize("flat", [slice(0, 600), slice(550, 800), slice(0, 1100)])
def test_a_price_that_stands_still_is_calm(flat):
    returns = np.random.default_rng(0).normal(0, 0.01, 1100)
    returns[flat] = 0
    table = days_of(random_walk(returns))
    assert_allclose(by_regime(table, "p").sum(axis=1), 1)
    assert by_regime(table, "p").min() > 0.003
    assert table["regime"][flat.stop - 120].as_py() == "calm"


def test_tiny_prices_change_no_probability():
    assert_allclose(by_regime(days_of(BARS * 1e-8), "p"), by_regime(days_of(BARS), "p"), atol=1e-4)


def test_the_trend_reads_the_phase_better_than_a_coin():
    bars = simulate_market(4000, seed=1).bars
    table, phase = days_of(bars), find_phases(Prices(bars)).phase[119:]
    known = table["p_bull"].is_valid()
    table, phase = table.filter(known), phase[known.to_numpy()]
    bull = table["p_bull"].to_numpy()
    assert ((bull - phase)[phase >= 0] ** 2).mean() < 0.21
    assert table["trend"].to_pylist() == np.where(bull >= 0.5, "bull", "bear").tolist()


def test_there_is_no_trend_before_the_first_turn():
    table = days_of(random_walk(np.resize([0.01, -0.01], 600)))
    assert table["trend"].null_count == table["p_bull"].null_count == len(table)


def test_own_labels_are_learnt_and_appear_only_once_known():
    names = np.array(["тихо", "обычно", "шторм"])[MARKET.regimes]
    labels = pd.DataFrame({"date": BARS.index, "label": names, "known": BARS.index})
    labels["known"] = labels["known"].clip(lower=BARS.index[600])
    days = days_of(BARS, labels=labels).to_pandas()
    assert days["label"][:481].isna().all()
    assert not days["label_names"][:481].map(len).any()
    commonest = pd.Series(names[600:]).value_counts(normalize=True).max()
    assert (days["label"][481:] == names[600:]).mean() > commonest + 0.1
    assert_allclose(days["label_probabilities"][481:].map(sum), 1)
    assert days_of(BARS)["label"].null_count == 981


@pytest.mark.parametrize("name", ["default", "short"])
def test_a_chain_starts_on_the_120th_bar(name):
    assert len(days_of(BARS[:120], MODELS[name])) == 1


@pytest.mark.parametrize("gains", [[0.0005], [0.0005, 0.0005, 0.0005, 0.0005, 0.0015]])
def test_a_money_market_fund_is_never_turbulent_or_in_stress(gains):
    rate = np.linspace(0.4, 1, 900)
    days = days_of(random_walk(np.resize(gains, 900) * rate)).to_pandas()
    assert not days["zone"].str.contains("turbulent").any()
    assert "stress" not in set(days["regime"])
    assert days["p_stress"].max() < 0.1


@pytest.mark.parametrize(("symbol", "least"), [("IMOEX", 0.28), ("USDRUB", 0.39)])
def test_the_forecast_has_skill_on_real_history(real_data, symbol, least):
    frame = pd.read_csv(real_data / "series" / f"{symbol}.csv", parse_dates=["date"])
    assert least < brier_skill(make_bars(frame["date"], frame)) < least + 0.08
