import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, logsumexp
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kohcore import PNN


def blobs(count, features=3, classes=3, seed=0):
    random = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), random.integers(classes, size=count - classes)]
    return random.normal(size=(count, features)) + 0.7 * labels[:, None], labels


def textbook_sums(data, labels, queries, sigma):
    sums = np.zeros((len(queries), labels.max() + 1))
    for q, query in enumerate(queries):
        for pattern, label in zip(data, labels, strict=True):
            sums[q, label] += math.exp(-sum(((query - pattern) / sigma) ** 2))
    return sums


def shares(sums):
    return sums / sums.sum(axis=1, keepdims=True)


def scipy_logs(data, labels, queries, sigma, weights=None):
    exponents = -cdist(queries, data, "sqeuclidean") / sigma**2
    exponents -= exponents.max(axis=1, keepdims=True)
    exponents += 0 if weights is None else np.log(weights)
    sums = [logsumexp(exponents[:, labels == c], axis=1) for c in np.unique(labels)]
    return log_softmax(np.column_stack(sums), axis=1)


@parametrize_with_checks(
    [PNN(), PNN(0.3, unit_length=True, priors="uniform")],
)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("count", [30, 300])
@pytest.mark.parametrize("sigma", [0.8, np.array([0.5, 1.0, 3.0])])
def test_probabilities_are_the_textbook_sums(count, sigma):
    data, labels = blobs(count)
    queries = blobs(20, seed=1)[0]
    model = PNN(sigma).fit(data, labels)
    sums = textbook_sums(data, labels, queries, sigma)
    assert_allclose(model.predict_proba(queries), shares(sums), atol=1e-5)
    assert_array_equal(model.predict(queries), sums.argmax(axis=1))


def test_priors_and_costs_weigh_each_class_mean_kernel():
    data, labels = blobs(120)
    queries = blobs(80, seed=1)[0]
    priors, costs = np.array([0.7, 0.2, 0.1]), np.array([1, 2, 9])
    means = textbook_sums(data, labels, queries, 1.0) / np.bincount(labels)
    model = PNN(priors=priors, costs=costs).fit(data, labels)
    assert_allclose(model.predict_proba(queries), shares(priors * means), atol=1e-5)
    assert_array_equal(model.predict(queries), (priors * costs * means).argmax(axis=1))
    assert (model.predict(queries) != (priors * means).argmax(axis=1)).any()
    uniform = PNN(priors="uniform").fit(data, labels)
    assert_allclose(uniform.predict_proba(queries), shares(means), atol=1e-5)


def test_a_cost_matrix_gives_the_least_expected_loss():
    data, labels = blobs(120)
    queries = blobs(80, seed=1)[0]
    costs = [[0, 1, 8], [2, 0, 1], [20, 1, 0]]
    predictions = [
        min(
            range(3),
            key=lambda predicted: sum(p[true] * costs[true][predicted] for true in range(3)),
        )
        for p in shares(textbook_sums(data, labels, queries, 1.0))
    ]
    assert PNN(costs=costs).fit(data, labels).predict(queries).tolist() == predictions


def test_priors_and_costs_can_be_given_by_name():
    data, labels = blobs(90)
    names = np.array(["low", "mid", "high"])[labels]
    named = PNN(priors={"low": 5, "mid": 3, "high": 2}, costs={"low": 1, "mid": 1, "high": 4})
    numbered = PNN(priors=[0.5, 0.3, 0.2], costs=[1, 1, 4]).fit(data, labels)
    expected = np.array(["low", "mid", "high"])[numbered.predict(data)]
    assert_array_equal(named.fit(data, names).predict(data), expected)


def test_a_class_of_zero_prior_is_never_called_even_on_its_own_pattern():
    data, labels = blobs(90)
    found = PNN(1e-9, priors=[0, 1, 1]).fit(data, labels).predict_proba(data)
    assert not found[:, 0].any()
    assert_allclose(found.sum(axis=1), 1)


def test_unit_length_scales_patterns_and_queries_but_not_the_callers_arrays():
    data, labels = blobs(100)
    queries = blobs(10, seed=1)[0]
    kept = data.copy(), queries.copy()
    found = PNN(0.3, unit_length=True).fit(data, labels).predict_proba(queries)
    unit = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in kept]
    assert_allclose(found, shares(textbook_sums(unit[0], labels, unit[1], 0.3)), atol=1e-5)
    assert_array_equal(data, kept[0])
    assert_array_equal(queries, kept[1])


def test_whole_weights_equal_repeated_samples():
    data, labels = blobs(400)
    weights = np.random.default_rng(0).integers(4, size=400)
    weighted = PNN(priors=[1, 2, 3]).fit(data, labels, weights)
    repeated = PNN(priors=[1, 2, 3]).fit(data.repeat(weights, axis=0), labels.repeat(weights))
    assert_allclose(weighted.predict_proba(data), repeated.predict_proba(data), atol=1e-5)


@given(
    count=st.integers(5, 2500),
    features=st.integers(1, 40),
    classes=st.integers(2, 5),
    sigma=st.sampled_from([1e-6, 1e-3, 0.03, 0.2, 1.0, 5.0, 1e4]),
    offset=st.sampled_from([0, 1e3, 1e9]),
    away=st.sampled_from([0, 0, 30, 1e4]),
    weight_range=st.sampled_from([0, 3, 200]),
    two_clusters=st.booleans(),
)
def test_it_agrees_with_scipy(
    count, features, classes, sigma, offset, away, weight_range, two_clusters
):
    data, labels = blobs(count, features, classes, seed=count)
    queries = blobs(24, features, classes, seed=1)[0] + away
    if two_clusters:
        data[::3] += 1e7
        queries[::3] += 1e7
    data, queries = data + offset, queries + offset
    weights = np.exp(np.random.default_rng(0).uniform(-weight_range, 0, count))
    found = PNN(sigma).fit(data, labels, weights).predict_log_proba(queries)
    expected = scipy_logs(data, labels, queries, sigma, weights)
    assert_allclose(np.exp(found), np.exp(expected), atol=1e-4)
    assert_allclose(found, expected, rtol=1e-6, atol=2e-4)


@pytest.mark.parametrize("sigma", [1e-1, 1e-2, 1e-3, 1e-4])
def test_near_ties_hold_where_float32_cannot_tell_the_patterns_apart(sigma):
    data, labels = blobs(500, features=8, classes=2)
    distances = cdist(data[labels == 0], data[labels == 1])
    first, second = data[labels == 0], data[labels == 1][distances.argmin(axis=1)]
    queries = (first + second) / 2 + (first - second) * 0.1 * sigma**2
    expected = np.exp(scipy_logs(data, labels, queries, sigma))
    assert (expected.min(axis=1) > 0.05).sum() > 20
    assert_allclose(PNN(sigma).fit(data, labels).predict_proba(queries), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("sigma", "stretch"), [(1e-5, 1), (1e-25, 1), (1e-45, 1), (1e-300, 1), (1, 1e5), (1, 1e9)]
)
def test_a_tiny_sigma_or_a_far_query_gives_the_nearest_neighbours_class(sigma, stretch):
    data, labels = blobs(700)
    queries = blobs(50, seed=1)[0] * stretch
    nearest = labels[cdist(queries, data).argmin(axis=1)]
    found = PNN(sigma).fit(data, labels).predict_proba(queries)
    assert_allclose(found, np.eye(3)[nearest], atol=1e-9)


@pytest.mark.parametrize("value", [1e20, 1e40, 1e200, -1e308])
def test_no_query_is_far_enough_to_give_nan(value):
    found = PNN().fit(*blobs(200)).predict_proba([[value, 0, 0]])
    assert found.sum() == pytest.approx(1)


def test_equal_patterns_share_by_weight_at_any_sigma():
    found = PNN(1e-12).fit([[0], [0], [0]], [0, 1, 1], [4, 1, 3]).predict_proba([[1]])
    assert_allclose(found, [[0.5, 0.5]])


def test_threads_batches_and_memory_layout_change_nothing(monkeypatch):
    data, labels = blobs(3000, features=13)
    queries = blobs(1000, features=13, seed=1)[0].astype(np.float32)
    model = PNN(1.2).fit(data, labels)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    expected = model.predict_proba(queries)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert_array_equal(model.predict_proba(queries), expected)
    assert_array_equal(model.predict_proba(np.asfortranarray(queries, float)), expected)
    assert_array_equal(model.predict_proba(queries[77:78]), expected[77:78])


def test_memory_does_not_grow_beyond_the_result(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    model = PNN(3.0).fit(*blobs(500, features=20))
    queries = blobs(200_000, features=20)[0].astype(np.float32)
    model.predict_proba(queries[:1])
    tracemalloc.start()
    found = model.predict_proba(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < found.nbytes + 4e6


def test_a_saved_network_predicts_the_same(tmp_path):
    data, labels = blobs(200)
    frame = pd.DataFrame(data, columns=["a", "b", "c"])
    names = pd.Series(["calm", "normal", "stress"])[labels]
    model = PNN("search", search_steps=5, costs={"calm": 1, "normal": 1, "stress": 3})
    model.fit(frame, names).save(tmp_path / "network")
    loaded = PNN.load(tmp_path / "network")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_it_works_in_a_pipeline_and_a_grid_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), PNN()), {"pnn__sigma": [0.5, 50.0]})
    search.fit(*load_iris(return_X_y=True))
    assert search.best_params_ == {"pnn__sigma": 0.5}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 0}, "sigma must be a positive number"),
        ({"sigma": [1, 0, 1]}, "sigma must be a positive number"),
        ({"sigma": [1, 2]}, "3 of them"),
        ({"sigma": np.inf}, "sigma must be"),
        ({"sigma": "auto"}, "or 'search'"),
        ({"priors": [0.5, 0.5]}, "priors must be 'uniform' or 3"),
        ({"priors": [1, -1, 1]}, "non-negative"),
        ({"priors": {0: 1, 1: 1, 5: 1}}, r"exactly the classes \[0, 1, 2\]"),
        ({"costs": np.ones((2, 3))}, "3×3 matrix"),
        ({"purge": 5}, "purge affects only a search"),
        ({"sigma": "search", "purge": 30}, "Lower purge"),
        ({"search_steps": 1.5}, "search_steps must be a whole number"),
        ({"criterion": "gini"}, "criterion must be"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        PNN(**options).fit(*blobs(50))


def test_wrong_data_is_named():
    data, labels = blobs(50)
    with pytest.raises(ValueError, match="sample_weight must be 50 non-negative"):
        PNN().fit(data, labels, -np.ones(50))
    with pytest.raises(ValueError, match=r"Classes \[2\] have no sample weight"):
        PNN(priors=[1, 1, 1]).fit(data, labels, labels < 2)
    with pytest.raises(ValueError, match="infinity"):
        PNN().fit(data, labels).predict([[0, np.inf, 0]])
    with pytest.raises(ValueError, match="expecting 3 features"):
        PNN().fit(data, labels).predict([[0, 0]])
