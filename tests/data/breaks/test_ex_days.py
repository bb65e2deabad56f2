from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest

from kohmap.data.bars import COLUMNS, BarArrays, make_bars, mark_bars
from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.breaks.ex_days import place_dividends
from kohmap.data.breaks.jumps import find_jumps, traded_bars
from kohmap.data.dividends import Dividend
from kohmap.data.instruments import ReferenceData
from kohmap.data.reader import ReadOptions, read_bars, read_dividends
from kohmap.data.simulated import simulate_market

DAYS = pd.bdate_range("2022-10-03", "2024-12-30").drop(["2023-06-12", "2024-06-12", "2023-05-09"])


def share(falls=None, days=DAYS):
    """A price near 100 that moves by 1% a day, and opens lower by these shares of itself."""
    steps = pd.Series(1.0, days)
    for day, fall in (falls or {}).items():
        steps[day] = 1 - fall
    close = (100 * steps.cumprod() * (1 + 0.01 * (np.arange(len(days)) % 2))).round(4)
    opened = close.shift(fill_value=100) * steps * 1.0001
    high, low = np.maximum(opened, close) * 1.002, np.minimum(opened, close) * 0.998
    return make_bars(days, {"open": opened, "high": high, "low": low, "close": close})


def listed(day, amount, *more):
    return Dividend(date.fromisoformat(day), amount, *more)


def adjust(bars, *dividends):
    return adjust_bars(bars, "ABCD", ReferenceData(dividends=dividends))


def paid_on(bars, *dividends):
    return [str(day.date()) for day in bars.index[adjust(bars, *dividends).breaks == "dividend"]]


def place(bars, dividends):
    bars = traded_bars(BarArrays.of(bars))
    return place_dividends(bars, find_jumps(bars, "share"), dividends)


def verdicts(bars, *dividends):
    return [one.verdict for one in place(bars, dividends)]


@pytest.mark.parametrize(
    ("record", "ex_day"),
    [
        ("2013-05-08", "2013-05-10"),  # T+0, before a holiday
        ("2023-07-20", "2023-07-19"),  # T+2
        ("2023-07-17", "2023-07-14"),  # a Monday
        ("2023-07-16", "2023-07-13"),  # a Sunday
        ("2023-06-12", "2023-06-08"),  # a holiday
        ("2023-06-13", "2023-06-09"),
        ("2024-07-18", "2024-07-18"),  # T+1
        ("2024-07-20", "2024-07-19"),
        ("2024-06-12", "2024-06-11"),
    ],
)
def test_the_calendar_gives_the_ex_day(record, ex_day):
    assert str(listed(record, 1).ex_day) == ex_day
    assert str(listed(record, 1, "RUB", True).ex_day) == record


def test_the_model_sees_the_holders_return():
    bars = share({"2024-07-18": 0.1})
    adjusted, before = adjust(bars, listed("2024-07-18", 10)), bars["close"].shift()
    expected = (bars["close"] + 10 * (bars.index == "2024-07-18")) / before - 1
    np.testing.assert_allclose(adjusted.prices["close"].pct_change(), expected, atol=1e-12)
    assert adjusted.traded.equals(bars)
    assert adjusted.prices["untraded_gap"].min() > -0.01


@pytest.mark.parametrize("gap", ["2024-07-16", "2024-07-17", "2024-07-19", "2024-07-22"])
def test_a_gap_near_the_calendars_day_is_found(gap):
    assert paid_on(share({gap: 0.1}), listed("2024-07-18", 10)) == [gap]


def test_each_reason_to_leave_one_out():
    bars = share({"2023-07-19": 0.1, "2024-07-23": 0.1}).drop(DAYS[20:70])
    expected = {
        listed("2020-05-05", 5): "no bars",
        listed("2022-12-01", 5): "no bars",
        listed("2023-07-19", 10.3): "repeated",
        listed("2023-07-20", 10): "paid",
        listed("2023-07-20", 0.1, "USD"): "currency",
        listed("2024-07-18", 9): "not shown",
        listed("2024-10-10", 0.5): "paid",
        listed("2025-01-09", 5): "ahead",
    }
    assert verdicts(bars, *expected) == list(expected.values())


def test_a_small_dividend_counts_unless_the_prices_are_adjusted():
    large, small = listed("2023-07-20", 10), listed("2024-07-18", 0.5)
    assert verdicts(share(), small) == ["paid"]
    assert verdicts(share({"2023-07-19": 0.1}), large, small) == ["paid", "paid"]
    # One dividend may never have been paid, but hardly two.
    unpaid = listed("2023-02-15", 10), large
    assert verdicts(share(), large, small) == ["not shown", "paid"]
    assert verdicts(share(), *unpaid, small) == ["not shown", "not shown", "adjusted"]
    # Bars as traded may follow adjusted ones.
    later = listed("2024-10-10", 10), listed("2024-12-12", 0.5)
    assert verdicts(share({"2024-10-10": 0.1}), *unpaid, *later)[2:] == ["paid", "paid"]


def written(bars, form):
    return bars.map(lambda price: float(format(price, form)))


def quoted(level):
    """Prices of five digits that wander about this level. One trade in five is at a round price."""
    prices = simulate_market(len(DAYS), seed=2).bars.drop(columns="volume").set_axis(DAYS)
    prices *= level / prices["close"]["2024-01-10":"2024-07-17"].median()
    is_round = np.random.default_rng(0).random(prices.shape) < 0.2
    return written(prices, ".5g").mask(is_round, written(prices, ".4g"))


@pytest.mark.parametrize("form", [".17g", ".2f", ".4f", ".6f", ".5g", ".6g"])
@pytest.mark.parametrize("level", [31, 100, 270])
def test_a_small_dividend_is_not_added_to_adjusted_prices_however_they_are_rounded(level, form):
    bars, small = quoted(level), listed("2024-07-18", level * 0.0024)
    assert verdicts(bars, small) == ["paid"]
    bars.loc[:"2024-07-17"] *= 1 - small.amount / bars.loc["2024-07-17", "close"]
    assert verdicts(written(bars, form), small) == ["adjusted"]
    assert verdicts(written(bars[["close"]], form), small) == ["adjusted"]


def test_the_noise_of_a_float32_or_a_later_split_is_no_adjustment_for_dividends():
    assert verdicts(quoted(270).astype("float32"), listed("2024-07-18", 0.5)) == ["paid"]
    assert verdicts(quoted(270) / 100, listed("2024-07-18", 0.005)) == ["paid"]


def test_a_dividend_that_shows_outweighs_the_digits():
    large, small, factor = listed("2023-07-20", 10), listed("2024-07-18", 0.5), 0.99512347
    assert verdicts(share() * factor, small) == ["adjusted"]
    assert verdicts(share({"2023-07-19": 0.1}) * factor, large, small) == ["paid", "paid"]


def test_an_ordinary_fall_of_adjusted_closes_is_not_taken_for_a_dividend():
    closes, one = share({"2023-07-19": 0.04})[["close"]], listed("2023-07-20", 3)
    assert verdicts(closes, one) == ["paid"]
    assert verdicts(closes * 0.99512347, one) == ["adjusted"]
    large = share({"2023-07-19": 0.1})[["close"]] * 0.99512347
    assert verdicts(large, listed("2023-07-20", 10)) == ["paid"]


def test_opens_that_only_copy_the_last_close_hide_no_dividend():
    bars = share({"2024-07-18": 0.1})
    bars["open"] = bars["close"].shift()
    assert paid_on(bars, listed("2024-07-19", 10)) == ["2024-07-18"]


def test_amounts_restated_for_a_later_split_count_in_that_days_shares():
    bars = share({"2023-07-19": 0.1, "2024-04-08": 0.99})
    days = {"2023-07-20": 0.1, "2023-12-12": 0.005, "2024-07-18": 0.005}
    placed = place(bars, [listed(*one) for one in days.items()])
    assert [one.scale for one in placed] == [100, 100, 1]
    assert {one.verdict for one in placed} == {"paid"}


@pytest.mark.parametrize("columns", [["open", "high", "low", "close"], ["close"]])
def test_a_halving_is_a_dividend_only_if_the_amount_explains_it(columns):
    bars = share({"2024-07-18": 0.5})
    bars = make_bars(bars.index, bars[columns])
    assert paid_on(bars, listed("2024-07-18", 49)) == ["2024-07-18"]
    (kind,) = filter(None, adjust(bars, listed("2024-07-18", 1)).breaks)
    assert "split" in kind


def test_a_declared_split_stays_one():
    bars = mark_bars(share({"2024-07-18": 0.2}))
    bars.loc["2024-07-18", "split"] = 1.25
    assert [*filter(None, adjust(bars, listed("2024-07-18", 2)).breaks)] == ["split"]


def test_no_later_bar_changes_an_adjustment():
    gaps = {"2023-05-05": 0.1, "2023-06-08": 0.1, "2024-06-11": 0.1, "2024-07-22": 0.1}
    # The exchange closes for some days that no calendar foresaw.
    bars = share(gaps, DAYS.drop(["2023-05-08", "2024-10-10", "2024-10-11"]))
    days = {"2023-05-10": 10, "2023-06-12": 9, "2024-06-12": 8, "2024-07-20": 7, "2024-10-12": 0.3}
    dividends = [listed(*one) for one in days.items()]
    whole = adjust(bars, *dividends).adjustment
    assert paid_on(bars, *dividends) == [*gaps, "2024-10-14"]
    for bar in np.flatnonzero(np.diff(whole)):
        for end in range(bar - 2, bar + 5):
            assert (adjust(bars[:end], *dividends).adjustment == whole[:end]).all()


@pytest.fixture(scope="module")
def real_shares(real_data):
    """By symbol: its bars with trades, and its listed dividends."""
    if not (market := real_data / "market").is_dir():
        pytest.skip("the real market data has no market/")
    lists, shares = read_dividends(market / "dividends.csv"), {}
    for path in sorted((market / "prices").iterdir()):
        if (symbol := path.name.split(".")[0]) in lists:
            bars = traded_bars(BarArrays.of(read_bars([path], ReadOptions()).bars))
            shares[symbol] = bars.to_frame()[list(COLUMNS)], lists[symbol].dividends
    return shares


def test_real_dividends_count_on_prices_as_traded(real_shares):
    found = {
        (symbol, str(one.dividend.day), one.dividend.currency): one.verdict
        for symbol, given in real_shares.items()
        for one in place(*given)
    }
    assert found["MGNT", "2025-01-09", "RUB"] == found["MSNG", "2025-07-08", "RUB"] == "not shown"
    assert found["SFIN", "2025-12-25", "RUB"] == found["SNGSP", "2024-07-18", "RUB"] == "paid"
    counts = Counter(found.values())
    assert counts["paid"] > 1100 and counts["adjusted"] <= 5


def test_few_real_dividends_count_twice_on_adjusted_and_rounded_prices(real_shares):
    twice = twice_on_closes = 0
    for bars, dividends in real_shares.values():
        factors = np.ones(len(bars))
        for one in place(bars, dividends):
            if one.verdict == "paid":
                paid = one.dividend.amount * one.scale
                factors[: one.bar] *= 1 - paid / bars["close"].iloc[one.bar - 1]
        adjusted = written(bars.mul(factors, axis=0), ".5g")
        twice += verdicts(adjusted, *dividends).count("paid")
        twice_on_closes += verdicts(adjusted[["close"]], *dividends).count("paid")
    assert twice <= 20 and twice_on_closes <= 30
