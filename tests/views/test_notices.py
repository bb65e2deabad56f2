from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.views.notices import stale_notices
from tests.stores import day, snapshots


@pytest.fixture(autouse=True)
def _folder(cli):
    """Each test has an empty folder."""


def said(word, as_of=None, **choice):
    return [notice for notice in kohmap.open(**choice).today(as_of).notices if word in notice]


def scale_from(bars, row, factor):
    bars = bars.copy()
    bars.iloc[row:, :4] *= factor
    return bars


def test_a_split_is_named_and_changes_no_regime_in_a_backfill_or_day_by_day(bars):
    split = scale_from(bars, 697, 0.1)
    kohmap.backfill(bars, store="plain", symbol="SBER")
    kohmap.backfill(split, store="whole", symbol="SBER")
    kohmap.backfill(split[:697], symbol="SBER")
    for row in range(697, 700):
        card = kohmap.run(split[row : row + 1], symbol="SBER", report=False).card
        assert f"10:1 split on {day(bars, 697)}" in " ".join(card.notices)
    assert card.close == split["close"].iloc[-1]
    assert kohmap.open().bars().equals(split)
    assert snapshots("kohmap-store") == snapshots("whole")
    plain, adjusted = (kohmap.open(store).history()["p_stress"] for store in ("plain", "whole"))
    pd.testing.assert_series_equal(plain, adjusted, atol=1e-3)
    assert not said("split", as_of=day(bars, 696))
    assert not said("dividend")


def test_a_split_can_be_declared_and_denied_later(cli, bars):
    scale_from(bars, 690, 0.5)[["close"]].to_csv("SBER.csv")
    first = day(bars, 690)
    assert f"--split {first}=2:1" in cli("backfill", "SBER.csv", "--direct").err
    assert cli("backfill", "SBER.csv", "--direct", "--split", f"{first}=2:1").code == 0
    assert said("2:1 split")
    assert cli("ingest", "SBER.csv").code == cli("ingest", "--no-split", first).code == 0
    assert said("revised")
    kohmap.backfill()
    assert not said("split")
    assert kohmap.open().today().regime == "stress"
    kohmap.backfill(splits={first: 2})
    assert said("2:1 split")


def test_a_hole_is_named_and_is_no_crash(bars):
    kohmap.backfill(bars, store="plain")
    later = scale_from(bars, 690, 0.6)[690:].shift(3 * 364, freq="D")
    kohmap.backfill(pd.concat([bars[:690], later]))
    change = later["close"].iloc[0] / bars["close"].iloc[689] - 1
    assert f"{change:+.1%}" in said(f"no trades between {day(bars, 689)} and")[0]
    assert kohmap.open().today(later.index[0]).day_change == pytest.approx(change)
    assert kohmap.open().today().p_stress < kohmap.open("plain").today().p_stress + 0.1


def test_an_old_fall_in_closes_is_assumed_to_be_a_split_until_it_is_declared(bars):
    kohmap.backfill(scale_from(bars, 650, 0.2)[["close"]], symbol="SBER")
    (notice,) = said("5:1 split is assumed")
    assert "-79.4%" in notice
    assert f"--no-split {day(bars, 650)}" in notice
    kohmap.backfill(splits={day(bars, 650): 5})
    assert said("adjusted for a 5:1 split")
    assert not said("assumed")


def test_a_gap_is_shown_as_traded_and_the_cards_command_counts_it(cli, bars):
    halved = scale_from(bars, 699, 0.53)
    card = kohmap.run(halved, symbol="SFIN", report=False).card
    assert card.day_change == pytest.approx(halved["close"].pct_change().iloc[-1])
    (notice,) = said("corporate action")
    assert f"{card.day_change:+.1%}" in notice
    assert cli(*notice.split("`")[1].split()[1:], "--direct").code == 0
    assert not said("corporate action")
    assert kohmap.open().today().var_1 > 2 * card.var_1


def test_a_suspended_share_keeps_the_figures_of_its_last_trade(bars):
    traded = kohmap.run(bars, store="plain", symbol="SBER", report=False).card
    days = pd.bdate_range(bars.index[-1], date.today() - timedelta(days=1))[1:]
    filled = pd.concat([bars, pd.DataFrame({"close": bars["close"].iloc[-1], "volume": 0}, days)])
    card = kohmap.run(filled, symbol="SBER", report=False).card
    assert replace(card, notices=()) == replace(traded, notices=())
    (notice,) = card.notices
    assert f"no trades since {day(bars, -1)}" in notice
    assert kohmap.open().today() == card
    assert said("no trades since", as_of=days[30])
    assert kohmap.open().what_if(move=0).date == days[0].date()


def test_a_short_history_is_named(bars):
    kohmap.backfill(bars)
    assert said("history is short", as_of=day(bars, 119))
    assert not said("history is short")


@pytest.mark.parametrize(("symbol", "notices"), [("SBER", 1), ("IMOEX", 0), ("CNYRUB_TOM", 0)])
def test_a_shares_gap_may_be_a_dividend(bars, symbol, notices):
    kohmap.backfill(scale_from(bars, 670, 0.9), symbol=symbol)
    assert len(said(f"{day(bars, 670)} is likely a dividend", as_of=day(bars, 675))) == notices
    assert not said("dividend", as_of=day(bars, 669))
    assert not said("dividend")


@pytest.mark.parametrize(
    ("row", "wild_rows", "low"),
    [(170, [170], 0.6), (170, [167, 168, 169], 0.85), (300, [300], 0.92)],
    ids=["a wild day", "a panic before", "a wide day in February"],
)
def test_news_is_no_dividend(bars, row, wild_rows, low):
    bars = scale_from(bars, row, 0.9)[row - 125 : row + 1]
    kohmap.backfill(bars, symbol="SBER", store="plain")
    assert said("likely a dividend", store="plain")
    bars.iloc[[wild - row - 1 for wild in wild_rows], 2] *= low
    kohmap.backfill(bars, symbol="SBER")
    assert not said("dividend")


@pytest.mark.parametrize(("other", "notices"), [("IMOEX", 0), ("GAZP", 0), ("SBERP", 1)])
def test_a_gap_that_the_market_made_is_no_dividend(bars, other, notices):
    kohmap.backfill(scale_from(bars, 130, 0.9)[:131], symbol="SBER")
    kohmap.ingest(bars[:131], symbol=other)
    assert said("likely a dividend")
    kohmap.ingest(scale_from(bars, 130, 0.94)[:131], symbol=other)
    assert len(said("likely a dividend")) == notices


def test_an_unfinished_last_day_is_provisional_and_not_published(bars):
    kohmap.backfill(bars[:-1], symbol="SBER")
    stamps = pd.date_range(f"{day(bars, -1)} 10:00", periods=2, freq="h")
    morning = pd.DataFrame({"date": stamps, "close": bars["close"].iloc[-2] * 1.01})
    assert "Provisional" in " ".join(kohmap.run(morning, report=False).card.notices)
    assert any("Provisional" in notice for notice in kohmap.open().summaries()[0].notices)
    assert kohmap.open().history(as_published=True).index[-1] == bars.index[-2]
    card = kohmap.run(bars, report=False).card
    assert not said("Provisional")
    assert kohmap.open().history(as_published=True)["p_calm"].iloc[-1] == card.p_calm


def test_a_second_series_that_has_ended_is_named(bars):
    Path("desk.toml").write_text("[features]\nindicators = ['RSI(14)', 'RVI:close']")
    kohmap.ingest(bars[:600], symbol="RVI")
    kohmap.backfill(bars, symbol="IMOEX", config="desk.toml")
    assert said(f"RVI ends on {day(bars, 599)}")
    assert not said("RVI", as_of=day(bars, 601))


def test_a_settings_file_that_is_not_the_chains_is_named(bars):
    for folder, text in {"a": "", "b": "[map]\nrows = 8", "c": "[map]\nrows = 8  # small"}.items():
        Path(folder).mkdir()
        Path(folder, "desk.toml").write_text(text)
    kohmap.backfill(bars, config="b/desk.toml")
    assert said("map.rows", config="a/desk.toml")
    other = kohmap.open(config="a/desk.toml")
    for supposed in (other.what_if(move=0), other.what_if()[0]):
        assert "map.rows" in supposed.notices[0]
    for config in ("b/desk.toml", "c/desk.toml", "desk"):
        assert not said("settings", config=config)


def test_a_stored_bar_of_the_future_is_named():
    (notice,) = stale_notices("SBER", date.today() + timedelta(days=5000), 14)
    assert "kohmap remove --from" in notice
