"""Training follows the formulas, with every option."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from kohcore import SOM, KohonenLayer
from tests.kohcore import naive

GRIDS = [
    {"rows": 5, "cols": 7},
    {"rows": 1, "cols": 19},
    {"rows": 18, "cols": 1},
    {"rows": 7, "cols": 5, "grid_distance": "chebyshev"},
    {"rows": 5, "cols": 4, "toroidal": True},
    {"rows": 5, "cols": 7, "topology": "hexagonal"},
    {"rows": 6, "cols": 5, "topology": "hexagonal", "toroidal": True},
]
NEIGHBOURHOODS = ["gaussian", "cut_gaussian", "bubble", "cosine"]
MODES = ["batch", "online"]


def normal(rows, features=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, features))


def assert_follows_formula(samples, grid, mode, neighbourhood="gaussian", metric="euclidean"):
    start = normal(grid["rows"] * grid["cols"], samples.shape[1], seed=1)
    start = naive.unit(start) if metric in ("cosine", "dot") else start
    # The hat's pushes magnify rounding errors, so it gets a gentler rate.
    confined = neighbourhood == "mexican_hat"
    rates = (0.05 if confined else 0.5, 0.02)
    epochs = 20 if mode == "online" else 4
    som = SOM(**grid, epochs=epochs, mode=mode, neighbourhood=neighbourhood, metric=metric)
    som.set_params(init=start, radius=2.3, final_radius=0.45, shuffle=False)
    som.set_params(learning_rate=rates[0], final_learning_rate=rates[1]).fit(samples)

    apart = naive.grid_distances(**grid)
    pulls = [naive.pull(neighbourhood, apart, radius) for radius in np.geomspace(2.3, 0.45, epochs)]
    if mode == "online":
        expected = naive.online(samples, start, pulls, rates, metric, confined)
    else:
        expected = start
        for epoch in pulls:
            expected = naive.batch_epoch(samples, expected, epoch, metric)
    np.testing.assert_allclose(som.weights_, expected, atol=1e-4)


@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize("neighbourhood", NEIGHBOURHOODS)
def test_batch_training_follows_its_formula(grid, neighbourhood):
    assert_follows_formula(normal(300), grid, "batch", neighbourhood)


@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize("neighbourhood", [*NEIGHBOURHOODS, "mexican_hat"])
def test_online_training_follows_its_formula(grid, neighbourhood):
    assert_follows_formula(normal(12), grid, "online", neighbourhood)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "dot"])
@pytest.mark.parametrize("features", [2, 16, 33])
def test_every_winner_rule_follows_its_formula(mode, metric, features):
    assert_follows_formula(normal(40, features), GRIDS[0], mode, metric=metric)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_missing_values_are_left_out(mode, metric):
    samples = normal(60, 9)
    samples[normal(60, 9, seed=2) > 1] = np.nan
    assert_follows_formula(samples, GRIDS[0], mode, metric=metric)


def test_the_textbooks_cells_are_four_apart_by_chebyshev():
    start = np.ones((100, 1))
    start[2 * 10 + 4] = 0.5
    som = SOM(10, 10, 1, "online", grid_distance="chebyshev", init=start, radius=2, final_radius=2)
    moved = 1 - som.fit([[0.0]]).weights_[6 * 10 + 1, 0]
    assert moved == pytest.approx(0.5 * np.exp(-((4 / 2) ** 2)), rel=1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
def test_a_kohonen_layer_moves_only_the_winner(metric):
    samples, start = normal(50, 4), naive.unit(normal(21, 4, seed=1))
    layer = KohonenLayer(21, 3, metric=metric, init=start, shuffle=False).fit(samples)
    expected = naive.online(samples, start, [np.eye(21)] * 3, (0.5, 0.01), metric)
    np.testing.assert_allclose(layer.weights_, expected, atol=1e-5)


def test_a_kohonen_layer_finds_every_cluster():
    centres = 20 * normal(12, 5)
    samples = np.repeat(centres, 30, axis=0) + normal(360, 5, seed=1)
    assert KohonenLayer(12).fit(samples).hit_counts(samples).tolist() == [30] * 12


def test_the_mexican_hat_stays_in_the_range_of_the_samples():
    samples = normal(500)
    weights = SOM(10, 10, mode="online", neighbourhood="mexican_hat").fit(samples).weights_
    assert np.abs(weights).max() <= np.abs(samples).max() + 1e-6


def test_fractional_weights_follow_the_batch_formula():
    samples, start, weights = normal(80), normal(12, seed=1), np.abs(normal(80, 1, seed=2)[:, 0])
    pulls = naive.pull("gaussian", naive.grid_distances(3, 4), 1.4)
    expected = naive.batch_epoch(samples, start, pulls, sample_weight=weights)
    for scale in (1, 1e-300, 1e300):
        som = SOM(3, 4, 1, init=start).fit(samples, sample_weight=weights * scale)
        np.testing.assert_allclose(som.weights_, expected, atol=1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_a_weight_counts_as_copies_in_any_order(mode):
    samples, copies = normal(90), np.arange(90) % 4
    weighted = SOM(4, 4, mode=mode).fit(samples, sample_weight=copies)
    repeated = SOM(4, 4, mode=mode).fit(np.repeat(samples, copies, axis=0)[::-1])
    np.testing.assert_allclose(weighted.weights_, repeated.weights_, atol=1e-6)
    np.testing.assert_array_equal(weighted.labels_, weighted.predict(samples))


def start_of(samples, **options):
    """Training at a vanishing rate leaves the start in place."""
    still = {"learning_rate": 1e-20, "final_learning_rate": 1e-20}
    return SOM(epochs=1, mode="online", **still, **options).fit(samples).weights_


@pytest.mark.parametrize(("rows", "cols"), [(9, 4), (4, 9)])
@pytest.mark.parametrize("features", [5, 100])
def test_the_pca_start_spans_the_plane_of_the_svd(rows, cols, features):
    turn = np.linalg.qr(normal(features, features, seed=1)).Q
    samples = normal(3000, features) * np.r_[9, 4, np.ones(features - 2)] @ turn + 3
    sheet = start_of(samples, rows=rows, cols=cols).reshape(rows, cols, -1)
    first, second = np.linalg.svd(samples - samples.mean(0), full_matrices=False).Vh[:2]
    down, across = naive.unit(sheet[-1, 0] - sheet[0, 0]), naive.unit(sheet[0, -1] - sheet[0, 0])
    long, short = (down, across) if rows > cols else (across, down)
    assert [abs(long @ first), abs(short @ second)] == pytest.approx([1, 1], abs=1e-5)
    np.testing.assert_allclose(sheet.mean(axis=(0, 1)), samples.mean(0), atol=1e-4)


def test_random_and_sample_starts():
    samples = (normal(500) * [1, 10, 100]).astype(np.float32)
    share = (start_of(samples, init="random") - samples.min(0)) / np.ptp(samples, axis=0)
    np.testing.assert_allclose(
        np.quantile(share, [0, 0.5, 1], axis=0).T, [[0, 0.5, 1]] * 3, atol=0.1
    )
    lengths = np.linalg.norm(start_of(samples, init="random", metric="dot"), axis=1)
    np.testing.assert_allclose(lengths, 1, atol=1e-6)
    for init in ("sample", "k-means++"):
        picked = set(map(tuple, start_of(samples, init=init)))
        assert len(picked) == 400
        assert picked <= set(map(tuple, samples.astype(float)))


@pytest.mark.parametrize("mode", MODES)
def test_a_warm_start_goes_on_instead_of_starting_the_decay_again(mode):
    samples = normal(3000, 2)
    som = SOM(12, 12, mode=mode, stop_when_stable=True, warm_start=True).fit(samples)
    before = som.weights_
    som.set_params(epochs=1, stop_when_stable=False).fit(samples)
    assert np.abs(som.weights_ - before).mean() < 0.02
    epochs = []
    som.set_params(epochs=20, callback=lambda *_: epochs.append(1)).fit(samples)
    assert len(epochs) == 20
    assert np.abs(som.weights_ - before).mean() < 0.03


@pytest.mark.parametrize("mode", MODES)
def test_training_stops_when_no_sample_changes_cell(mode):
    samples, calls = normal(400), []
    som = SOM(5, 5, 5, mode, stop_when_stable=True, callback=lambda *args: calls.append(args))
    epochs = som.fit(samples).n_iter_
    assert 6 < epochs < 1000
    assert calls == [(done + 1, 1000) for done in range(epochs)]
    settled = som.labels_
    with pytest.warns(ConvergenceWarning, match="max_epochs"):
        som.set_params(max_epochs=epochs - 1).fit(samples)
    np.testing.assert_array_equal(som.labels_, settled)


def test_the_radius_falls_within_a_single_online_epoch():
    samples = np.random.default_rng(0).random((20_000, 2))
    som = SOM(10, 10, 1, "online", init="random", radius=8).fit(samples)
    assert som.topographic_error(samples) < 0.02
    assert som.quantization_error(samples) < 0.06


def test_a_very_long_line_trains():
    samples = np.linspace(0, 1, 3000)[:, None]
    assert (np.diff(SOM(1, 1200, 3).fit(samples).weights_[:, 0]) >= 0).all()
