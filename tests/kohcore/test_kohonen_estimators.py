"""The Kohonen estimators as scikit-learn estimators, on awkward and on bad input."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kohcore import SOM, Counterpropagation, KohonenLayer

SAMPLES = np.random.default_rng(0).normal(size=(300, 4))
ESTIMATORS = [SOM(), SOM(4, 5, mode="online"), KohonenLayer(), Counterpropagation(epochs=10)]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_map_works_in_a_pipeline_and_a_search():
    frame = pd.DataFrame(SAMPLES, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), SOM(cols=3), LogisticRegression())
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"som__rows": [2, 4]}, cv=2)
    assert search.fit(frame, frame.a > 0).best_score_ > 0.9


@pytest.mark.parametrize(
    "options", [{}, {"mode": "online", "init": "k-means++"}, {"topology": "hexagonal"}], ids=str
)
@pytest.mark.parametrize("shape", [(40_000, 30), (2000, 200)])
def test_one_thread_and_two_agree_exactly(monkeypatch, options, shape):
    samples, maps = np.random.default_rng(0).normal(size=shape), []
    for threads in "12":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        maps.append(SOM(10, 10, 4, **options).fit(samples))
    np.testing.assert_array_equal(maps[0].weights_, maps[1].weights_)
    np.testing.assert_array_equal(maps[0].labels_, maps[1].labels_)


def test_the_seed_decides_the_random_parts():
    a, b, c = (SOM(mode="online", random_state=seed).fit(SAMPLES).weights_ for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).any()


@pytest.mark.parametrize("mode", ["batch", "online"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (2.0**-200, 0), (2.0**200, 0)])
def test_units_and_offsets_change_no_winner(mode, scale, offset):
    samples = (SAMPLES * 1024).round() / 1024
    plain = SOM(5, 6, mode=mode).fit(samples)
    moved = SOM(5, 6, mode=mode).fit(samples * scale + offset)
    np.testing.assert_array_equal(moved.predict(samples * scale + offset), plain.labels_)
    np.testing.assert_allclose((moved.weights_ - offset) / scale, plain.weights_, atol=1e-5)
    error = moved.quantization_error(samples * scale + offset)
    assert error / scale == pytest.approx(plain.quantization_error(samples))


def test_one_wild_value_costs_the_others_no_digits():
    samples = np.vstack([[1e12, 0, 0, 0], SAMPLES])
    layer = KohonenLayer(9).fit(samples)
    assert layer.quantization_error(SAMPLES) < 1.4


def test_columns_that_are_nearly_always_tiny_keep_their_large_values():
    probabilities = np.eye(30)[np.arange(300) % 30] + 1e-25 * np.abs(SAMPLES[:, :1])
    assert KohonenLayer(30).fit(probabilities).quantization_error(probabilities) < 1e-6


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_layout_changes_nothing_and_input_is_left_alone(estimator):
    samples, y = SAMPLES.astype(np.float32), SAMPLES[:, 0]
    kept = samples.copy()
    expected = clone(estimator).fit(samples, y).predict(samples)
    np.testing.assert_array_equal(samples, kept)
    kept.flags.writeable = False
    for same in (kept, np.asfortranarray(samples), samples.tolist(), samples.repeat(2, 1)[:, ::2]):
        np.testing.assert_array_equal(clone(estimator).fit(same, y).predict(same), expected)


def test_prediction_holds_no_table_of_all_distances():
    som, queries = SOM(40, 40).fit(SAMPLES), np.zeros((100_000, 4), np.float32)
    tracemalloc.start()
    som.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * len(queries)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neighbourhood": "mexican_hat"}, "needs mode='online'"),
        ({"topology": "hexagonal", "grid_distance": "chebyshev"}, "rectangular"),
        ({"topology": "hexagonal", "toroidal": True, "rows": 5}, "even number of rows"),
        ({"rows": 0}, "rows"),
        ({"cols": 2.5}, "cols"),
        ({"rows": 10**5, "cols": 10**5}, "1,000,000"),
        ({"epochs": 0}, "epochs"),
        ({"mode": "minibatch"}, "'batch', 'online'"),
        ({"metric": "cityblock"}, "'manhattan'"),
        ({"neighbourhood": "triangle"}, "'bubble'"),
        ({"init": "linear"}, "'pca'"),
        ({"init": np.zeros((400, 3))}, r"need \(400, 4\)"),
        ({"init": np.full((400, 4), np.nan)}, "NaN"),
        ({"init": np.full((400, 4), 1e30)}, "too far"),
        ({"radius": 1.0}, "lower final_radius"),
        ({"final_radius": np.nan}, "final_radius"),
        ({"learning_rate": 1.5}, "at most 1"),
        ({"stop_when_stable": True, "max_epochs": 3}, "max_epochs"),
        ({"callback": "print"}, "callback"),
    ],
)
def test_bad_options_get_a_clear_error(options, message):
    with pytest.raises(ValueError, match=message):
        SOM(**options).fit(SAMPLES)


@pytest.mark.parametrize(
    ("place", "value", "metric", "message"),
    [
        ((7, 2), np.inf, "euclidean", "Row 7, column 2 holds inf"),
        ((0, 1), -1e30, "manhattan", "Row 0, column 1 .* too far"),
        ((7, slice(None)), np.nan, "euclidean", "Row 7 holds only NaN"),
        ((7, 2), np.nan, "cosine", "Row 7 .* no direction"),
        ((7, slice(None)), 0, "dot", "Row 7 is all zeros"),
    ],
)
def test_bad_values_are_located(place, value, metric, message):
    som, bad = SOM(3, 3, metric=metric).fit(SAMPLES), SAMPLES.copy()
    bad[place] = value
    for call in (som.predict, som.fit):
        with pytest.raises(ValueError, match=message):
            call(bad)


def test_other_bad_input():
    som = SOM(3, 3).fit(SAMPLES)
    with pytest.raises(ValueError, match="Column 4 holds only NaN"):
        som.fit(np.column_stack([SAMPLES, np.full(300, np.nan)]))
    with pytest.raises(ValueError, match="4 features"):
        som.predict(np.zeros((1, 5)))
    with pytest.raises(ValueError, match="negative"):
        som.fit(SAMPLES, sample_weight=SAMPLES[:, 0])
    with pytest.raises(ValueError, match="shuffle=True"):
        KohonenLayer(shuffle=False).fit(SAMPLES, sample_weight=np.arange(300))
    with pytest.raises(ValueError, match="shape"):
        som.fit(SAMPLES).set_params(warm_start=True, rows=4).fit(SAMPLES)
