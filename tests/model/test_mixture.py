import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohmap.model.mixture import Decision, RegimeMixture, choose_members
from kohmap.model.volatility_forecast import fit_linear

ROWS, FIRST, HORIZON, WINDOW = 400, 100, 5, 250
RANDOM = np.random.default_rng(0)
SAMPLES = RANDOM.normal(size=(ROWS, 6)).astype(np.float32)
EXPECTED = np.log(0.2) + 0.3 * SAMPLES[:, 0].astype(np.float64)
OUTCOMES = np.exp(EXPECTED + 0.2 * SAMPLES[:, 1] + RANDOM.normal(0, 0.2, ROWS))
THRESHOLDS = np.repeat([[0.16, 0.28], [0.18, 0.25]], 150, axis=0)
EVERY_MISS = 1 - np.eye(3)


def walk(members, outcomes=OUTCOMES):
    mixture = RegimeMixture(members, HORIZON, WINDOW, THRESHOLDS)
    return mixture.forecast(range(ROWS - FIRST), SAMPLES, EXPECTED, outcomes)


def naive_walk(members):
    """Each day's probabilities and each training row's influence, straight from the formulas."""
    losses, forecasts = np.zeros(len(members.prior)), {}
    for day in range(FIRST, ROWS):
        if (due := day - HORIZON) in forecasts:
            truth = np.eye(3)[THRESHOLDS[due - FIRST].searchsorted(OUTCOMES[due])]
            losses = losses * 0.5 ** (1 / 750) + ((forecasts[due] - truth) ** 2).sum(axis=1)
        shares = members.prior * np.exp(-1.5 / HORIZON * losses)
        shares /= shares.sum()

        rows, thresholds = np.arange(max(0, day + 1 - WINDOW), due + 1), THRESHOLDS[day - FIRST]
        step = EXPECTED[day] - EXPECTED[rows]
        similarity = members.similarity * np.where(members.rescaled, len(rows) / 3000, 1)
        blur = min(0.45, 0.15 * (3000 / len(rows)) ** 0.4)
        exponents = (
            np.outer(similarity, ((SAMPLES[rows] - SAMPLES[day]) ** 2).sum(axis=1))
            + np.outer(members.level, step**2)
            + np.outer(members.recency, np.log(day - rows + 60))
        )
        weights = np.exp(-exponents) / np.exp(-exponents).sum(axis=1, keepdims=True)
        plain = OUTCOMES[rows, None] < thresholds
        moved = (0.5 + (np.log(thresholds) - (np.log(OUTCOMES[rows]) + step)[:, None]) / blur).clip(
            0, 1
        )
        below = np.where(members.rescaled[:, None], weights @ moved, weights @ plain)
        forecasts[day] = np.diff(below, prepend=0, append=1)
        frequencies = np.diff(plain.mean(axis=0), prepend=0, append=1)
        yield shares @ forecasts[day], frequencies, dict(zip(rows, shares @ weights, strict=True))


@pytest.mark.parametrize("sigma", [None, 1.3])
def test_the_mixture_equals_its_formulas(sigma):
    members = choose_members(6, sigma)
    days = walk(members)
    for day, (probabilities, frequencies, influence) in enumerate(naive_walk(members)):
        assert_allclose(days.probabilities[day], probabilities, atol=1e-4)
        assert_allclose(days.frequencies[day], frequencies, atol=1e-12)
        for row, weight in zip(days.analogue_rows[day], days.analogue_weights[day], strict=True):
            assert weight == pytest.approx(max(influence.values(), default=0), rel=1e-3)
            if weight:
                assert weight == pytest.approx(influence[row], rel=1e-3)
            influence = {
                other: value for other, value in influence.items() if abs(other - row) > 40
            }


def test_one_sigma_is_the_textbook_kernel():
    rows = slice(ROWS - WINDOW, ROWS - HORIZON)
    activity = np.exp(-((SAMPLES[rows] - SAMPLES[-1]) ** 2).sum(axis=1) / 1.3**2)
    sums = np.bincount(THRESHOLDS[-1].searchsorted(OUTCOMES[rows]), activity)
    assert_allclose(walk(choose_members(6, 1.3)).probabilities[-1], sums / sums.sum(), atol=1e-5)


def test_a_tiny_sigma_gives_the_nearest_day():
    rows = slice(ROWS - WINDOW, ROWS - HORIZON)
    nearest = rows.start + ((SAMPLES[rows] - SAMPLES[-1]) ** 2).sum(axis=1).argmin()
    days = walk(choose_members(6, 1e-6))
    assert days.probabilities[-1, THRESHOLDS[-1].searchsorted(OUTCOMES[nearest])] == 1
    assert (days.analogue_rows[-1, 0], days.analogue_weights[-1].sum()) == (nearest, 1)


def test_an_outcome_is_first_used_on_the_day_it_matures():
    changed = OUTCOMES.copy()
    changed[300] = 0.3 - OUTCOMES[300] if OUTCOMES[300] < 0.1 else 0.01
    members = choose_members(6, None)
    differs = (walk(members).probabilities != walk(members, changed).probabilities).any(axis=1)
    assert FIRST + differs.argmax() == 300 + HORIZON


def test_the_linear_fit_moves_from_the_prior_to_the_data():
    inputs = np.random.default_rng(1).normal(size=(2, 5000))
    targets, prior, strength = [0.5, -0.2] @ inputs, np.array([0.2, 0.1]), np.full(2, 20.0)
    assert_allclose(fit_linear(inputs[:, :0], targets[:0], prior, strength), prior)
    assert_allclose(fit_linear(inputs, targets, prior, strength), [0.5, -0.2], atol=0.01)


@pytest.mark.parametrize("unit", [1, 1000])
def test_the_call_changes_only_past_the_margin_in_any_unit_of_cost(unit):
    probabilities = np.array([[0.5, 0.4, 0.1], [0.41, 0.49, 0.1], [0.39, 0.51, 0.1], [0.5, 0.5, 0]])
    calls, ages = Decision(None, unit * EVERY_MISS, 0.1).choose(probabilities, None, 0)
    assert_array_equal(calls, [0, 0, 1, 1])
    assert_array_equal(ages, [1, 2, 1, 2])


def test_a_costly_miss_is_called_at_a_low_probability():
    costs = EVERY_MISS * [[1], [1], [5]]
    probabilities = np.array([[0.7, 0.2, 0.1], [0.6, 0.2, 0.2]])
    assert_array_equal(Decision(None, costs, 0).choose(probabilities, None, 0)[0], [0, 2])


def test_priors_replace_the_class_frequencies():
    frequencies, priors = np.array([[0.7, 0.2, 0.1]]), np.array([1.0, 1, 2])
    found = Decision(priors, EVERY_MISS, 0).weigh(frequencies, frequencies)
    assert_allclose(found[0], 0.99 * priors / 4 + 0.01 / 3)
