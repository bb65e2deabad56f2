import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from kohmap.data.merge import merge_bars
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

BARS = simulate_market(100).bars
CLOSES = BARS[["close"]].reindex(columns=BARS.columns)


def scaled(rows, factor):
    bars = BARS.copy()
    bars.iloc[rows, :4] *= factor
    return bars


def counts(merge):
    return merge.added, merge.revised, merge.unchanged


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 60)), max_size=5))
def test_pieces_in_any_order_make_the_whole(pieces):
    stored = pd.DataFrame()
    for piece in [*(BARS[start : start + size] for start, size in pieces), BARS]:
        merge = merge_bars(stored, piece, "merge")
        assert sum(counts(merge)) == len(piece)
        assert len(merge.bars) == len(stored) + merge.added
        stored = merge.bars
    assert_frame_equal(stored, BARS, check_exact=True)


@pytest.mark.parametrize("mode", ["merge", "replace", "append"])
@pytest.mark.parametrize("new", [BARS[:0], BARS[40:50], CLOSES, BARS * (1 + 9e-7)])
def test_nothing_new_changes_no_bit(new, mode):
    merge = merge_bars(BARS, new, mode)
    assert (counts(merge), merge.first_change) == ((0, 0, len(new)), None)
    assert_frame_equal(merge.bars, BARS, check_exact=True)


def test_twenty_revisions_pass_and_one_more_needs_a_choice():
    merge = merge_bars(BARS, scaled(slice(30, 50), 1.01), "merge")
    assert (counts(merge), merge.first_change) == ((0, 20, 80), BARS.index[30].date())
    other = scaled(slice(30, 51), 1.01)
    with pytest.raises(InputError, match=r"21 of the 90 .* 1% at the median.*--append.*--replace"):
        merge_bars(BARS[:90], other, "merge")
    assert_frame_equal(merge_bars(BARS[:90], other, "append").bars, BARS)
    assert_frame_equal(merge_bars(BARS[:90], other[20:], "replace").bars, other)


def test_another_instrument_replaces_the_whole_series():
    other = scaled(slice(None), 3)[50:55]
    with pytest.raises(InputError, match="another vendor or instrument"):
        merge_bars(BARS, other, "merge")
    merge = merge_bars(BARS, other, "replace")
    assert_frame_equal(merge.bars, other)
    assert (merge.removed, merge.first_change) == (95, BARS.index[0].date())


def test_filling_in_highs_and_lows_is_no_other_vendor():
    merge = merge_bars(CLOSES, BARS, "merge")
    assert counts(merge) == (0, 100, 0)
    assert_frame_equal(merge.bars, BARS)


def test_volumes_in_other_units_revise_nothing():
    merge = merge_bars(BARS, BARS.assign(volume=BARS["volume"] / 10), "merge")
    assert (merge.first_change, len(merge.notes)) == (None, 1)
    corrected = BARS.assign(volume=BARS["volume"] * np.where(np.arange(100) == 99, 1.2, 1))
    assert counts(merge_bars(BARS, corrected, "merge")) == (0, 1, 99)


@pytest.mark.parametrize("factor", [10, 0.1, 1000])
@pytest.mark.parametrize(
    ("stored", "slipped", "offered"),
    [
        (0, slice(50, 53), 0),
        (0, 0, 0),
        (0, 99, 0),
        (99, 99, 99),
        (90, slice(90, None), 90),
        (100, 50, 0),
    ],
)
def test_slips_are_refused(stored, slipped, offered, factor):
    with pytest.raises(InputError, match="decimal point"):
        merge_bars(BARS[:stored], scaled(slipped, factor)[offered:], "merge")


def test_crashes_and_confirmed_splits_are_real():
    assert merge_bars(BARS[:99], scaled(99, 2 / 3), "merge").added == 1
    assert merge_bars(BARS[:0], scaled(50, 4 / 3), "merge").added == 100
    assert merge_bars(BARS[:98], scaled(slice(98, None), 0.01)[95:], "merge").added == 2
