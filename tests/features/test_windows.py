"""The rolling statistics agree with pandas', and no row's depends on a later one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohmap.features.smoothing import ewma, trailing_quantiles
from kohmap.features.windows import fill_forward, lagged, trailing_max, trailing_mean


def rolling(series, days):
    return series.rolling(days, min_periods=1)


TWINS = {
    "mean": (trailing_mean, lambda series, days: rolling(series, days).mean()),
    "max": (
        lambda values, days: trailing_max(np.nan_to_num(values), days),
        lambda series, days: rolling(series.fillna(0), days).max(),
    ),
    "quantile": (
        lambda values, days: trailing_quantiles(values, days, (0.5, 0.8))[:, 1],
        lambda series, days: rolling(series, days).quantile(0.8),
    ),
    "ewma": (ewma, lambda series, days: series.ewm(halflife=days).mean()),
    "lag": (lagged, pd.Series.shift),
}


@pytest.mark.parametrize("name", TWINS)
@given(st.integers(0, 3), st.lists(st.integers(-9, 9), max_size=40), st.integers(1, 12), st.data())
def test_it_is_what_pandas_gives_whatever_follows(name, blanks, tenths, days, data):
    ours, theirs = TWINS[name]
    values = np.array([*[np.nan] * blanks, *tenths]) / 10
    found, cut = ours(values, days), data.draw(st.integers(0, len(values)))
    np.testing.assert_allclose(found, theirs(pd.Series(values), days), atol=1e-12)
    np.testing.assert_array_equal(ours(values[:cut], days), found[:cut])


def test_a_crash_leaves_no_trace_once_it_is_out_of_the_window():
    assert not trailing_mean(np.array([0.1, 1e9, 0.3, *[0] * 10]), 4)[6:].any()


def test_holes_take_the_last_finite_value():
    filled = fill_forward(np.array([np.nan, 1, np.inf, np.nan, 2]))
    np.testing.assert_array_equal(filled, [np.nan, 1, 1, 1, 2])
