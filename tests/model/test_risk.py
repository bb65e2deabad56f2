import numpy as np
from numpy.testing import assert_allclose

from kohmap.model.risk import RiskDays
from kohmap.model.sample.days import SampleForecasts
from kohmap.model.sample.returns import Returns


def test_several_days_never_look_safer_than_one():
    forecasts = SampleForecasts.empty(days=1, spans=3)
    forecasts.volatilities[:], forecasts.p_fall[:] = 0.2, 0
    forecasts.tails[0, 0], forecasts.tails[0, 1:] = [[0.95], [1.05]], [[0.97], [1.03]]
    risk = RiskDays.of(forecasts, horizon=20)
    assert_allclose([risk.var_10, risk.es_10, risk.var_horizon], 0.05, 1e-6)
    assert_allclose([risk.ratio_low_10, risk.price_low], 0.95, 1e-6)
    assert_allclose([risk.ratio_high_10, risk.price_high], 1.05, 1e-6)


def test_a_past_return_counts_as_twenty_deviations_at_most():
    log_closes, deviations = np.cumsum([0, -5, 0.15, 5]), np.full((1, 4), 0.01)
    returns = Returns.following(log_closes, np.array([1]), deviations, limits=deviations)
    assert_allclose(returns.ordered[0, 0], [-20, 0, 15, 20], 1e-6)
    assert_allclose(returns.lowest, [-20, 15, 20, 0], 1e-6)
