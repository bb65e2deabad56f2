import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.features.scaling import fit_scaler
from kohmap.features.settings import FeatureSettings

ROWS = np.random.default_rng(0).normal([5, -2, 0], [1, 10, 1e-3], (402, 3))


def test_robust_scaling_is_by_median_and_iqr_and_is_clipped():
    scaler = fit_scaler(ROWS, FeatureSettings(clip=2))
    low, median, high = np.percentile(ROWS, [25, 50, 75], axis=0)
    expected = ((ROWS - median) / (high - low) * 1.349).clip(-2, 2)
    assert_allclose(scaler.scale(ROWS), expected, atol=1e-6)


def test_a_rare_signal_is_kept_and_rounding_noise_is_not():
    rows = np.zeros((400, 2))
    rows[::20, 0] = 100
    rows[:, 1] = 50 + np.random.default_rng(1).normal(0, 1e-13, 400)
    scaled = fit_scaler(rows, FeatureSettings()).scale(rows)
    assert set(scaled[:, 0]) == {0, 3}
    assert np.abs(scaled[:, 1]).max() < 1e-9


def test_prototypes_keep_their_raw_values_across_a_refit():
    before, after = (fit_scaler(rows, FeatureSettings()) for rows in (ROWS[:100], ROWS))
    raw = np.percentile(ROWS, [20, 60], axis=0)
    carried = after.carry(before.scale(raw), before)
    assert carried.dtype == np.float32
    assert_allclose(carried * after.spread + after.center, raw, rtol=1e-5)


def test_unit_scaling_gives_length_one_and_leaves_prototypes_alone():
    scaler = fit_scaler(ROWS, FeatureSettings(scaling="unit"))
    scaled = scaler.scale(np.vstack([ROWS, np.zeros(3)]))
    assert_allclose(np.linalg.norm(scaled, axis=1), [1] * len(ROWS) + [0], atol=1e-6)
    assert_array_equal(scaler.carry(scaled / 2, scaler), scaled / 2)
