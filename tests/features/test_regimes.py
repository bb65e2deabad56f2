import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.features.regimes import recent_frequencies, regime_of


def test_a_value_on_a_threshold_belongs_to_the_regime_above():
    assert_array_equal(regime_of(np.array([0.1, 0.16, 0.28]), np.array([0.16, 0.28])), [0, 1, 2])


def test_frequencies_count_the_last_five_matured_years_by_each_days_thresholds():
    random = np.random.default_rng(0)
    outcomes, days = random.random(2000).round(2), np.arange(20, 2000, 7)
    thresholds = np.sort(random.random((len(days), 2))).round(2)
    found = recent_frequencies(outcomes, days, thresholds, 20)
    for day, pair, shares in zip(days, thresholds, found, strict=True):
        regimes = regime_of(outcomes[: day - 19][-1260:], pair)
        assert_allclose(shares, np.bincount(regimes, minlength=3) / len(regimes))
