import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kohmap.model.decision import Decision

EVERY_MISS = 1 - np.eye(3)


@pytest.mark.parametrize("unit", [1, 1000])
def test_the_regime_changes_only_past_the_margin_in_any_unit_of_cost(unit):
    probabilities = np.array([[0.5, 0.4, 0.1], [0.41, 0.49, 0.1], [0.39, 0.51, 0.1], [0.5, 0.5, 0]])
    regimes, ages = Decision(unit * EVERY_MISS, 0.1).choose(probabilities, None, 0)
    assert_array_equal(regimes, [0, 0, 1, 1])
    assert_array_equal(ages, [1, 2, 1, 2])


def test_a_costly_miss_is_forecast_at_a_low_probability():
    costs = EVERY_MISS * [[1], [1], [5]]
    probabilities = np.array([[0.7, 0.2, 0.1], [0.6, 0.2, 0.2]])
    assert_array_equal(Decision(costs, 0).choose(probabilities, None, 0)[0], [0, 2])
