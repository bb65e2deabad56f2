import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohcore._pnn.kernels import activities, least, squared_distances, weighted_sum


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


def test_least_and_weighted_sum():
    values = np.random.default_rng(0).random(1001, np.float32)
    values[::7] = np.inf
    assert least(values) == values.min()
    assert least(values[:0]) == np.inf
    weights = np.arange(10, dtype=np.float32)
    assert weighted_sum(weights[:4], weights) == 0 + 1 + 4 + 9


def test_the_kernels_load_without_scikit_learn():
    code = "import sys, kohcore._pnn.kernels; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
