import numpy as np
import pytest

from kohmap.features.build import build_features
from kohmap.features.settings import FeatureSettings
from kohmap.views.text.units import format_feature, format_price, percent


@pytest.mark.parametrize("indicator", ["return(0)", "momentum(20)", "high_distance(252)"])
def test_a_halving_reads_as_minus_fifty_percent(bars, indicator):
    bars["close"] = np.r_[np.full(699, 100.0), 50.0]
    features = build_features(bars, {}, FeatureSettings(lags=0, indicators=(indicator,)))
    assert format_feature(features.values[-1, 0], features.units[0]) == "-50.0%"


def test_a_probability_is_never_shown_as_certain():
    assert [percent(chance) for chance in (0.004, 0.5, 0.996)] == ["<1%", "50%", ">99%"]


def test_a_price_keeps_its_whole_units_and_no_idle_zeros():
    assert [*map(format_price, (513.62, 2522.7749, 12_345_678.9, 0.0213456))] == [
        "513.62",
        "2,522.77",
        "12,345,679",
        "0.0213456",
    ]
