import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.breaks import format_ratio
from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.breaks.declared import parse_splits
from kohmap.data.clock import moscow_now
from kohmap.data.merge import Marks, merge_bars
from kohmap.data.reader import ReadOptions, read_bars, read_frame
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

BARS = simulate_market(200, seed=1).bars.assign(volume=1e6)
DAY = str(BARS.index[150].date())


def split(ratio, move=0, volume=None):
    """The market moves by `move` at the open of bar 150, the first of the new shares."""
    bars = BARS.copy()
    bars.iloc[150:, :4] *= (1 + move) / ratio
    bars.iloc[150:, 4] *= volume or ratio
    return bars


def closes(bars):
    return bars[["close"]].reindex(columns=bars.columns)


def adjustment(bars):
    return adjust_bars(bars, "X").adjustment


def kinds(bars):
    return [kind for kind in adjust_bars(bars, "X").breaks if kind]


def store(bars, symbol="X", **declared):
    return merge_bars(BARS[:0], bars, "merge", Marks(declared=parse_splits(declared)), symbol).bars


@pytest.mark.parametrize("ratio", [2, 3, 4, 5, 8, 10, 20, 100, 1000, 1 / 5, 1 / 10, 1 / 5000])
@pytest.mark.parametrize("move", [-0.02, 0, 0.02])
def test_a_split_leaves_the_markets_own_move(ratio, move):
    bars = split(ratio, move)
    adjusted = adjust_bars(store(bars[:151]), "X")
    pd.testing.assert_frame_equal(adjusted.prices[bars.columns], split(1, move)[:151])
    pd.testing.assert_frame_equal(adjusted.traded, bars[:151])
    assert kinds(bars) == ["split"]


@pytest.mark.parametrize(("ratio", "move"), [(2, 0), (5, 0.02), (100, 0.07), (1 / 5000, -0.07)])
def test_with_closes_alone_an_old_split_is_assumed_and_a_recent_one_is_asked_about(ratio, move):
    bars = closes(split(ratio, move))
    assert adjustment(store(bars))[-1] == ratio
    assert kinds(bars) == ["assumed split"]
    with pytest.raises(InputError, match=f"--split {DAY}={format_ratio(ratio)}.*--no-split {DAY}"):
        store(bars[:170])
    for declared in (1, ratio):
        assert adjustment(store(bars[:170], **{DAY: declared}))[-1] == declared


@pytest.mark.parametrize("ratio", [4, 5, 8, 10, 20, 1 / 5, 1 / 10])
@pytest.mark.parametrize("move", [-0.1, -0.06, 0.06, 0.12])
def test_a_move_on_the_day_never_makes_it_the_neighbouring_ratio(ratio, move):
    bars = split(ratio, move)
    assert kinds(bars) == ["gap"] or adjustment(bars)[-1] == ratio


@pytest.mark.parametrize("ratio", [1.9, 2.5, 6.5, 70, 1 / 2, 1 / 7])
def test_a_gap_that_fits_no_split_is_left_out_and_never_refused(ratio):
    bars = store(split(ratio)[:151])
    prices = adjust_bars(bars, "X").prices["close"]
    assert (kinds(bars), prices.iloc[-1]) == (["gap"], pytest.approx(prices.iloc[-2]))
    assert kinds(store(split(ratio)[:151], **{DAY: 1})) == []


@pytest.mark.parametrize("factor", [10, 0.1, 0.2, 0.5])
def test_an_index_has_no_splits(factor):
    for bars in (split(1 / factor)[:151], closes(split(1 / factor))[:151]):
        with pytest.raises(InputError, match="too far for an index") as refusal:
            store(bars, "IMOEX")
        assert "--split" not in str(refusal.value)


def test_a_turnover_in_money_is_not_adjusted():
    assert (adjust_bars(split(100, volume=1), "X").prices["volume"] == 1e6).all()


@given(st.sampled_from([2, 10, 100, 1 / 5000]), st.integers(140, 199))
def test_no_later_bar_changes_a_day(ratio, days):
    bars = split(ratio)
    assert adjust_bars(bars[:days], "X").prices.equals(adjust_bars(bars, "X").prices[:days])


@pytest.mark.parametrize("move", [-0.41, -1 / 3, 0.5])
def test_a_large_move_is_the_markets(move):
    assert (adjustment(split(1, move)) == 1).all()
    assert (adjustment(closes(split(1, move))) == 1).all()


@pytest.mark.parametrize("move", [-0.5, -0.67, 1.09])
def test_a_day_that_traded_its_way_there_is_no_split(move):
    bars, opened = split(1, move, volume=2), BARS["close"].iloc[149] * (1 + move / 5)
    bars.loc[DAY, ["open", "high" if move < 0 else "low"]] = opened
    assert (adjustment(bars) == 1).all()


def test_a_bonus_issue_that_opens_at_the_old_price_is_no_crash():
    bars = split(8, 0.2)
    bars.loc[DAY, ["open", "high"]] = BARS["close"].iloc[149] * 0.9
    assert kinds(bars) == ["gap"]
    for stored in (store(bars), store(bars, **{DAY: 8})):
        prices = adjust_bars(stored, "X").prices
        assert (prices["high"] / prices["low"]).max() < 1.2
    assert prices.loc[DAY, "close"] == pytest.approx(1.2 * BARS.loc[DAY, "close"])


def spiked(factor, columns=("open", "high", "low", "close"), rows=(150,)):
    bars = BARS.copy()
    bars.loc[bars.index[list(rows)], list(columns)] *= factor
    return bars


@pytest.mark.parametrize("factor", [1.4, 0.7, 2, 0.1, 100])
@pytest.mark.parametrize("alone", [True, False])
def test_a_mistyped_close_is_refused_until_it_is_confirmed(factor, alone):
    bars = closes(spiked(factor)) if alone else spiked(factor, ["close"])
    with pytest.raises(
        InputError, match=f"typing slip.* --from {DAY} --to {DAY}.*--no-split {DAY}"
    ):
        adjustment(bars)
    assert (adjustment(store(bars, **{DAY: 1})) == 1).all()


def test_all_slips_are_named_at_once_and_no_other_bar():
    with pytest.raises(InputError) as refusal:
        store(closes(spiked(10, rows=(50, 52, 150))))
    blamed = set(re.findall(r"\d{4}-\d\d-\d\d", str(refusal.value)))
    assert blamed == {str(BARS.index[row].date()) for row in (49, 50, 52, 150)}


@given(st.lists(st.floats(-2.3, 2.3), min_size=1, max_size=8), st.booleans())
def test_no_trade_of_a_thin_share_is_refused(logs, ranged):
    bars = BARS.copy()
    bars.iloc[145, :4] = bars["close"].iloc[145]
    rows = slice(150, 150 + len(logs))
    bars.iloc[rows, :4] = np.outer(
        bars["close"].iloc[149] * np.exp(logs), [1, 1 + ranged / 50, 1, 1]
    )
    assert len(store(bars)) == len(store(bars[: rows.stop])) + 200 - rows.stop


@pytest.mark.parametrize("factor", [1.4, 0.6, 0.5, 3])
def test_a_trade_that_comes_straight_back_is_not_refused(factor):
    assert len(adjustment(store(spiked(factor)))) == 200


def test_a_rebound_among_wild_closes_is_no_slip():
    wild = np.exp(np.random.default_rng(0).normal(0, 0.12, 200).cumsum())
    assert (adjustment(closes(spiked(0.65)).mul(wild, axis=0)) == 1).all()


@pytest.mark.parametrize("rows", [[150], range(150, 156)])
def test_bars_in_other_units_are_refused(rows):
    last = BARS.index[rows[-1]].date()
    with pytest.raises(InputError, match=f"--from {DAY} --to {last}`"):
        adjustment(spiked(0.2, rows=rows))


@pytest.mark.parametrize("factor", [5, 10, 100, 0.1, 0.6])
def test_a_last_close_outside_its_own_range_is_refused_at_once(factor):
    with pytest.raises(InputError, match="outside that day's own range"):
        store(read_frame(spiked(factor, ["close"], [-1]), ReadOptions()).bars)


@pytest.mark.parametrize(("column", "factor"), [("low", 0.6), ("high", 10), ("open", 0.15)])
def test_a_stray_print_hardly_lengthens_the_range(column, factor):
    prices = adjust_bars(spiked(factor, [column]), "X").prices[BARS.columns]
    pd.testing.assert_frame_equal(prices.drop(DAY), BARS.drop(DAY), check_exact=True)
    assert prices.loc[DAY, column] == pytest.approx(BARS.loc[DAY, column], rel=0.04)


def test_a_bar_is_skipped_only_without_a_move_a_range_and_a_volume():
    bars = BARS[:5].assign(close=100.0, high=[101, 101, 100, 100, np.nan], low=100.0)
    bars["volume"] = [1, np.nan, 1, np.nan, np.nan]
    assert adjust_bars(bars, "X").prices.index.equals(bars.index[:3])


def test_a_split_during_a_filled_halt_goes_to_the_first_trade():
    bars = split(1.5)
    bars.iloc[146:150] = [np.nan, np.nan, np.nan, BARS["close"].iloc[145], np.nan]
    assert store(bars, **{str(BARS.index[147].date()): 1.5}).loc[DAY, "split"] == 1.5


def test_the_move_across_a_hole_is_left_out_but_not_that_across_a_closure():
    bars = split(1, 0.3)
    assert (adjustment(bars.drop(bars.index[128:150])) == 1).all()
    prices = adjust_bars(bars.drop(bars.index[50:150]), "X").prices["close"]
    assert prices.iloc[50] == pytest.approx(prices.iloc[49])
    np.testing.assert_allclose(prices[50:].pct_change(), bars["close"][150:].pct_change())


@pytest.mark.parametrize(("days", "expected"), [(45, []), (46, ["hole"])])
def test_a_hole_is_more_than_45_days_between_two_bars(days, expected):
    later = BARS[150:].shift(freq=BARS.index[149] + pd.Timedelta(days=days) - BARS.index[150])
    assert kinds(pd.concat([BARS[:150], later])) == expected


def test_a_stray_print_is_bounded_by_earlier_moves_alone():
    bars = spiked(0.6, ["low"])
    whole, early = (adjust_bars(given, "X").prices[bars.columns] for given in (bars, bars[:151]))
    pd.testing.assert_frame_equal(whole[:151], early, check_exact=True)


def test_a_split_that_is_reversed_after_more_than_20_bars_is_two_splits():
    with pytest.raises(InputError, match="comes back"):
        kinds(spiked(0.2, rows=range(150, 170)))
    assert kinds(spiked(0.2, rows=range(150, 171))) == ["split", "split"]


def test_a_split_that_the_exchange_lists_yields_to_the_users_stored_denial():
    marks = Marks(listed=parse_splits({DAY: 10}))
    for stored, ratio in ((store(split(10)), 10), (store(split(10), **{DAY: 1}), 1)):
        assert merge_bars(stored, BARS[:0], marks=marks).bars.loc[DAY, "split"] == ratio


def test_a_stored_bar_in_the_future_is_refused_with_the_way_to_remove_it():
    bars = BARS.rename({BARS.index[-1]: pd.Timestamp("2142-01-10")})
    with pytest.raises(InputError, match="kohmap remove --symbol X --from 2142-01-10"):
        adjustment(bars)


def test_what_if_may_suppose_a_bar_after_todays(tmp_path):
    bars = BARS.set_axis(pd.date_range(end=moscow_now().date(), periods=len(BARS), name="date"))
    kohmap.backfill(bars, store=tmp_path, symbol="X", config="short")
    assert kohmap.open(tmp_path).what_if(move=-0.05).date >= moscow_now().date()


def test_ratios_are_read_as_people_write_them():
    given = {"2024-04-08": "100:1", "15.07.2024": "1 : 5 000", date(2025, 3, 27): 10}
    assert list(parse_splits(given).values()) == [100, 1 / 5000, 10]
    for wrong in ("", "ten", "0", "-2", "1:0", "nan", "inf", "1:2:3"):
        with pytest.raises(InputError, match="new shares to old"):
            parse_splits({"2024-04-08": wrong})


def test_the_real_series_are_left_as_they_are_but_for_a_few_stray_prints(real_data):
    for path in real_data.glob("series/*.csv"):
        bars = read_bars([path], ReadOptions()).bars
        assert (adjust_bars(store(closes(bars), path.stem), path.stem).adjustment == 1).all()
        adjusted = adjust_bars(store(bars, path.stem), path.stem)
        prices = adjusted.prices.drop(columns="untraded_gap")
        assert prices.equals(adjusted.traded) == (path.stem not in ("RVI", "RGBI"))
