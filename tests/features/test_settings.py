import subprocess
import sys

import pytest

from kohmap.features.settings import FeatureSettings, Indicator
from kohmap.model.settings import RegimeSettings


def test_an_indicator_is_read_however_it_is_spaced_or_cased():
    indicator = Indicator.parse(" usdrub : Macd (12, 26).MacdSignal / Close ")
    assert (indicator.symbol, indicator.function) == ("USDRUB", "macd")
    assert (indicator.arguments, indicator.output) == ((12, 26), "macdsignal")
    assert indicator.per_close


def test_a_weight_comes_from_the_most_exact_entry_or_from_the_defaults():
    listed = ("RSI(14)", "volatility(20)", "volatility(60)", "RVI:volatility(20)", "ATR(14)/close")
    assert FeatureSettings(1, listed).column_weights == (0.15, 0.5, 1, 1, 1, 1)
    assert FeatureSettings(1, listed, "unit").column_weights == (1,) * 6
    weights = {"volatility": 2, "Volatility(60)": 3, "return": 1, "atr": 4}
    assert FeatureSettings(1, listed, weights=weights).column_weights == (1, 0.5, 2, 3, 1, 4)


def test_second_series_are_listed_once():
    settings = FeatureSettings(indicators=("RVI:close", "USDRUB:RSI(14)", "rvi:momentum(5)"))
    assert settings.other_symbols == ("RVI", "USDRUB")
    assert FeatureSettings().other_symbols == ()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lags": -1}, "lags"),
        ({"lags": 10**12}, "1 to 256"),
        ({"lags": 0, "indicators": ()}, "1 to 256"),
        ({"indicators": ("RSI(14",)}, "cannot read"),
        ({"indicators": ("RSI(fast)",)}, "cannot read"),
        ({"indicators": ("RSI(nan)",)}, "cannot read"),
        ({"scaling": "minmax"}, "scaling"),
        ({"clip": float("nan")}, "clip"),
        ({"weights": {"ATR": 1}}, "'ATR' is none of the features"),
        ({"weights": {"RSI(7)": 1}}, r"which are return\(0\)"),
        ({"weights": {"RSI": 0}}, "take it out"),
        ({"weights": {"RSI": float("nan")}}, "0.01 to 100"),
        ({"weights": {"RSI(": 1}}, "weights: cannot read"),
        ({"window": 10_001}, "window"),
        ({"window": 70}, "min_rows"),
    ],
)
def test_wrong_feature_settings_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        FeatureSettings(**given)


@pytest.mark.parametrize(
    "given",
    [
        {"horizon": 1},
        {"cuts": (0.28, 0.16)},
        {"cuts": (16, 28)},
        {"priors": (0.5, 0.5, 0)},
        {"costs": ((0, 1), (1, 0))},
        {"costs": ((1, 0, 0), (0, 1, 0), (0, 0, 1))},
        {"costs": ((0, 0, 0),) * 3},
        {"margin": 1},
        {"sigma": 0},
    ],
)
def test_wrong_regime_settings_are_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        RegimeSettings(**given)


def test_the_settings_import_nothing_heavy():
    code = (
        "import sys, kohmap.features.settings;"
        "print({'pandas', 'talib', 'numba', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
