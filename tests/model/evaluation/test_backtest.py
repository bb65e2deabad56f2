import numpy as np
import pytest

from kohmap.model.evaluation.backtest import relative_losses


def test_each_span_and_level_counts_alike_whatever_the_size_of_its_loss():
    theirs = np.ones((600, 2, 1)) * [[1], [100]]
    losses = {"call": theirs * [[0.5], [1]], "rival": theirs, "pegged": 0 * theirs}
    (found,) = relative_losses(losses, 63)
    assert (found.model, found.ratio) == ("rival", pytest.approx(0.75))
    assert found.interval == pytest.approx((0.75, 0.75))
