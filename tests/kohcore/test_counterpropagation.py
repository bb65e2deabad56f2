import numpy as np
import pytest

from kohcore import Counterpropagation
from tests.kohcore import naive

X, Y = np.hsplit(np.random.default_rng(0).normal(size=(30, 7)), [4])


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
def test_both_layers_follow_their_formulas(metric):
    start = naive.unit(np.random.default_rng(1).normal(size=(18, 7)))
    network = Counterpropagation(18, 6, metric=metric, init=start, shuffle=False).fit(X, Y)
    w, v = naive.counterpropagation(np.hstack([X, Y]), start, 6, (0.7, 0.01), (0.1, 0.01), metric)
    np.testing.assert_allclose(network.weights_, w, atol=1e-5)
    np.testing.assert_allclose(network.outputs_, v, atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
@pytest.mark.parametrize("units", [30, 100])
def test_each_pair_reproduces_itself_both_ways(metric, units):
    network = Counterpropagation(units, metric=metric).fit(X, Y)
    np.testing.assert_allclose(network.predict(X), Y, atol=1e-5)
    np.testing.assert_allclose(network.predict_inverse(Y), X, atol=1e-5)
    np.testing.assert_allclose(network.predict(X + 0.001), Y, atol=0.01)


def test_the_textbooks_network_learns_its_pairs_from_a_random_start():
    network = Counterpropagation(300, 300, metric="dot", init="random").fit(X[:8], Y[:8])
    np.testing.assert_allclose(network.predict(X[:8]), Y[:8], atol=1e-3)
    np.testing.assert_allclose(network.predict_inverse(Y[:8]), X[:8], atol=1e-3)


def test_a_function_of_one_variable_and_its_inverse():
    x = np.linspace(0, 2, 500)
    network = Counterpropagation().fit(x[:, None], x**2)
    np.testing.assert_allclose(network.predict([[0.5], [1.5]]), [0.25, 2.25], atol=0.04)
    np.testing.assert_allclose(network.predict_inverse([0.25, 2.25]), [[0.5], [1.5]], atol=0.04)


def test_bad_input_gets_a_clear_error():
    network = Counterpropagation().fit(X, Y)
    with pytest.raises(ValueError, match="3 columns"):
        network.predict_inverse(X)
    with pytest.raises(ValueError, match="infinity"):
        network.predict_inverse([[0, 0, np.inf]])
    with pytest.raises(ValueError, match="final_output_rate"):
        Counterpropagation(output_rate=0.001).fit(X, Y)
