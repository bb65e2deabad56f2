import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohmap.data.bars import mark_bars
from kohmap.data.merge import Marks, merge_bars
from kohmap.data.reader import ReadOptions, read_bars
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

BARS = simulate_market(100).bars
CLOSES = BARS[["close"]].reindex(columns=BARS.columns)


def scaled(rows, factor):
    bars = BARS.copy()
    bars.iloc[rows, :4] *= factor
    return bars


def assert_bars(merged, expected):
    pd.testing.assert_frame_equal(merged, mark_bars(expected), check_exact=True)


def unfinished(*rows):
    return Marks(unfinished=tuple(BARS.index[row].date() for row in rows))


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
    assert_bars(stored, BARS)


@pytest.mark.parametrize("mode", ["merge", "replace", "append"])
@pytest.mark.parametrize("new", [BARS[:0], BARS[40:50], CLOSES, BARS * (1 + 9e-7)])
def test_nothing_new_changes_no_bit(new, mode):
    merge = merge_bars(BARS, new, mode)
    assert (counts(merge), merge.first_change) == ((0, 0, len(new)), None)
    assert_bars(merge.bars, BARS)


def test_twenty_revisions_pass_and_one_more_needs_a_choice():
    merge = merge_bars(BARS, scaled(slice(30, 50), 1.01), "merge")
    assert (counts(merge), merge.first_change) == ((0, 20, 80), BARS.index[30].date())
    other = scaled(slice(30, 51), 1.01)
    with pytest.raises(InputError, match=r"21 of the 90 .* 1% at the median.*--append.*--replace"):
        merge_bars(BARS[:90], other, "merge")
    assert_bars(merge_bars(BARS[:90], other, "append").bars, BARS)
    assert_bars(merge_bars(BARS[:90], other[20:], "replace").bars, other)


@pytest.mark.parametrize(("rows", "factor"), [(slice(99, 100), 1.08), (slice(40, 100), 0.93)])
def test_replace_keeps_the_bars_outside_the_file(rows, factor):
    merge = merge_bars(BARS, scaled(rows, factor)[rows], "replace")
    assert_bars(merge.bars, scaled(rows, factor))
    assert merge.first_change == BARS.index[rows.start].date()


@pytest.mark.parametrize("rows", [slice(50, 55), slice(50, None), slice(0, 50)])
@pytest.mark.parametrize("factor", [3, 0.1])
def test_a_part_in_other_units_is_refused_even_with_replace(rows, factor):
    other = scaled(rows, factor)[rows]
    with pytest.raises(InputError, match="another vendor or instrument"):
        merge_bars(BARS, other, "merge")
    with pytest.raises(InputError, match="kohmap remove --symbol X"):
        merge_bars(BARS, other, "replace", symbol="X")


@pytest.mark.parametrize("mode", ["merge", "replace", "append"])
def test_an_unfinished_day_never_replaces_a_finished_one(mode):
    for row in (50, 99):
        merge = merge_bars(BARS, scaled(row, 1.01)[row : row + 1], mode, unfinished(row))
        assert merge.first_change is None
        assert "unfinished" in merge.notes[0]
    lacking = BARS.drop(BARS.index[50])
    assert merge_bars(lacking, BARS[50:51], mode, unfinished(50)).first_change is None


@pytest.mark.parametrize("mode", ["merge", "replace", "append"])
@pytest.mark.parametrize("morning", [1, 1.01])
def test_a_provisional_bar_gives_way_to_the_whole_day(mode, morning):
    stored = merge_bars(BARS[:99], scaled(99, morning)[99:], mode, unfinished(99)).bars
    assert stored["provisional"].tolist() == [False] * 99 + [True]
    assert merge_bars(stored, stored[99:].iloc[:, :5], mode, unfinished(99)).first_change is None
    merge = merge_bars(stored, CLOSES[95:], mode)
    assert counts(merge) == (0, 1, 4)
    assert_bars(merge.bars, pd.concat([BARS[:99], CLOSES[99:]]))


def test_filling_in_highs_and_lows_is_no_other_vendor():
    merge = merge_bars(CLOSES, BARS, "merge")
    assert counts(merge) == (0, 100, 0)
    assert_bars(merge.bars, BARS)


def test_volumes_in_other_units_revise_nothing():
    merge = merge_bars(BARS, BARS.assign(volume=BARS["volume"] / 10), "merge")
    assert (merge.first_change, len(merge.notes)) == (None, 1)
    corrected = BARS.assign(volume=BARS["volume"] * np.where(np.arange(100) == 99, 1.2, 1))
    assert counts(merge_bars(BARS, corrected, "merge")) == (0, 1, 99)


@pytest.mark.parametrize("factor", [10, 0.1, 1000])
@pytest.mark.parametrize(
    ("stored", "wrong", "offered"),
    [(0, slice(50, 53), 0), (0, 50, 0), (100, 99, 99), (100, 50, 0)],
)
def test_wrong_units_are_refused(stored, wrong, offered, factor):
    with pytest.raises(InputError, match="decimal point"):
        merge_bars(BARS[:stored], scaled(wrong, factor)[offered:], "merge")


@pytest.mark.parametrize("mode", ["merge", "replace"])
def test_a_new_close_takes_the_old_range_with_it(mode):
    wrong = BARS.copy()
    wrong.iloc[-1, 2:4] *= 0.6
    merge = merge_bars(wrong, CLOSES[95:], mode)
    assert_bars(merge.bars[:99], BARS[:99])
    assert merge.bars.iloc[-1, :3].isna().all()
    assert merge.bars.iloc[-1, 3:5].tolist() == BARS.iloc[-1, 3:].tolist()
    assert "old open, high and low went" in merge.notes[0]


def test_adjusted_closes_never_lie_outside_their_range():
    bars = merge_bars(BARS, CLOSES[:60] * 0.9, "replace").bars
    assert not (bars["close"] < bars["low"]).any()


@pytest.mark.parametrize("offered", [0, 95, 99])
def test_a_split_on_the_last_bar_is_taken_and_named(offered):
    merge = merge_bars(BARS[:99], scaled(99, 0.01)[offered:], "merge")
    assert merge.added == 1
    assert f"100:1 split on {BARS.index[99].date()}" in merge.notes[0]


def test_an_index_is_not_continued_by_another_at_its_own_level():
    with pytest.raises(InputError, match=r"too far for an index.*another --symbol"):
        merge_bars(BARS[:50], scaled(slice(50, None), 0.4)[50:], symbol="IMOEX")


def test_the_exchanges_splits_yield_to_the_users_and_to_the_prices():
    day, halved = BARS.index[60].date(), scaled(slice(60, None), 0.5)
    listed = Marks(listed={day: 2})
    assert merge_bars(BARS[:0], halved, marks=listed).bars["split"].iloc[60] == 2
    assert merge_bars(BARS, BARS, marks=listed).first_change is None
    denied = merge_bars(BARS[:0], halved, marks=Marks(declared={day: 1})).bars
    assert merge_bars(denied, halved, marks=listed).first_change is None


@pytest.mark.parametrize(("row", "ratio"), [(60, 0.5), (60, 10), (61, 2)])
def test_a_declared_split_must_fit_the_prices(row, ratio):
    marks = Marks(declared={BARS.index[row].date(): ratio})
    with pytest.raises(InputError, match="does not fit the prices"):
        merge_bars(BARS[:0], scaled(slice(60, None), 0.5), marks=marks)


def test_every_real_export_is_stored_whole(real_data):
    for case in json.loads((real_data / "exports/expected.json").read_text(encoding="utf-8")):
        if case["expect"] == "read":
            path = real_data / "exports" / case["file"]
            reading = read_bars([path], ReadOptions(case.get("symbol")))
            merge = merge_bars(
                BARS[:0], reading.bars, "merge", Marks(reading.unfinished), case["symbol"]
            )
            assert merge.added == case["bars"], path.name
