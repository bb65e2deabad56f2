import numpy as np
import pytest
from scipy import stats

from kohmap.model.evaluation.significance import binomial, christoffersen


@pytest.mark.parametrize("breaches", [0, 3, 6, 250])
def test_the_binomial_p_value_is_the_chance_of_a_count_as_unlikely(breaches):
    days, chances = np.arange(250), stats.binom.pmf(np.arange(251), 250, 0.01)
    expected = chances[chances <= chances[breaches]].sum()
    assert binomial(days < breaches, days, 1, 0.01) == pytest.approx(expected)


@pytest.mark.parametrize("repeats", [1, 3])
def test_christoffersen_is_the_g_test_of_the_transitions(repeats):
    broke = (np.random.default_rng(0).random(900) < 0.1).repeat(repeats)
    table = stats.contingency.crosstab(broke[:-1], broke[1:]).count
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    found = christoffersen(broke, np.arange(len(broke)), 1)
    assert found == pytest.approx(expected)
    assert (found < 0.001) == (repeats > 1)


def test_a_gap_between_stored_days_is_no_transition():
    broke, days = np.arange(100) >= 50, np.arange(100)
    assert christoffersen(broke, days, 1) < 0.001
    assert christoffersen(broke, 2 * days, 1) == 1
    assert christoffersen(broke[:50], days[:50], 1) is None
    assert binomial(broke[:0], days[:0], 10, 0.01) is None


def ten_day_breaches(rate, paths, days=2500):
    """Of overlapping returns with heavy tails, against their true quantile at `rate`."""
    walks = np.random.default_rng(0).standard_t(4, (paths, days + 10)).cumsum(axis=1)
    returns = walks[:, 10:] - walks[:, :-10]
    return returns < np.quantile(returns, rate)


def test_ten_days_do_not_hang_on_the_first_day():
    broke, days = ten_day_breaches(0.03, 1)[0], np.arange(2500)
    assert len({binomial(broke[first::10], days[:250], 1, 0.01) for first in range(10)}) > 2
    assert len({binomial(broke, days + shift, 10, 0.01) for shift in range(10)}) == 1
    assert len({christoffersen(broke, days + shift, 10) for shift in range(10)}) == 1


def test_ten_days_keep_their_size_where_a_count_of_all_days_does_not():
    def rejected(rate, span):
        found = [binomial(broke, np.arange(2500), span, 0.01) for broke in paths[rate]]
        return np.mean(np.array(found) < 0.05)

    paths = {0.01: ten_day_breaches(0.01, 500), 0.03: ten_day_breaches(0.03, 100)}
    assert 0.005 < rejected(0.01, 10) < 0.05
    assert rejected(0.01, 1) > 0.25
    assert rejected(0.03, 10) > 0.7
