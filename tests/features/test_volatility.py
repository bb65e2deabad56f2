import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.data.simulated import simulate_market
from kohmap.features.regimes import moving_thresholds, regime_of
from kohmap.features.volatility import forward_volatility, range_variance
from kohmap.model.volatility_forecast import build_predictors

BARS = simulate_market(2000, seed=5).bars
RETURNS = np.log(BARS["close"]).diff().to_numpy()


def test_an_outcome_covers_exactly_the_next_days():
    outcomes = forward_volatility(BARS, 20)
    expected = [np.sqrt(252 * np.mean(RETURNS[row + 1 : row + 21] ** 2)) for row in range(1980)]
    assert_allclose(outcomes[:1980], expected)
    assert np.isnan(outcomes[1980:]).all()
    assert np.isnan(forward_volatility(BARS[:5], 20)).all()


def test_a_bar_without_a_range_falls_back_to_its_return():
    bars = BARS[:5].copy()
    bars.iloc[1:, [1, 2]] = [[np.nan, np.nan], [0, 0], [7, 7], [110, 100]]
    expected = [*RETURNS[1:4] ** 2, np.log(1.1) ** 2 / (4 * np.log(2))]
    assert_allclose(range_variance(bars)[1:], expected)


def test_ranges_that_are_always_too_narrow_do_not_lower_the_outlook():
    narrow = BARS.assign(high=np.sqrt(BARS["high"] * BARS["low"]))
    assert_allclose(build_predictors(narrow).inputs, build_predictors(BARS).inputs, atol=1e-9)


def test_cuts_are_set_on_the_first_day_and_each_january_from_five_matured_years():
    outcomes = forward_volatility(BARS, 20)
    cuts = moving_thresholds(BARS.index.to_numpy(), outcomes, range(510, 2000), 510, 20)
    januaries = np.flatnonzero(np.diff(BARS.index.year)) + 1
    set_on = [510, *januaries[januaries > 510]]
    for start, stop in zip(set_on, [*set_on[1:], 2000], strict=True):
        expected = np.percentile(outcomes[max(0, start - 1279) : start - 19], [40, 80])
        assert_allclose(cuts[start - 510 : stop - 510], [expected] * (stop - start))


def test_a_value_on_a_cut_belongs_to_the_regime_above():
    assert_array_equal(regime_of(np.array([0.1, 0.16, 0.28]), np.array([0.16, 0.28])), [0, 1, 2])
