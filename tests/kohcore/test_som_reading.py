"""What a trained map tells."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.exceptions import NotFittedError

from kohcore import SOM
from tests.kohcore import naive

SAMPLES = np.random.default_rng(0).normal(size=(400, 4))
GRIDS = [
    {"rows": rows, "cols": cols, "topology": topology, "toroidal": toroidal}
    for rows, cols, toroidal in [(11, 7, False), (7, 11, False), (6, 5, True), (2, 2, True)]
    for topology in ("rectangular", "hexagonal")
]


@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_topographic_error_and_u_matrix_against_brute_force(grid):
    som = SOM(**grid, final_radius=0.6).fit(SAMPLES)
    apart = naive.grid_distances(**grid)
    assert som.topographic_error(SAMPLES) == naive.topographic_error(SAMPLES, som.weights_, apart)
    heights = [
        naive.distances(prototype, som.weights_[(steps > 0) & (steps < 1.5)]).mean()
        for prototype, steps in zip(som.weights_, apart, strict=True)
    ]
    np.testing.assert_allclose(som.u_matrix(), np.reshape(heights, (som.rows, som.cols)))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "dot"])
def test_distances_and_winners(metric):
    som = SOM(6, 9, metric=metric).fit(SAMPLES)
    expected = np.array([naive.distances(x, som.weights_, metric) for x in SAMPLES])
    np.testing.assert_allclose(som.transform(SAMPLES), expected, atol=1e-5)
    np.testing.assert_array_equal(som.predict(SAMPLES), expected.argmin(axis=1))
    np.testing.assert_array_equal(som.locate(SAMPLES) @ [9, 1], som.labels_)
    assert som.quantization_error(SAMPLES) == pytest.approx(expected.min(axis=1).mean())
    first_only = np.eye(len(SAMPLES))[0]
    assert som.score(SAMPLES, sample_weight=first_only) == pytest.approx(-expected[0].min(), 1e-4)


def test_duplicate_prototypes_follow_a_fixed_rule():
    som = SOM(8, 8).fit(np.full((30, 2), 0.1))
    assert len(np.unique(som.weights_, axis=0)) == 1
    assert not som.labels_.any()
    assert som.topographic_error([[0.1, 0.1], [5, 7]]) == 0
    som.weights_[[40, 41, 63]] = 5
    assert som.predict([[5, 5]]) == [40]
    assert som.topographic_error([[5, 5]]) == 0


def test_hit_counts_and_the_atlas():
    som = SOM(12, 15).fit(SAMPLES)
    event = SAMPLES[:, 0] > 1
    outside = np.where(event, np.nan, SAMPLES[:, 1])
    hits, atlas, risk = (
        som.hit_counts(SAMPLES),
        som.cell_means(SAMPLES),
        som.cell_means(SAMPLES, event),
    )
    assert (hits == 0).any()
    for row, col in np.ndindex(12, 15):
        held = som.labels_ == row * 15 + col
        assert hits[row, col] == held.sum()
        if held.any():
            np.testing.assert_allclose(atlas[row, col], SAMPLES[held].mean(axis=0))
            assert risk[row, col] == event[held].mean()
    assert (np.isnan(risk) == (hits == 0)).all()
    assert (np.isnan(som.cell_means(SAMPLES, outside)) == ~(risk < 1)).all()


def three_clusters():
    names = np.repeat(["a", "b", "c"], 60)
    return np.repeat(12 * np.eye(4)[:3], 60, axis=0) + SAMPLES[:180], names


def test_clusters_of_cells_are_connected_and_find_the_groups():
    samples, names = three_clusters()
    som = SOM(10, 10).fit(samples)
    zones = som.cluster_cells(3)
    assert [ndimage.label(zones == zone, np.ones((3, 3)))[1] for zone in range(3)] == [1, 1, 1]
    assert len(set(zip(zones.flat[som.labels_], names, strict=True))) == 3
    assert not som.cluster_cells(1).any()
    with pytest.raises(ValueError, match="clusters"):
        som.cluster_cells(101)


def test_a_loaded_map_classifies_even_from_empty_cells(tmp_path):
    samples, names = three_clusters()
    SOM(10, 10).fit(samples).label_cells(samples, names).save(tmp_path / "map")
    som = SOM.load(tmp_path / "map")
    np.testing.assert_array_equal(som.classify(samples), names)
    hits = som.hit_counts(samples).ravel()
    empty, held = som.weights_[hits == 0], som.weights_[hits > 0]
    assert len(empty) > 10
    expected = som.classify(held)[naive.winners(empty, held)]
    np.testing.assert_array_equal(som.classify(empty), expected)
    with pytest.raises(NotFittedError, match="label_cells"):
        som.fit(samples).classify(samples)


def test_a_single_cell_is_the_mean():
    som = SOM(1, 1).fit(SAMPLES)
    np.testing.assert_allclose(som.weights_[0], SAMPLES.mean(axis=0), atol=1e-6)
    assert som.topographic_error(SAMPLES) == som.u_matrix() == 0
