import numpy as np
import pandas as pd
import pytest

from kohmap.data.baskets import chain_basket
from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.dividends import Dividend
from kohmap.data.instruments import Basket, ReferenceData
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError
from kohmap.features.prices import Prices

PRICES = ["open", "high", "low", "close"]


@pytest.fixture
def shares():
    return {
        name: simulate_market(120, seed).bars for seed, name in enumerate(["AAAA", "BBBB", "CCCC"])
    }


def chained(shares, amounts, is_held=False, dividends=()):
    reference = ReferenceData(dividends=dividends)
    members = {name: adjust_bars(shares[name], name, reference) for name in amounts}
    return chain_basket(Basket(amounts, is_held), members)


def scaled(bars, start, factor):
    bars = bars.copy()
    bars.loc[bars.index[start:], PRICES] *= factor
    return bars


def moves(bars):
    return bars["close"].pct_change()[1:]


@pytest.mark.parametrize("weights", [(0.5, 0.5), (0.5, 0.3), (1, -1)])
def test_its_move_is_the_weighted_moves_across_a_split(shares, weights):
    expected = weights[0] * moves(shares["AAAA"]) + weights[1] * moves(shares["BBBB"])
    shares["AAAA"] = scaled(shares["AAAA"], 60, 0.01)
    bars = chained(shares, dict(zip(shares, weights, strict=False)))
    np.testing.assert_allclose(moves(bars), expected, atol=1e-12)
    assert (bars["high"] >= bars[["open", "close"]].max(axis=1)).all()
    assert (bars["low"] <= bars[["open", "close"]].min(axis=1)).all()


def test_holdings_are_the_same_stakes_at_each_days_own_prices(shares):
    long, short = 3 * shares["AAAA"]["close"], 2 * shares["BBBB"]["close"]
    before = chained({k: v[:60] for k, v in shares.items()}, {"AAAA": 3, "BBBB": -2}, True)
    shares["AAAA"] = scaled(shares["AAAA"], 60, 0.01)
    bars = chained(shares, {"AAAA": 300, "BBBB": -2}, True)
    np.testing.assert_allclose(bars["value"], long + short)
    gains = (long - short).diff() / (long + short).shift()
    np.testing.assert_allclose(moves(bars), gains[1:], atol=1e-12)
    pd.testing.assert_frame_equal(bars[:60], before, check_exact=True)


def test_its_side_stands_in_for_a_member_until_its_first_bar(shares):
    a, b, c = map(moves, shares.values())
    shares["BBBB"] = shares["BBBB"][50:]
    got = moves(chained(shares, {"AAAA": 0.6, "BBBB": 0.4, "CCCC": -0.5}))
    np.testing.assert_allclose(got[:50], (a - 0.5 * c)[:50], atol=1e-12)
    np.testing.assert_allclose(got[50:], (0.6 * a + 0.4 * b - 0.5 * c)[50:], atol=1e-12)


def test_a_halted_member_stands_still_and_then_makes_its_whole_move(shares):
    a, close = moves(shares["AAAA"]), shares["BBBB"]["close"]
    shares["BBBB"] = shares["BBBB"].drop(close.index[50:54])
    own = moves(chained(shares, {"AAAA": 0.5, "BBBB": 0.5})) - a / 2
    whole = close.iloc[54] / close.iloc[49] - 1
    np.testing.assert_allclose(own[49:54], [0, 0, 0, 0, whole / 2], atol=1e-12)


@pytest.mark.parametrize(
    ("lags", "awaited"), [((0, 0), 0), ((1, 0), 1), ((1, 3), 3), ((4, 0), 0), ((60, 2), 2)]
)
def test_the_days_for_which_a_members_bar_may_yet_come_are_provisional(shares, lags, awaited):
    for name, lag in zip(shares, lags, strict=False):
        shares[name] = shares[name][: 120 - lag]
    provisional = chained(shares, dict.fromkeys(shares, 0.3))["provisional"]
    assert provisional.tolist() == [False] * (120 - awaited) + [True] * awaited


def test_a_bar_without_trades_is_not_awaited(shares):
    shares["BBBB"].iloc[-1] = [*[shares["BBBB"]["close"].iloc[-2]] * 4, np.nan]
    assert not chained(shares, dict.fromkeys(shares, 0.3))["provisional"].any()


@pytest.mark.parametrize("weight", [0.5, -0.5])
def test_a_members_dividend_gap_is_no_volatility(shares, weight):
    amounts, paid = {"AAAA": weight}, 0.2 * shares["AAAA"]["close"].iloc[79]
    shares["AAAA"] = scaled(shares["AAAA"], 80, 0.8)
    unlisted = chained(shares, amounts)
    assert abs(moves(unlisted).iloc[79]) > 0.08
    seen = adjust_bars(unlisted, "FUND", ReferenceData(basket=Basket(amounts))).prices
    assert abs(Prices(seen).traded_returns[80]) < 0.02
    dividend = Dividend(unlisted.index[80].date(), paid, is_ex_day=True)
    assert abs(moves(chained(shares, amounts, dividends=(dividend,))).iloc[79]) < 0.02


def test_its_own_halving_is_no_split_and_its_ruin_is_refused(shares):
    shares["AAAA"] = scaled(shares["AAAA"], 60, 1 / 1.3 / (1 + moves(shares["AAAA"]).iloc[59]))
    amounts = {"AAAA": 3.25}
    seen = adjust_bars(chained(shares, amounts), "FUND", ReferenceData(basket=Basket(amounts)))
    assert moves(seen.prices).iloc[59] == pytest.approx(-0.75)
    shares["AAAA"] = scaled(shares["AAAA"], 60, 0.85)
    with pytest.raises(InputError, match="lost all its capital on 2010-03-29"):
        chained(shares, amounts)
