import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from kohcore import SOM
from tests.kohcore import naive

POINTS = np.dstack(np.mgrid[-2:2:5j, -1:1:4j])


def curved(rows=300, seed=0):
    """Two columns that follow the last two, one of them not linearly."""
    down, across, *noise = np.random.default_rng(seed).normal(size=(4, rows))
    return np.column_stack([down**2 + noise[0], across - down + noise[1], down, across])


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("gaps", [False, True])
def test_an_epoch_follows_the_formula(topology, gaps):
    X, random = curved(), np.random.default_rng(1)
    weights, start = random.uniform(0.5, 2, len(X)), random.normal(size=(20, 4))
    if gaps:
        X[::7, 0] = X[1::9, 3] = np.nan
    means = np.ma.average(np.ma.masked_invalid(X), axis=0, weights=weights)
    held = naive.anchors(np.where(np.isnan(X), means.data, X), POINTS, weights), 1.5
    pulls = naive.pull("gaussian", naive.grid_distances(5, 4, topology), 1.4)
    som = SOM(5, 4, 1, topology=topology, init=start, anchors=POINTS, pull=1.5)
    expected = naive.batch_epoch(X, start, pulls, sample_weight=weights, anchored=held)
    assert_allclose(som.fit(X, sample_weight=weights).weights_, expected, atol=1e-5)


def test_other_samples_and_any_start_give_the_same_places():
    X, other = curved(2000), curved(2000, seed=1)
    first = SOM(5, 4, anchors=POINTS).fit(X)
    second = SOM(5, 4, anchors=POINTS.reshape(20, 2), init="random").fit(other)
    assert np.abs(first.locate(X) - second.locate(X)).max(axis=1).mean() < 0.2


def test_the_map_learns_what_the_anchors_miss():
    X = curved()
    trained, held = (SOM(5, 4, anchors=POINTS, pull=pull).fit(X) for pull in (0.5, 1e6))
    assert_allclose(held.weights_, np.hstack(naive.anchors(X, POINTS)), atol=1e-3)
    assert trained.quantization_error(X) < 0.95 * held.quantization_error(X)


def test_no_pull_is_a_free_map():
    X = curved()
    assert_array_equal(SOM(5, 4, anchors=POINTS, pull=0).fit(X).weights_, SOM(5, 4).fit(X).weights_)


def test_anchors_are_in_the_units_of_the_samples():
    X = curved()
    far = SOM(5, 4, anchors=POINTS * 1e-4 + 1e3).fit(X * 1e-4 + 1e3)
    near = SOM(5, 4, anchors=POINTS).fit(X)
    assert_allclose((far.weights_ - 1e3) * 1e4, near.weights_, atol=1e-3)


def test_a_map_is_saved_with_its_anchors_or_from_before_they_existed(tmp_path):
    X, path = curved(), tmp_path / "map.npz"
    anchored, free = SOM(5, 4, anchors=POINTS, pull=2).fit(X), SOM(5, 4).fit(X)
    del free.anchors, free.pull
    for som in (anchored, free):
        som.save(path)
        assert_array_equal(clone(SOM.load(path)).fit(X).weights_, som.weights_)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mode": "online"}, "mode='batch'"),
        ({"metric": "cosine"}, "euclidean"),
        ({"pull": -1}, "pull"),
        ({"anchors": POINTS[:4]}, r"\(5, 4, k\)"),
        ({"anchors": np.zeros((20, 5))}, "of the 4 columns"),
        ({"anchors": POINTS * np.nan}, "NaN"),
    ],
)
def test_wrong_anchors_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        SOM(5, 4, **{"anchors": POINTS} | given).fit(curved())
