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
    kohmap.backfill(bars, store="plain")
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
    assert said(f"no bars between {day(bars, 689)} and")
    assert kohmap.open().today().p_stress < kohmap.open("plain").today().p_stress + 0.1


@pytest.mark.parametrize(("symbol", "notices"), [("SBER", 1), ("IMOEX", 0), ("CNYRUB_TOM", 0)])
def test_a_shares_gap_may_be_a_dividend(bars, symbol, notices):
    kohmap.backfill(scale_from(bars, 670, 0.9), symbol=symbol)
    assert len(said(f"{day(bars, 670)} may be a dividend", as_of=day(bars, 675))) == notices
    assert not said("dividend", as_of=day(bars, 669))
    assert not said("dividend")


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
