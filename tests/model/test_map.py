from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from kohcore.map_settings import MapSettings
from kohmap.data.bars import make_bars
from kohmap.data.simulated import simulate_market
from kohmap.features.build import build_features
from kohmap.features.settings import FeatureSettings
from kohmap.flows.settings import load_settings
from kohmap.model.map import map_inputs, walk_cells

BARS = simulate_market(2200, seed=5).bars
RETURNS = np.log(BARS["close"]).diff().fillna(0).to_numpy()
FEATURES, MAP = FeatureSettings(), MapSettings()
SHORT, TEXTBOOK = (load_settings(name).models[name] for name in ("short", "textbook"))


def market(returns):
    return make_bars(BARS.index.to_numpy(), {"close": 100 * np.exp(np.cumsum(returns))})


def days_of(bars, described=FEATURES, grid=MAP):
    features = build_features(bars, {}, described)
    walk = walk_cells(features, grid, features.first_day, len(bars), None)
    return pd.DataFrame(vars(walk.figures), bars.index[features.first_day :])


def apart(a, b):
    return (a[["row", "col"]] - b[["row", "col"]]).dropna().abs().max(axis=1)


def test_a_cell_is_the_same_place_after_noise_or_a_later_start():
    days = days_of(BARS)
    noise = 1 + 1e-4 * np.random.default_rng(0).standard_normal(len(BARS))
    assert apart(days, days_of(BARS.assign(close=BARS["close"] * noise))).mean() <= 0.1
    assert apart(days, days_of(BARS[300:]))[-600:].mean() <= 0.8


def test_the_map_holds_still_and_the_market_moves_in_small_steps():
    days = days_of(BARS)
    assert days["moved_share"].mean() <= 0.005
    assert days["topographic_error"].mean() <= 0.05
    assert apart(days, days.shift()).mean() <= 1.1
    assert 252 * (days["zone_days"] == 1).mean() <= 24


@pytest.mark.parametrize(
    ("bars", "described", "grid"),
    [
        (BARS, FEATURES, MAP),
        (BARS, SHORT.features, SHORT.map),
        (BARS, FEATURES, MapSettings(3, 3)),
        (BARS, FEATURES, MapSettings(25, 8)),
        (BARS, FeatureSettings(0, ("CDLDOJI",)), MAP),
        (BARS, FeatureSettings(0, ("close", "OBV", "ADX"), weights={"OBV": 20}), MAP),
        (BARS, FeatureSettings(40, ()), MAP),
        (market(RETURNS / 6 + 1e-4), FEATURES, MAP),
        (market(np.where(np.arange(len(BARS)) < 1200, RETURNS, 0)), FEATURES, MAP),
        (market(np.where(np.arange(len(BARS)) > 700, RETURNS, 0)), FEATURES, MAP),
    ],
    ids="default short tiny tall candle levels lags bond pegged floated".split(),  # noqa: SIM905
)
def test_zones_names_are_true(bars, described, grid):
    days, close = days_of(bars, described, grid), bars["close"]
    distance = (close / close.rolling(50).mean() - 1)[days.index]
    volatility = np.sqrt(252 * (np.log(close).diff() ** 2).rolling(20).mean().clip(0))[days.index]
    multiple = volatility / days["usual_volatility"]
    claims = {
        "rise": distance > 0,
        "fall": distance < 0,
        "quiet": multiple < 1,
        "turbulent": multiple > 1,
    }
    for word, true in claims.items():
        named = days["zone"].str.contains(word)
        assert named.any(), word
        assert true[named].all(), word


def test_a_day_is_unfamiliar_if_99_percent_of_the_days_lie_nearer_to_their_cells():
    days = days_of(BARS)
    assert days["unfamiliar"].any()
    assert days["unfamiliar"].equals(days["distance_rank"] >= 0.99)


def test_a_price_that_never_moves_is_in_a_quiet_range():
    assert set(days_of(market(np.zeros(len(BARS)))[:600])["zone"]) == {"quiet-range"}


def test_a_peg_is_in_a_range_between_its_devaluations():
    bars = market(np.where(np.arange(len(BARS)) % 230 == 100, 0.05, 0))
    zones = days_of(bars)["zone"]
    flat = (bars["close"] == bars["close"].shift(49))[zones.index]
    assert zones[flat].str.endswith("range").all()
    assert zones[~flat].str.endswith("rise").all()


def test_a_worse_crash_lies_lower():
    ends = []
    for size in (0.02, 0.05, 0.12):
        returns = np.random.default_rng(0).normal(0, 0.01, len(BARS))
        returns[780:800] = size * np.tile([-1.3, 0.7], 10)
        ends.append(days_of(market(returns)[:800]).iloc[-1])
    assert {end["zone"] for end in ends} == {"turbulent-fall"}
    assert ends[0]["row"] < ends[1]["row"] < ends[2]["row"]


@pytest.mark.parametrize(
    ("described", "grid"),
    [
        (FEATURES, MapSettings(9, 8)),
        (FeatureSettings(2, ("CCI", "ATR"), window=100, min_rows=50), MapSettings(20, 6)),
        (TEXTBOOK.features, replace(TEXTBOOK.map, rows=4)),
    ],
)
@settings(max_examples=4)
@given(ends=st.sets(st.integers(511, 799), max_size=4))
def test_runs_on_the_bars_known_so_far_equal_one_backfill(described, grid, ends):
    features = build_features(BARS[:800], {}, described)
    first = start = features.first_day
    whole, before = walk_cells(features, grid, first, 800, None), None
    for stop in [*sorted(ends), 800]:
        part = walk_cells(build_features(BARS[:stop], {}, described), grid, start, stop, before)
        days = slice(start - first, stop - first)
        assert part.prototypes.tobytes() == whole.prototypes[days].tobytes()
        for name, values in vars(part.figures).items():
            assert values.tolist() == getattr(whole.figures, name)[days].tolist()
        assert_array_equal(part.moves.cells_on(-1), whole.moves.cells_on(days.stop - 1))
        start, before = stop, part.end


@pytest.mark.parametrize(("pull", "width"), [(0, 13), (0.5, 15)])
def test_only_an_anchored_map_has_axes_and_zones(pull, width):
    features, grid = build_features(BARS[:520], {}, FEATURES), MapSettings(pull=pull)
    walk = walk_cells(features, grid, 510, 520, None)
    assert walk.prototypes.shape == (10, 400, width)
    assert not (walk.prototypes * 1024 % 1).any()
    assert (walk.end.zone is None) == (walk.end.zone_days is None) == (pull == 0)
    today = map_inputs(features, grid, slice(519, 520))
    assert np.square(walk.prototypes[-1] - today).sum(axis=1).argmin() == walk.moves.own_cells[-1]
