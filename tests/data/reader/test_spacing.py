import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.reader import ReadOptions, read_frame
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

BARS = simulate_market(900).bars
EVERY = {"weekly": "W", "monthly": "M"}


def last_of_each(bars, period):
    return bars.groupby(bars.index.to_period(EVERY[period])).tail(1)


@pytest.mark.parametrize("period", EVERY)
@pytest.mark.parametrize("daily", [[slice(500, None)], [slice(0, 100), slice(500, None)]])
def test_long_bars_among_daily_ones_are_left_out_and_counted(period, daily):
    kept = pd.concat([BARS[rows] for rows in daily])
    long = last_of_each(BARS[100:500], period)[1:-1]
    reading = read_frame(pd.concat([long, kept]).sort_index(), ReadOptions())
    assert_frame_equal(reading.bars, kept)
    assert [one.rows for one in reading.dropped] == [len(long)]


@pytest.mark.parametrize("period", EVERY)
@pytest.mark.parametrize("count", [3, 30])
def test_a_table_of_long_bars_is_refused(period, count):
    with pytest.raises(InputError, match=f"these are {period} bars"):
        read_frame(last_of_each(BARS, period)[:count], ReadOptions())


@pytest.mark.parametrize("chance", [0.03, 0.1, 0.2, 0.4])
def test_a_thin_share_is_not_weekly(chance):
    for seed in range(20):
        thin = BARS[np.random.default_rng(seed).random(len(BARS)) < chance]
        assert_frame_equal(read_frame(thin, ReadOptions()).bars, thin)
