import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohcore import SOM
from kohcore.map_settings import MapSettings
from kohcore.walk import walk_map
from kohmap.data.simulated import simulate_market
from kohmap.features.build import build_features
from kohmap.features.settings import FeatureSettings
from tests.kohcore import naive

SMALL = MapSettings(rows=6, cols=7, epochs=5)


def wandering(rows, features, seed=0):
    random = np.random.default_rng(seed)
    level = np.sin(np.arange(rows)[:, None] / random.uniform(5, 40, features))
    return (level + 0.4 * random.normal(size=(rows, features))).astype(np.float32)


def assert_same_day(whole, day, part, part_day):
    for a, b in zip(vars(whole).values(), vars(part).values(), strict=True):
        a, b = a[day], b[part_day]
        np.testing.assert_array_equal(a[: len(b)] if a.dtype == np.int16 else a, b)


def test_each_day_is_one_batch_epoch_and_its_figures_follow_their_definitions():
    samples, window = wandering(130, 4), 90
    walked = walk_map(samples, 50, window, None, SMALL)
    apart = naive.grid_distances(6, 7)
    for day, row in enumerate(range(80, 130)):
        start = max(0, row + 1 - window)
        trained, prototypes = samples[start : row + 1].astype(float), walked.prototypes[day]
        before = walked.prototypes[max(0, day - 1)]
        if day:
            expected = naive.batch_epoch(trained, before, naive.pull("gaussian", apart, 1.4))
            np.testing.assert_allclose(prototypes, expected, atol=1e-6)
        cells = np.full(130, -1)
        cells[start : row + 1] = naive.winners(trained, prototypes)
        np.testing.assert_array_equal(walked.cells[day], cells)
        gaps = np.linalg.norm(trained - prototypes[cells[cells >= 0]], axis=1)
        assert [figure[day] for figure in astuple(walked)[2:]] == pytest.approx(
            [
                gaps.mean(),
                naive.topographic_error(trained, prototypes, apart),
                gaps[-1],
                (gaps < gaps[-1]).mean(),
                np.linalg.norm(prototypes - before, axis=1).mean(),
            ],
            rel=1e-5,
        )


def test_the_first_snapshot_is_the_estimators_map():
    samples = wandering(300, 5)
    walked = walk_map(samples, 1, 1000, None, MapSettings())
    np.testing.assert_array_equal(walked.prototypes[0], SOM().fit(samples).weights_)


@given(
    seed=st.integers(0, 1000),
    features=st.sampled_from([1, 3, 13, 16, 40]),
    window=st.integers(1, 400),
    splits=st.lists(st.integers(1, 80), min_size=1, max_size=5),
    ties=st.booleans(),
)
def test_a_day_is_the_same_however_days_are_split_and_whatever_follows(
    seed, features, window, splits, ties
):
    days = sum(splits)
    samples = wandering(100 + days, features, seed)
    samples = samples.round() if ties else samples
    whole = walk_map(samples, days, window, None, SMALL)
    done, prototypes = 0, None
    for count in splits:
        part = walk_map(samples[: 100 + done + count], count, window, prototypes, SMALL)
        for day in range(count):
            assert_same_day(whole, done + day, part, day)
        done, prototypes = done + count, part.prototypes[-1]


@pytest.mark.parametrize("features", [13, 256])
def test_one_thread_and_two_agree(monkeypatch, features):
    samples, walks = wandering(3000, features), []
    for threads in "12":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        walks.append(walk_map(samples, 3, 10_000, None, MapSettings(epochs=3)))
    assert_same_day(walks[0], 2, walks[1], 2)


@pytest.mark.parametrize(
    ("rows", "cols", "samples"),
    [
        (50, 50, wandering(400, 13)),
        (10, 10, wandering(100, 256)),
        (1, 2, wandering(5, 2)),
        (100, 3, wandering(20, 2)),
        (8, 8, np.column_stack([wandering(90, 2), np.full(90, 2.5)])),
        (8, 8, np.tile(wandering(3, 4), (30, 1))),
        (8, 8, np.ones((50, 3))),
    ],
)
def test_odd_shapes_and_degenerate_rows_give_a_sound_map(rows, cols, samples):
    walked = walk_map(samples, 5, 1000, None, MapSettings(rows, cols))
    assert all(np.isfinite(values).all() for values in astuple(walked))
    nearest = [naive.distances(x.astype(float), walked.prototypes[-1]).min() for x in samples]
    assert walked.quantization_error[-1] == pytest.approx(np.mean(nearest), abs=1e-5)
    assert walked.quantization_error[-1] <= samples.std(axis=0).sum()


def test_inputs_are_left_alone_and_may_be_read_only():
    samples = wandering(80, 3)
    start = walk_map(samples[:70], 1, 99, None, SMALL).prototypes[0]
    kept = start.copy()
    expected = walk_map(samples, 10, 99, start, SMALL)
    np.testing.assert_array_equal(start, kept)
    samples.flags.writeable = start.flags.writeable = False
    assert_same_day(expected, 9, walk_map(np.asfortranarray(samples), 10, 99, start, SMALL), 9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": np.full((9, 2), np.nan)}, "NaN"),
        ({"samples": np.full((9, 2), np.inf)}, "infinity"),
        ({"samples": np.zeros(9)}, "rows and columns"),
        ({"days": 10}, "days"),
        ({"days": 0}, "days"),
        ({"window": 0}, "window"),
        ({"prototypes": np.zeros((42, 3))}, "shape"),
    ],
)
def test_bad_input_is_refused(change, message):
    good = {"samples": wandering(9, 2), "days": 1, "window": 9, "prototypes": None}
    with pytest.raises(ValueError, match=message):
        walk_map(**good | change, settings=SMALL)


@pytest.mark.parametrize(
    "setting",
    [{"rows": 0}, {"rows": 501}, {"rows": 1, "cols": 1}, {"epochs": 0}, {"radius": np.nan}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"map.{next(iter(setting))}"):
        MapSettings(**setting)


@pytest.mark.parametrize(("module", "heavy"), [("walk", "sklearn"), ("map_settings", "numba")])
def test_imports_stay_light(module, heavy):
    code = f"import sys, kohcore.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def assert_steady_chain(bars):
    features, settings = build_features(bars, {}, FeatureSettings()), MapSettings()
    changed, folded, prototypes, scaler, yesterday = [], [], None, None, None
    for period in features.periods(features.first_day, len(bars)):
        if scaler:
            prototypes = period.scaler.carry(prototypes, scaler)
        days = period.stop - period.start
        walked = walk_map(period.samples, days, features.window, prototypes, settings)
        for cells in walked.cells:
            if yesterday is not None:
                changed.append((cells[: len(yesterday)] != yesterday).mean())
            yesterday = cells[cells >= 0]
        folded.extend(walked.topographic_error)
        prototypes, scaler = walked.prototypes[-1], period.scaler
    scratch = walk_map(period.samples, 1, features.window, None, settings)
    assert np.mean(changed) <= 0.015
    assert np.mean(folded) <= 0.08
    assert walked.quantization_error[-1] <= scratch.quantization_error[0]


def test_the_chain_is_steady_on_a_simulated_market():
    assert_steady_chain(simulate_market(2000).bars)


def test_the_chain_is_steady_on_imoex(real_data):
    path = real_data / "series" / "IMOEX.csv"
    assert_steady_chain(pd.read_csv(path, index_col="date", parse_dates=True))
