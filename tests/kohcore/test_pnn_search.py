import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import check_estimator

from kohcore import PNN


def one_useful_feature(count, seed=0):
    random = np.random.default_rng(seed)
    data = random.normal(size=(count, 4))
    return data, (np.sin(3 * data[:, 0]) + random.normal(0, 0.3, count) > 0).astype(int)


def refitted_probabilities(data, labels, weights, sigma, purge, priors):
    """Each row as predicted by a network that never saw it or its neighbours."""
    found = []
    for row in range(len(data)):
        kept = np.abs(np.arange(len(data)) - row) > purge
        model = PNN(sigma, priors=priors).fit(data[kept], labels[kept], weights[kept])
        found.append(model.predict_proba(data[[row]])[0])
    return np.array(found)


@pytest.mark.parametrize("count", [50, 150])
@pytest.mark.parametrize(("purge", "priors"), [(0, None), (7, None), (7, [0.8, 0.2])])
def test_the_validation_error_is_that_of_refitting_without_each_sample(count, purge, priors):
    data, labels = one_useful_feature(count)
    weights = np.random.default_rng(1).integers(4, size=count).astype(float)
    model = PNN("search", purge=purge, priors=priors).fit(data, labels, weights)
    found = refitted_probabilities(data, labels, weights, model.sigma_, purge, priors)
    importance = weights * (model.priors_ / np.bincount(labels, weights))[labels]
    brier = np.average(((found - np.eye(2)[labels]) ** 2).sum(axis=1), weights=importance)
    assert model.validation_error_ == pytest.approx(brier, abs=1e-5)


def test_the_error_criterion_is_the_mean_cost_of_the_calls():
    data, labels = one_useful_feature(120)
    model = PNN("search", criterion="error", costs=[1, 3]).fit(data, labels)
    found = refitted_probabilities(data, labels, np.ones(120), model.sigma_, 0, None)
    wrong = (found * [1, 3]).argmax(axis=1) != labels
    assert model.validation_error_ == pytest.approx((wrong * np.array([1, 3])[labels]).mean())


def test_the_chosen_sigma_beats_its_neighbours_and_follows_the_units():
    data, labels = one_useful_feature(150)
    model = PNN("search").fit(data, labels)
    for factor in (0.7, 1.4):
        found = refitted_probabilities(data, labels, np.ones(150), model.sigma_ * factor, 0, None)
        assert ((found - np.eye(2)[labels]) ** 2).sum(axis=1).mean() > model.validation_error_
    assert PNN("search").fit(data * 1e6 + 1e9, labels).sigma_ == pytest.approx(model.sigma_ * 1e6)


def test_purging_is_not_fooled_by_neighbouring_days():
    noise = np.random.default_rng(0).normal(size=(3000, 7))
    slow = lfilter([1], [1, -0.97], lfilter([1], [1, -0.8], noise, axis=0), axis=0)
    data, unrelated = slow[:, :6], slow[:, 6] > 0
    plain = PNN("search").fit(data, unrelated)
    purged = PNN("search", purge=100).fit(data, unrelated)
    assert plain.validation_error_ < 0.25
    assert purged.validation_error_ > 0.45
    assert purged.sigma_ > 3 * plain.sigma_


def test_stochastic_search_follows_the_textbook_rule():
    data, labels = one_useful_feature(40)

    def error(sigma):
        found = refitted_probabilities(data, labels, np.ones(40), sigma, 0, None)
        return ((found - np.eye(2)[labels]) ** 2).sum(axis=1).mean()

    # A longer search repeats a shorter one and takes one more step: it keeps that only if it helps.
    sigmas = [np.ones(4)]
    sigmas += [PNN(search_steps=steps).fit(data, labels).sigma_ for steps in range(1, 13)]
    changed = np.diff([np.broadcast_to(sigma, 4) for sigma in sigmas], axis=0).any(axis=1)
    assert 0 < changed.sum() < 12
    assert_array_equal(np.sign(np.diff([error(sigma) for sigma in sigmas])), -changed.astype(int))


def test_stochastic_search_finds_the_feature_that_matters(monkeypatch):
    data, labels = one_useful_feature(400)
    fresh = one_useful_feature(1000, seed=1)
    common = PNN("search").fit(data, labels)
    searched = PNN("search", search_steps=100).fit(data, labels)
    assert searched.sigma_[0] * 4 < searched.sigma_[1:].min()
    assert searched.score(*fresh) > common.score(*fresh) + 0.1
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert_array_equal(PNN("search", search_steps=100).fit(data, labels).sigma_, searched.sigma_)


def test_identical_samples_can_be_searched():
    model = PNN("search", search_steps=3).fit(np.ones((8, 2)), [0, 0, 0, 0, 0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1, 1]]), [[0.75, 0.25]])


def test_scikit_learn_accepts_a_searching_network():
    expected = {
        "check_sample_weight_equivalence_on_dense_data": "leaving out a sample keeps its repeats",
        "check_classifiers_train": "log probabilities stay finite where probabilities underflow",
    }
    check_estimator(PNN("search", search_steps=2), expected_failed_checks=expected, on_skip=None)
