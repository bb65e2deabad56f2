import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohcore import PNN
from kohcore.pnn_layers import (
    OrderedClasses,
    activities,
    class_sums,
    effective_count,
    least,
    squared_distances,
    sum_below,
    total,
)


def distances_to(query, patterns, count):
    out = np.full(count, np.nan, np.float32)
    squared_distances(query, patterns, out)
    return out


def activities_of(distances, nearest, sharpness):
    out = np.full_like(distances, np.nan)
    activities(distances, nearest, sharpness, out)
    return out


@pytest.mark.parametrize("features", [1, 3, 4, 13])
def test_distances_follow_the_formula_whatever_the_count(features):
    random = np.random.default_rng(features)
    patterns = random.standard_normal((features, 203), np.float32)
    query = random.standard_normal(features, np.float32)
    found = distances_to(query, patterns, 203)
    squares = (patterns.T.astype(float) - query) ** 2
    assert_allclose(found, squares.sum(axis=1), rtol=1e-6)
    for count in (0, 1, 7, 37, 100):
        assert_array_equal(distances_to(query, patterns, count), found[:count])


def test_activities_are_exponentials_whatever_their_position():
    distances = np.linspace(3, 120, 10_001, dtype=np.float32)
    found = activities_of(distances, 3.0, 0.5)
    assert_allclose(found, np.exp(-0.5 * (distances.astype(float) - 3)), rtol=1e-5)
    assert found[0] == 1
    assert_array_equal(activities_of(distances[5:8], 3.0, 0.5), found[5:8])


def test_faint_and_excluded_patterns_have_no_activity():
    distances = np.tile(np.array([61, 200, 1e30, np.inf], np.float32), 20)
    assert not activities_of(distances, 0.0, 1.0).any()


def test_the_least_passes_over_infinity():
    values = np.random.default_rng(0).random(1001, np.float32)
    values[::7] = np.inf
    assert least(values) == values.min()
    assert least(values[:0]) == np.inf


def test_the_total_and_the_effective_count():
    weights = np.arange(100, dtype=np.float32)
    assert total(weights) == 4950
    assert effective_count(weights) == pytest.approx(4950**2 / 328_350)
    assert effective_count(np.full(37, 0.5, np.float32)) == 37
    assert effective_count(weights[:1]) == effective_count(weights[:0]) == 0


@pytest.mark.parametrize("edges", [[], [0.2], [-0.5, 0.1, 0.9]])
def test_class_sums_with_sharp_edges_give_the_estimators_probabilities(edges):
    random = np.random.default_rng(0)
    samples, query = random.standard_normal((500, 3), np.float32), np.float32([0.3, -1, 2])
    outcomes = samples[:, 0] + random.standard_normal(500, np.float32)
    distances = distances_to(query, samples.T.copy(), 500)
    classes = OrderedClasses(outcomes, np.array(edges), np.float32(1e6))
    active, sums = np.full(501, np.nan, np.float32), np.empty(len(edges) + 1)
    class_sums(distances, least(distances), 1 / 0.8**2, classes, active, sums)
    network = PNN(sigma=0.8).fit(samples, np.digitize(outcomes, edges))
    assert_allclose(np.diff(sums, prepend=0) / sums[-1], network.predict_proba([query])[0], 1e-4)
    assert_array_equal(active[:500], activities_of(distances, least(distances), 1 / 0.8**2))
    assert np.isnan(active[500])


@pytest.mark.parametrize(("edge", "share"), [(0, 0), (0.75, 0), (1, 0.5), (1.125, 0.75), (9, 1)])
def test_an_outcome_is_spread_evenly_over_one_over_the_slope(edge, share):
    classes = OrderedClasses(np.ones(50, np.float32), np.empty(0), np.float32(2))
    assert sum_below(np.full(40, 0.5, np.float32), classes, float(edge)) == 20 * share


def test_the_kernels_load_without_scikit_learn():
    code = "import sys, kohcore.pnn_layers, kohcore.pnn_walk; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
