import numpy as np
from numpy.testing import assert_allclose

from kohmap.features.scaling import Scaler

ROWS = np.random.default_rng(0).normal([5, -2, 0], [1, 10, 1e-3], (402, 3))
CENTER, SPREAD = np.array([5.0, 0, 0]), np.array([2, 4, 1e-3])
WEIGHTS, ASINH = np.array([1, 0.5, 2]), np.array([False, True, False])


def test_a_feature_is_standardised_compressed_clipped_and_weighted_in_that_order():
    scaled = Scaler(CENTER, SPREAD, WEIGHTS, ASINH, clip=2).scale(np.array([6, -8, 1.0]))
    assert scaled.dtype == np.float32
    assert_allclose(scaled, [0.5, 0.5 * np.arcsinh(-2), 4], rtol=1e-6)


def test_unscaling_gives_the_raw_values_back():
    for scaler in (Scaler(CENTER, SPREAD, WEIGHTS, ASINH), Scaler(CENTER, SPREAD)):
        assert_allclose(scaler.unscale(scaler.scale(ROWS)), ROWS, rtol=1e-5)


def test_unit_scaling_gives_length_one():
    scaler = Scaler(np.zeros(3), np.ones(3), unit_length=True)
    scaled = scaler.scale(np.vstack([ROWS, np.zeros(3)]))
    assert_allclose(np.linalg.norm(scaled, axis=1), [1] * len(ROWS) + [0], atol=1e-6)
