import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohcore import SOM
from kohcore.map_settings import MapSettings
from kohcore.walk import walk_map
from tests.kohcore import naive

SMALL = MapSettings(rows=6, cols=7, epochs=5)


def wandering(rows, features, seed=0):
    random = np.random.default_rng(seed)
    level = np.sin(np.arange(rows)[:, None] / random.uniform(5, 40, features))
    return (level + 0.4 * random.normal(size=(rows, features))).astype(np.float32)


def figures(walked):
    return [values for name, values in vars(walked).items() if name not in ("moves", "cells")]


def sheet(settings):
    """An even sheet of points on two axes."""
    return np.dstack(np.mgrid[-1 : 1 : settings.rows * 1j, -1 : 1 : settings.cols * 1j])


def assert_same_day(whole, day, part, part_day):
    for a, b in zip(figures(whole), figures(part), strict=True):
        assert a[day].tobytes() == b[part_day].tobytes()
    np.testing.assert_array_equal(whole.moves.cells_on(day), part.moves.cells_on(part_day))


@pytest.mark.parametrize("resolution", [0, 2**-10])
@pytest.mark.parametrize("anchors", [None, sheet(SMALL)])
def test_each_day_is_one_batch_epoch_and_its_figures_follow_their_definitions(anchors, resolution):
    samples, window = np.round(wandering(130, 4) * 1024) / 1024, 90
    walked = walk_map(samples, 50, window, None, replace(SMALL, pull=0.7), anchors, resolution)
    apart = naive.grid_distances(6, 7)
    pulls = naive.pull("gaussian", apart, 1.4)
    assert not resolution or not (walked.prototypes % resolution).any()
    for day, row in enumerate(range(80, 130)):
        start = max(0, row + 1 - window)
        trained, prototypes = samples[start : row + 1].astype(float), walked.prototypes[day]
        before = walked.prototypes[max(0, day - 1)]
        if day:
            held = None if anchors is None else (naive.anchors(trained, anchors), 0.7)
            expected = naive.batch_epoch(trained, before, pulls, anchored=held)
            np.testing.assert_allclose(prototypes, expected, atol=1e-6 + resolution * 0.6)
        cells = np.full(130, -1)
        cells[start : row + 1] = naive.winners(trained, prototypes)
        np.testing.assert_array_equal(walked.cells[day], cells)
        np.testing.assert_array_equal(walked.moves.cells_on(day), cells[cells >= 0])
        gaps = np.linalg.norm(trained - prototypes[cells[cells >= 0]], axis=1)
        assert [figure[day] for figure in figures(walked)[1:]] == pytest.approx(
            [
                gaps.mean(),
                naive.topographic_error(trained, prototypes, apart),
                gaps[-1],
                (gaps < gaps[-1]).mean(),
                np.linalg.norm(prototypes - before, axis=1).mean(),
                (naive.winners(trained[:-1], before) != cells[start:row]).mean(),
            ],
            rel=1e-5,
        )


def test_the_first_snapshot_is_the_estimators_map():
    samples = wandering(300, 5)
    walked = walk_map(samples, 1, 1000, None, MapSettings())
    np.testing.assert_array_equal(walked.prototypes[0], SOM().fit(samples).weights_)
    anchors = sheet(MapSettings())
    walked = walk_map(samples, 1, 1000, None, MapSettings(), anchors)
    np.testing.assert_array_equal(walked.prototypes[0], SOM(anchors=anchors).fit(samples).weights_)


@given(
    seed=st.integers(0, 1000),
    features=st.sampled_from([1, 3, 13, 16, 40]),
    window=st.integers(1, 400),
    splits=st.lists(st.integers(1, 120), min_size=1, max_size=5),
    ties=st.booleans(),
    axes=st.integers(0, 2),
    resolution=st.sampled_from([0, 2**-10, 2**-30]),
)
def test_a_day_is_the_same_however_days_are_split_and_whatever_follows(
    seed, features, window, splits, ties, axes, resolution
):
    days = sum(splits)
    samples = wandering(100 + days, features, seed)
    samples = samples.round() if ties else samples
    model = SMALL, sheet(SMALL)[..., : min(axes, features)] if axes else None, resolution
    whole = walk_map(samples, days, window, None, *model)
    done, prototypes = 0, None
    for count in splits:
        part = walk_map(samples[: 100 + done + count], count, window, prototypes, *model)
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
@pytest.mark.parametrize("pull", [0, 1])
def test_odd_shapes_and_degenerate_rows_give_a_sound_map(rows, cols, samples, pull):
    settings = MapSettings(rows, cols, pull=pull)
    walked = walk_map(samples, 5, 1000, None, settings, sheet(settings))
    assert all(np.isfinite(values).all() for values in figures(walked))
    nearest = [naive.distances(x.astype(float), walked.prototypes[-1]).min() for x in samples]
    assert walked.quantization_error[-1] == pytest.approx(np.mean(nearest), abs=1e-5)
    assert pull or walked.quantization_error[-1] <= samples.std(axis=0).sum()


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
        ({"anchors": np.zeros((7, 6, 2))}, "anchors has shape"),
        ({"anchors": np.zeros((42, 3))}, "anchors has shape"),
        ({"anchors": np.full((42, 1), np.nan)}, "anchors must"),
        ({"resolution": 0.001}, "power of two"),
    ],
)
def test_bad_input_is_refused(change, message):
    good = {"samples": wandering(9, 2), "days": 1, "window": 9, "prototypes": None}
    with pytest.raises(ValueError, match=message):
        walk_map(**good | change, settings=SMALL)


@pytest.mark.parametrize(
    "setting",
    [
        {"rows": 0},
        {"rows": 501},
        {"rows": 1, "cols": 1},
        {"epochs": 0},
        {"radius": np.nan},
        {"pull": -1},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"map.{next(iter(setting))}"):
        MapSettings(**setting)


@pytest.mark.parametrize(("module", "heavy"), [("walk", "sklearn"), ("map_settings", "numba")])
def test_imports_stay_light(module, heavy):
    code = f"import sys, kohcore.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
