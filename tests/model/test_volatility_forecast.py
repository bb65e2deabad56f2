import numpy as np
import pytest
from numpy.testing import assert_allclose

from kohmap.data.simulated import simulate_market
from kohmap.features.own_time import usual_volatility
from kohmap.features.prices import Prices
from kohmap.model.sizes import day_sizes
from kohmap.model.volatility_forecast import (
    PRIOR,
    build_predictors,
    error_widths,
    forecast_volatility,
)
from tests.model.evaluation.scored import bars_of

BARS = simulate_market(2000, seed=5).bars
STEADY = bars_of(np.random.default_rng(0).normal(0, 0.01, 2000))


def predictors_of(bars):
    return build_predictors(Prices(bars), day_sizes(Prices(bars)), usual_volatility(Prices(bars)))


@pytest.mark.parametrize("bars", [BARS, STEADY], ids=["market", "steady"])
@pytest.mark.parametrize("day", [30, 42, 500, 1999])
def test_the_forecast_is_a_fading_ridge_regression_on_matured_days(bars, day):
    predictors, outcomes = predictors_of(bars), Prices(bars).forward_volatility(20)
    rows = np.arange(22, day - 19)
    inputs, weights = predictors.inputs[rows], 0.5 ** ((day - 20 - rows) / 1000)
    errors = (np.log(outcomes[rows]) - predictors.long_run[rows] - inputs @ PRIOR).clip(-2, 2)
    assumed = 75 * 0.5 ** (len(rows) / 1000)
    error = (weights @ errors**2 + 0.12 * assumed) / (weights.sum() + assumed)
    penalty = np.diag([4000, *[1600] * 12]) * np.clip(error / 0.12, 0.1, 1) ** 3
    change = np.linalg.solve(inputs.T * weights @ inputs + penalty, inputs.T * weights @ errors)
    expected = predictors.long_run[day] + predictors.inputs[day] @ (PRIOR + change)
    assert forecast_volatility(predictors, outcomes, 20, 1).level[day] == pytest.approx(expected)


def test_the_coefficients_stay_as_they_are_between_refits():
    predictors, outcomes = predictors_of(BARS), Prices(BARS).forward_volatility(20)
    daily, monthly, never = (
        forecast_volatility(predictors, outcomes, 20, every) for every in (1, 21, 10**30)
    )
    assert (monthly.level != daily.level)[43:].mean() > 0.9
    assert_allclose(monthly.level[::21], daily.level[::21])
    assert_allclose(never.level, predictors.long_run + predictors.inputs @ PRIOR)


@pytest.mark.parametrize(("error", "width"), [(0, 0.5**0.5), (-0.28, 1), (0.42, 1.22), (9, 2**0.5)])
def test_the_width_follows_the_errors_once_they_have_matured(error, width):
    widths = error_widths(np.full(4000, error, float), 20)
    assert (widths[:42] == 1).all()
    assert widths[-1] == pytest.approx(width, abs=0.01)


def test_ranges_that_are_always_too_narrow_do_not_lower_the_forecast():
    narrow = BARS.assign(high=np.sqrt(BARS["high"] * BARS["close"]))
    levels = [one.long_run + one.inputs @ PRIOR for one in map(predictors_of, (narrow, BARS))]
    assert np.mean(levels[0] - levels[1]) == pytest.approx(0, abs=0.005)
