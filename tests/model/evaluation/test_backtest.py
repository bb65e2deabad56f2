import numpy as np
import pytest
from scipy import stats

from kohmap.model.evaluation.backtest import christoffersen, kupiec, relative_losses


@pytest.mark.parametrize("breaches", [0, 3, 10, 25, 1000])
def test_kupiec_is_the_likelihood_ratio_test_of_a_binomial(breaches):
    fitted, expected = stats.binom.logpmf(breaches, 1000, [breaches / 1000, 0.01])
    found = kupiec(np.arange(1000) < breaches, 0.01)
    assert found == pytest.approx(stats.chi2.sf(2 * (fitted - expected), 1), rel=1e-6)


@pytest.mark.parametrize("repeats", [1, 3])
def test_christoffersen_is_the_g_test_of_the_transitions(repeats):
    broke = (np.random.default_rng(0).random(900) < 0.1).repeat(repeats)
    table = stats.contingency.crosstab(broke[:-1], broke[1:]).count
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    found = christoffersen(broke, np.ones(len(broke) - 1, bool))
    assert found == pytest.approx(expected)
    assert (found < 0.001) == (repeats > 1)


def test_a_gap_between_stored_days_is_no_transition():
    broke = np.array([False, False, True, True, False])
    assert christoffersen(broke, np.array([True, True, False, False])) is None
    assert kupiec(broke[:0], 0.01) is None


def test_each_span_and_level_counts_alike_whatever_the_size_of_its_loss():
    theirs = np.ones((600, 2, 1)) * [[1], [100]]
    losses = {"call": theirs * [[0.5], [1]], "rival": theirs, "pegged": 0 * theirs}
    (found,) = relative_losses(losses, 63)
    assert (found.model, found.ratio) == ("rival", pytest.approx(0.75))
    assert found.interval == pytest.approx((0.75, 0.75))
