import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.calibration import calibration_curve

from kohmap.model.evaluation import scoring


@pytest.fixture
def calibrated():
    random = np.random.default_rng(0)
    forecasts = random.dirichlet([1, 1, 1], 20_000)
    return forecasts, random.multinomial(1, forecasts).argmax(axis=1)


def test_scores_agree_with_scikit_learn(calibrated):
    forecasts, truth = calibrated
    brier = sum(metrics.brier_score_loss(truth == k, forecasts[:, k]) for k in range(3))
    assert scoring.brier_losses(forecasts, truth).mean() == pytest.approx(brier)
    assert scoring.log_loss(forecasts, truth) == pytest.approx(metrics.log_loss(truth, forecasts))
    predictions = (forecasts * [1, 1, 3]).argmax(axis=1)
    assert_array_equal(
        scoring.confusion(truth, predictions, 3), metrics.confusion_matrix(truth, predictions)
    )
    tied = forecasts[:, 2].round(1)
    expected = metrics.roc_auc_score(truth == 2, tied)
    assert scoring.area_under_curve(tied, truth == 2) == pytest.approx(expected)


def test_reliability_agrees_with_scikit_learn(calibrated):
    forecasts, truth = calibrated
    bins = scoring.reliability(forecasts, truth, 10)
    for k in range(3):
        observed, forecast = calibration_curve(truth == k, forecasts[:, k], n_bins=10)
        assert_allclose([bins.observed[k], bins.forecast[k]], [observed, forecast])
    assert bins.error < 0.01


def test_certainty_is_binned_and_scored():
    forecasts, truth = np.array([[1.0, 0.0]] * 4), np.array([0, 0, 0, 1])
    assert scoring.reliability(forecasts, truth, 10).error == 0.25
    assert scoring.log_loss(forecasts, truth) == pytest.approx(-np.log(1e-15) / 4)
    assert scoring.area_under_curve(forecasts[:3, 0], truth[:3] == 1) is None


def test_skill_is_the_share_of_loss_saved():
    assert scoring.skill(np.array([0.1, 0.2]), np.array([0.5, 0.7])) == pytest.approx(0.75)


def test_intervals_cover_the_truth_although_neighbours_err_alike():
    noise = np.random.default_rng(0).normal(0, 0.02, (200, 2000))
    reference = np.ones(2000)
    covered = {1: 0, 63: 0}
    for wobble in lfilter([1], [1, -0.9], noise):
        low, high = scoring.lead_interval(0.5 * reference, 0.6 + wobble, reference, 63)
        covered[63] += low < 0.1 < high
        covered[1] += abs(wobble.mean()) < 1.96 * wobble.std() / np.sqrt(2000)
    assert 175 <= covered[63] <= 197
    assert covered[1] < 100


def test_too_few_blocks_give_no_interval():
    losses = np.ones(80)
    assert scoring.lead_interval(losses, 2 * losses, 4 * losses, 10) == (0.25, 0.25)
    assert scoring.lead_interval(losses, 2 * losses, 4 * losses, 11) is None
