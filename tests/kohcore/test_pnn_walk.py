import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohcore import PNN
from kohcore.pnn_walk import WalkForwardPNN

RANDOM = np.random.default_rng(0)
SAMPLES = RANDOM.standard_normal((200, 3), np.float32)
ROWS, LABELS = np.arange(200), RANDOM.integers(3, size=200)
KNOWN = ROWS + RANDOM.integers(1, 10, 200)
WINDOW, SIGMAS = 60, np.array([0.7, 2.0])


def sums_of(queries, days, purge=0, count=200):
    network = WalkForwardPNN(SAMPLES, ROWS[:count], LABELS[:count], KNOWN[:count], 3, WINDOW)
    return network.class_sums(queries, days, SIGMAS**-2, purge)


@pytest.mark.parametrize(("lag", "purge"), [(0, 0), (15, 0), (15, 5)])
def test_each_day_is_the_estimator_fitted_on_what_was_known(lag, purge):
    days = np.arange(50, 200, 7)
    for day, sums, nearest in zip(days, *sums_of(days - lag, days, purge), strict=True):
        seen = (day >= KNOWN) & (day - WINDOW < ROWS) & (abs(ROWS - (day - lag)) > purge)
        query = SAMPLES[day - lag]
        assert nearest == pytest.approx(((SAMPLES[seen] - query) ** 2).sum(axis=1).min(), 1e-5)
        for sigma, found in zip(SIGMAS, sums, strict=True):
            expected = PNN(sigma).fit(SAMPLES[seen], LABELS[seen]).predict_proba([query])[0]
            assert_allclose(found / found.sum(), expected, atol=1e-5)


def test_later_labels_change_no_bit():
    days = np.arange(100)
    assert_array_equal(sums_of(days, days)[0], sums_of(days, days, count=100)[0])


def test_a_day_that_sees_no_label_has_no_sums():
    sums, nearest = sums_of(ROWS[:1], ROWS[:1])
    assert not sums.any()
    assert nearest[0] == np.inf
