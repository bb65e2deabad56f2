import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.features.prices import Prices
from kohmap.model.settings import RegimeSettings
from kohmap.model.thresholds import daily_thresholds
from tests.model.evaluation.scored import bars_of

RETURNS = np.random.default_rng(0).standard_t(3, 3000) / 100
RETURNS[1500:2400] = 0


@pytest.mark.parametrize("horizon", [2, 20, 252])
def test_thresholds_are_percentiles_of_the_last_five_matured_years(horizon):
    bars = bars_of(RETURNS)
    outcomes = Prices(bars).forward_volatility(horizon)[:-horizon]
    windows = (outcomes[: row + 1][-1260:] for row in range(len(outcomes)))
    expected = np.maximum([np.percentile(window, [40, 80]) for window in windows], [0.01, 0.02])
    found = daily_thresholds(Prices(bars), RegimeSettings(horizon=horizon))
    assert_allclose(found[horizon:], expected)
    assert (found[:horizon] > 0).all()


@pytest.mark.parametrize("kept", [1, 20, 21, 1281, 2000])
def test_later_bars_move_no_threshold(kept):
    whole, part = (
        daily_thresholds(Prices(bars_of(r)), RegimeSettings()) for r in (RETURNS, RETURNS[:kept])
    )
    assert_array_equal(whole[:kept], part)
