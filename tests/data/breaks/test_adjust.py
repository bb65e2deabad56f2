from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.bars import mark_bars
from kohmap.data.breaks.adjust import adjust_bars, parse_splits
from kohmap.data.clock import moscow_now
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


@pytest.mark.parametrize("ratio", [2, 3, 4, 5, 8, 10, 20, 100, 1000, 5000])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("move", [-0.03, 0, 0.03])
def test_a_split_leaves_the_markets_own_move(ratio, reverse, move):
    bars = split(1 / ratio if reverse else ratio, move)
    adjusted = adjust_bars(bars, "X")
    pd.testing.assert_frame_equal(adjusted.prices, split(1, move))
    pd.testing.assert_frame_equal(adjusted.traded, bars)


@pytest.mark.parametrize(
    ("ratio", "move"), [(5, 0.02), (10, -0.15), (100, 0.2), (1 / 5000, -0.1), (1 / 1000, 0.05)]
)
def test_closes_alone_show_a_large_split(ratio, move):
    assert adjustment(closes(split(ratio, move)))[-1] == ratio


@pytest.mark.parametrize("ratio", [4, 5, 8, 10, 20, 1 / 5, 1 / 10])
@pytest.mark.parametrize("move", [-0.12, -0.06, 0.06])
def test_a_move_on_the_day_never_makes_it_the_neighbouring_ratio(ratio, move):
    with suppress(InputError):
        assert adjustment(split(ratio, move))[-1] == ratio


def test_a_turnover_in_money_is_not_adjusted():
    assert (adjust_bars(split(100, volume=1), "X").prices["volume"] == 1e6).all()


@given(st.sampled_from([2, 10, 100, 1 / 5000]), st.integers(140, 199))
def test_no_later_bar_changes_a_day(ratio, days):
    bars = split(ratio)
    assert adjust_bars(bars[:days], "X").prices.equals(adjust_bars(bars, "X").prices[:days])


@pytest.mark.parametrize(
    "bars",
    [
        closes(split(2)),
        closes(split(3)),
        closes(split(0.5)),
        split(2, volume=1),
        split(2.5),
        split(70),
    ],
)
def test_a_doubtful_jump_is_refused_and_either_remedy_settles_it(bars):
    with pytest.raises(InputError, match=f"X: .* --split {DAY}=.*--no-split {DAY}"):
        adjustment(bars)
    for ratio in (1, bars["close"].iloc[149] / bars["close"].iloc[150]):
        marked = mark_bars(bars)
        marked.loc[DAY, "split"] = ratio
        assert adjustment(marked)[-1] == ratio


@pytest.mark.parametrize("move", [-0.41, -1 / 3, 0.5])
def test_a_large_move_is_the_markets(move):
    assert (adjustment(split(1, move)) == 1).all()
    assert (adjustment(closes(split(1, move))) == 1).all()


@pytest.mark.parametrize("move", [-0.5, -0.67, 1.09])
def test_a_day_that_traded_its_way_there_is_no_split(move):
    bars, opened = split(1, move, volume=2), BARS["close"].iloc[149] * (1 + move / 5)
    bars.loc[DAY, ["open", "high" if move < 0 else "low"]] = opened
    assert (adjustment(bars) == 1).all()


@pytest.mark.parametrize(("ratio", "halt"), [(8, 0), (13, 0), (2, 4)])
def test_a_bonus_issue_that_opens_at_the_old_price_is_no_silent_crash(ratio, halt):
    bars = mark_bars(split(ratio)).drop(BARS.index[150 - halt : 150])
    bars.loc[DAY, ["open", "high"]] = BARS["close"].iloc[149] * 0.9
    with pytest.raises(InputError, match=f"--split {DAY}"):
        adjustment(bars)
    bars.loc[DAY, "split"] = ratio
    prices = adjust_bars(bars, "X").prices
    assert prices.loc[DAY, "close"] == pytest.approx(BARS.loc[DAY, "close"])
    assert (prices["high"] / prices["low"]).max() < 1.2


@pytest.mark.parametrize("factor", [1.4, 0.7, 1.2, 2, 0.1])
@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize(
    "columns", [["close"], ["high", "close"], ["open", "high", "low", "close"]]
)
def test_a_tick_that_comes_straight_back_is_refused(factor, length, columns):
    bars = BARS.copy()
    bars.loc[bars.index[150 : 150 + length], columns] *= factor
    with pytest.raises(InputError, match=f"kohmap remove --symbol X --from {DAY}.*--no-split"):
        adjustment(bars)


@pytest.mark.parametrize("factor", [1.4, 0.6])
def test_a_large_tick_that_stays_for_a_week_is_refused(factor):
    bars = BARS.copy()
    bars.iloc[150:156, :4] *= factor
    with pytest.raises(InputError, match=f"--from {DAY} --to {BARS.index[155].date()}"):
        adjustment(bars)


@pytest.mark.parametrize("factor", [5, 10, 100, 0.1])
@pytest.mark.parametrize("columns", [["open", "close"], ["open", "high", "low", "close"]])
def test_a_last_close_that_jumps_without_its_days_other_prices_is_no_split(factor, columns):
    bars = BARS[columns].copy()
    bars.iloc[-1, -1] *= factor
    with pytest.raises(InputError, match="decimal point"):
        adjustment(read_frame(bars, ReadOptions()).bars)


def test_the_move_across_a_hole_is_left_out_but_not_that_across_a_closure():
    bars = split(1, 0.3)
    assert (adjustment(bars.drop(bars.index[128:150])) == 1).all()
    prices = adjust_bars(bars.drop(bars.index[50:150]), "X").prices["close"]
    assert prices.iloc[50] == pytest.approx(prices.iloc[49])
    np.testing.assert_allclose(prices[50:].pct_change(), bars["close"][150:].pct_change())


def test_weekly_bars_among_daily_ones_are_refused_but_thin_trading_is_not():
    with pytest.raises(InputError, match=r"weekly or longer.*kohmap remove"):
        adjustment(pd.concat([BARS[:50], BARS[50:150:5], BARS[150:]]))
    assert (adjustment(BARS.iloc[np.cumsum([4, 6, 7, 4, 8, 9, 6, 4, 7, 6, 9, 4])]) == 1).all()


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


def test_only_the_real_splits_are_found_in_real_histories(real_data):
    found = {}
    for path in [*real_data.glob("series/*.csv"), *real_data.glob("faults/real-*.csv")]:
        bars = read_bars([path], ReadOptions()).bars
        factors = adjustment(bars)
        assert (factors == adjustment(closes(bars))).all()
        if factors[-1] != 1:
            found[path.stem] = (str(bars.index[factors != 1][0].date()), factors[-1])
    assert found == {"real-GMKN": ("2024-04-08", 100), "real-PLZL": ("2025-03-27", 10)}
