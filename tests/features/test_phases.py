import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.data.bars import make_bars
from kohmap.data.simulated import simulate_market
from kohmap.features.phases import NEVER, find_phases
from kohmap.features.prices import Prices


def test_a_peak_is_known_only_once_the_fall_from_it_is_large_enough():
    # Moves of 1% a day are a volatility of 15.9%, so a turn takes 11.9%: twelve days.
    steps = np.repeat([0, 0.01, -0.01, 0.01], [1, 100, 50, 5])
    bars = make_bars(np.arange(156) * 86400, {"close": np.exp(steps.cumsum())})
    phases = find_phases(Prices(bars))
    assert_array_equal(phases.phase[1:], [1] * 100 + [0] * 50 + [-1] * 5)
    assert_array_equal(phases.known[100:], [100, *[112] * 12, *range(113, 151), *[NEVER] * 5])
    assert_array_equal(phases.direction[111:113], [1, -1])


@given(st.integers(0, 1000), st.integers(1, 800))
def test_a_phase_is_known_exactly_when_the_bars_so_far_settle_it(seed, count):
    bars = simulate_market(800, seed).bars
    whole, early = find_phases(Prices(bars)), find_phases(Prices(bars[:count]))
    assert_array_equal(early.phase, np.where(whole.known < count, whole.phase, -1)[:count])
    assert_array_equal(early.retreat, whole.retreat[:count])
    assert_array_equal(early.direction, whole.direction[:count])
    assert (np.diff(whole.known) >= 0).all()


def test_a_quiet_market_has_the_same_phases_as_a_wild_one():
    bars = simulate_market(2000, seed=1).bars
    wild, quiet = find_phases(Prices(bars)), find_phases(Prices(bars**0.1))
    assert_array_equal(quiet.phase, wild.phase)
    assert np.count_nonzero(np.diff(wild.direction)) > 5


def test_a_turn_takes_three_quarters_of_the_last_five_years_volatility():
    bars = simulate_market(1500, seed=1).bars
    returns = np.diff(np.log(bars["close"]))[-1260:]
    assert_allclose(
        find_phases(Prices(bars)).threshold[-1], 0.75 * np.sqrt(252 * np.mean(returns**2))
    )


def naive_directions(logs, threshold):
    """Row by row: the direction of the last confirmed move, and the retreat from its extreme."""
    way = extreme = 0
    for row, price in enumerate(logs):
        low, high = logs[: row + 1].argmin(), logs[: row + 1].argmax()
        if not way and row >= 60 and row in (low, high):
            is_wide = logs[high] - logs[low] >= threshold[row]
            way, extreme = is_wide * (1 if row == high else -1), price
        if way and way * (extreme - price) >= threshold[row]:
            way, extreme = -way, price
        if way * (price - extreme) > 0:
            extreme = price
        yield way, way * (extreme - price)


@given(st.integers(0, 1000), st.sampled_from([0, 0.004]))
def test_moves_are_those_of_a_walk_row_by_row(seed, drift):
    steps = np.random.default_rng(seed).normal(drift, 0.01, 1200).round(2)  # with many ties
    prices = Prices(make_bars(np.arange(1200) * 86400, {"close": np.exp(steps.cumsum())}))
    phases = find_phases(prices)
    expected = [*naive_directions(np.log(prices.close), phases.threshold)]
    assert_array_equal(np.column_stack([phases.direction, phases.retreat]), expected)
