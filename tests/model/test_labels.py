import numpy as np
from numpy.testing import assert_allclose

from kohmap.model.labels import LabelMixture
from kohmap.model.trend import continuation_probabilities

RANDOM = np.random.default_rng(0)
ROWS = np.arange(300)
KNOWN = ROWS + RANDOM.integers(1, 60, 300)


def test_the_label_mixture_equals_its_formulas():
    samples = RANDOM.normal(size=(300, 4)).astype(np.float32)
    classes = np.digitize(samples[:, 0] + RANDOM.normal(0, 0.3, 300), [-0.5, 0.5])

    def forecasts(row, day, purge):
        usable = (day >= KNOWN) & (day - 150 < ROWS) & (abs(ROWS - row) > purge)
        distances = ((samples[usable] - samples[row]) ** 2).mean(axis=1, dtype=float)
        weights = np.exp(-np.outer([2, 5, 12, 30, 75], distances - distances.min()))
        return weights @ np.eye(3)[classes[usable]] / weights.sum(axis=1, keepdims=True)

    days, losses = np.arange(120, 300), np.zeros(5)
    found, losses_by_day = LabelMixture(4, 3, None, 20, 150).forecast(
        days, samples, ROWS, KNOWN, classes
    )
    for index, day in enumerate(days):
        for row in ROWS[day == KNOWN]:
            losses += ((forecasts(row, day, 40) - np.eye(3)[classes[row]]) ** 2).sum(axis=1)
        shares = np.exp(-0.075 * losses)
        assert_allclose(losses_by_day[index], losses, atol=1e-3)
        assert_allclose(found[index], shares @ forecasts(day, day, 0) / shares.sum(), atol=1e-4)


def test_the_trend_starts_from_a_random_walk_and_learns_from_confirmed_days():
    count = 9000
    inputs = np.array([np.full(count, 0.7), np.zeros(count)])
    known = np.arange(count) + 10
    known[-1] = count - 1
    days = np.array([5, count - 2, count - 1])
    chances = continuation_probabilities(inputs, np.ones(count, np.int64), known, days, count)
    assert_allclose(chances[[0, 2]], [0.3, 1])
    assert 0.85 < chances[1] < 1
