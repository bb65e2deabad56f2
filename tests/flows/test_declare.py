"""Lists of dividends and kinds, from the option to the store and the card."""

from pathlib import Path

import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import files, snapshots


@pytest.fixture(autouse=True)
def _folder(cli):
    """Each test has an empty folder."""


@pytest.fixture
def bars():
    """It pays a tenth on 2023-06-08 (T+2) and on 2023-08-11 (T+1), as div.csv says."""
    bars = simulate_market(185, seed=1, start="2022-12-05").bars.drop("2023-06-12")
    rows = []
    for ex_day, record in (("2023-06-08", "2023-06-12"), ("2023-08-11", "2023-08-13")):
        rows.append(f"ABCD,{record},{bars['close'].shift()[ex_day] / 10:.0f}")
        bars.loc[ex_day:, "open":"close"] *= 0.9
    write("div.csv", *rows)
    return bars


def write(name, *rows):
    Path(name).write_text("\n".join(["ticker,record_date,amount", *rows]))
    return name


def stored(symbol="ABCD"):
    reference = kohmap.open().store.series(symbol).state().reference
    return {str(one.day): one.amount for one in reference.dividends}


def said(word, as_of=None):
    return [notice for notice in kohmap.open().today(as_of).notices if word in notice]


def test_daily_runs_remember_the_list_and_equal_a_backfill(bars):
    kohmap.backfill(bars, store="whole", symbol="ABCD", dividends="div.csv")
    kohmap.backfill(bars[:"2023-06-06"], symbol="ABCD", dividends="div.csv")
    for day in ("06-07", "06-08", "06-09", "06-13", "08-10", "08-11", "08-14", "08-31"):
        (updated,) = kohmap.run(bars[: f"2023-{day}"], symbol="ABCD", report=False).updated
        assert not updated.notes
    assert snapshots("kohmap-store") == snapshots("whole")
    assert [one.kind for one in kohmap.open().chain().breaks] == ["dividend"] * 2
    assert kohmap.open().bars().equals(bars)
    card = kohmap.open().today("2023-08-11")
    assert card.day_change == pytest.approx(bars["close"].pct_change()["2023-08-11"])
    assert "10.0%" in said("went ex-dividend on 2023-08-11")[0]
    assert not said("likely")
    assert not kohmap.verify(sample=3)[0].problems


def test_a_list_for_stored_bars_redoes_only_the_days_from_its_first_dividend(cli, bars):
    kohmap.backfill(bars, symbol="ABCD")
    plain = snapshots("kohmap-store")
    assert "2 dividend(s) count" in cli("ingest", "--dividends", "div.csv").out
    assert said("dividends or kind changed")
    assert str(kohmap.backfill().updated[0].first) == "2023-06-08"
    assert not said("changed")
    before = files(Path("kohmap-store"))
    kohmap.backfill(dividends="div.csv")
    assert files(Path("kohmap-store")) == before
    assert cli("backfill", "--direct", "--dividends", "none").code == 0
    assert snapshots("kohmap-store") == plain


def test_the_card_and_what_if_know_of_a_coming_ex_day(bars):
    kohmap.backfill(bars[:"2023-08-10"], symbol="ABCD")
    (updated,) = kohmap.backfill(dividends=write("new.csv", "ABCD,2023-08-13,90")).updated
    assert (updated.snapshots, said("changed")) == (0, [])
    (notice,) = said("due to go ex-dividend on 2023-08-11: 90 a share")
    assert f"{90 / bars['close']['2023-08-10']:.1%}" in notice
    assert said("due to go", "2023-07-14")
    assert not said("due to go", "2023-07-13")
    assert "went ex-dividend" in kohmap.open().what_if(move=-0.1).notices[-1]
    assert "is left out" in kohmap.open().what_if(move=0).notices[-1]


def test_a_list_is_corrected_added_to_and_survives_a_removal(bars):
    kohmap.ingest(bars, symbol="ABCD", dividends="div.csv")
    first = stored()["2023-06-12"]
    (ingested,) = kohmap.ingest(dividends=write("fix.csv", "ABCD,2023-08-11,80"))
    assert stored() == {"2023-06-12": first, "2023-08-11": 80}
    assert "changes or lacks: 2023-08-13" in str(ingested)
    kohmap.ingest(dividends=write("old.csv", "ABCD,2023-02-01,2"), mode="append")
    kohmap.remove(start="2023-08-01")
    assert len(stored()) == 3
    kohmap.ingest(dividends="fix.csv", mode="replace")
    assert stored() == {"2023-08-11": 80}
    kohmap.ingest(dividends=write("cancel.csv", "ABCD,2023-08-11,0"))
    assert stored() == {}


def test_the_settings_list_serves_a_folder_and_a_nameless_one_only_one_symbol(bars):
    Path("desk/prices").mkdir(parents=True)
    for symbol in ("ABCD", "EFGH"):
        bars.to_csv(f"desk/prices/{symbol}.csv")
    Path("one.csv").write_text("date,amount\n2023-08-11,5")
    with pytest.raises(kohmap.InputError, match="has no tickers"):
        kohmap.ingest("desk/prices", dividends="one.csv")
    Path("div.csv").rename("desk/div.csv")
    Path("desk/desk.toml").write_text(
        'dividends = "div.csv"\n[source]\npath = "prices"\n[run]\nworkers = 1'
    )
    kohmap.backfill(config="desk/desk.toml", end="2023-05-31")
    assert (len(stored()), stored("EFGH")) == (2, {})
    for refused in ({"dividends": "one.csv"}, {"dividends": "none"}, {"kind": "index"}):
        for command in (kohmap.ingest, kohmap.backfill):
            with pytest.raises(kohmap.InputError, match="--symbol"):
                command(**refused)
    with pytest.raises(kohmap.InputError, match="none of EFGH"):
        kohmap.ingest(symbol="EFGH", dividends="desk/div.csv")
    kohmap.ingest(symbol="EFGH", dividends="one.csv")
    assert stored("EFGH") == {"2023-08-11": 5}


def test_a_listed_halving_of_closes_is_not_asked_about(bars):
    closes = bars[["close"]].copy()
    closes.iloc[-1] /= 2
    with pytest.raises(kohmap.InputError, match="cannot tell a split"):
        kohmap.ingest(closes, symbol="ABCD")
    row = f"ABCD,{closes.index[-1].date()},{closes['close'].iloc[-1]}"
    (ingested,) = kohmap.ingest(closes, symbol="ABCD", dividends=write("half.csv", row))
    assert "1 dividend(s) count" in str(ingested)


def test_the_kind_overrules_the_name_and_is_remembered(cli, bars):
    bars.to_csv("aeroflot.csv")
    assert "--kind" in cli("backfill", "aeroflot.csv", "--direct").err
    assert not said("dividend")
    assert cli("ingest", "--kind", "share").code == 0
    kohmap.backfill()
    assert said("2023-08-11 is likely a dividend")
    assert "likely a dividend" in kohmap.open().what_if(move=0).notices[-1]
    assert kohmap.verify(sample=2)[0].recomputed == 2
    bars.loc["2023-07-03":, "open":"close"] /= 10
    assert "10:1 split" in str(kohmap.ingest(bars, symbol="IMOEX", kind="other")[0])
    with pytest.raises(kohmap.InputError, match="too far for an index"):
        kohmap.ingest(symbol="IMOEX", kind="index")
    with pytest.raises(kohmap.InputError, match="one of share, index, other"):
        kohmap.ingest(symbol="IMOEX", kind="stock")
