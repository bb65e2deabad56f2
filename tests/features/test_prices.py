import numpy as np
from numpy.testing import assert_allclose

from kohmap.data.simulated import simulate_market
from kohmap.features.prices import Prices

BARS = simulate_market(2000, seed=5).bars
RETURNS = np.log(BARS["close"]).diff().to_numpy()


def test_an_outcome_covers_exactly_the_next_days():
    outcomes = Prices(BARS).forward_volatility(20)
    expected = [np.sqrt(252 * np.mean(RETURNS[row + 1 : row + 21] ** 2)) for row in range(1980)]
    assert_allclose(outcomes[:1980], expected)
    assert np.isnan(outcomes[1980:]).all()
    assert np.isnan(Prices(BARS[:5]).forward_volatility(20)).all()


def test_a_bar_without_a_range_falls_back_to_its_return():
    bars = BARS[:5].copy()
    bars.iloc[1:, [1, 2]] = [[np.nan, np.nan], [0, 0], [7, 7], [110, 100]]
    expected = [*RETURNS[1:4] ** 2, np.log(1.1) ** 2 / (4 * np.log(2))]
    assert_allclose(Prices(bars).range_volatility(1)[1:] ** 2 / 252, expected)
