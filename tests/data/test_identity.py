from pathlib import Path

import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import files

BARS = simulate_market(300, seed=1).bars
OTHER = simulate_market(300, seed=2).bars * 0.7


def stored_as(bars, name=None, **options):
    if name:
        bars.to_csv(name)
    (ingested,) = kohmap.ingest(name or bars, **options)
    return ingested.symbol


@pytest.fixture(autouse=True)
def _folder(cli):
    """Each test has an empty folder."""


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("RTSI.csv", "RTSI"),
        ("aeroflot.csv", "AEROFLOT"),
        ("Norilsk Nickel 2024.csv", "NORILSK NICKEL"),
        ("data.csv", "UNNAMED"),
        (None, "UNNAMED"),
    ],
)
def test_no_name_is_invented(name, symbol):
    assert stored_as(BARS, name) == symbol
    assert len(kohmap.open().bars()) == 300


def test_the_option_comes_before_the_ticker_and_that_before_the_files_name():
    assert stored_as(BARS.assign(ticker="SBER"), "GAZP.csv", symbol="lkoh") == "LKOH"
    assert stored_as(BARS.assign(ticker="SBER"), "GAZP.csv") == "SBER"


@pytest.mark.parametrize("name", ["RTSI_2024.csv", "rtsi.csv", "aeroflot.csv"])
def test_a_named_history_joins_no_other_series_even_at_its_level(name):
    stored_as(BARS[:200], symbol="IMOEX")
    assert stored_as(BARS[200:], name) != "IMOEX"


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        (None, slice(200, None)),
        ("data.csv", slice(0, 100)),
        ("monday.csv", slice(200, 201)),
        ("vendor.csv", slice(190, 205)),
    ],
)
def test_bars_that_plainly_continue_a_series_join_it(name, rows):
    stored_as(BARS[100:200], symbol="SBER")
    assert stored_as(BARS[rows], name) == "SBER"


@pytest.mark.parametrize(
    ("bars", "name"),
    [
        (OTHER[200:], "data.csv"),
        (OTHER[150:], None),
        (OTHER[200:201], "monday.csv"),
        (BARS[250:], None),
    ],
)
def test_other_nameless_bars_are_refused(bars, name):
    stored_as(BARS[:200], symbol="SBER")
    before = files(Path("kohmap-store"))
    with pytest.raises(kohmap.InputError, match=r"plainly continue.*SBER.*--symbol"):
        stored_as(bars, name)
    assert files(Path("kohmap-store")) == before


@pytest.mark.parametrize("first", ["sber", "SBER", "imoex"])
def test_files_named_in_lower_case_are_kept_apart(first):
    BARS.to_csv(f"{first}.csv")
    OTHER[50:].to_csv("gazp.csv")
    ingested = kohmap.ingest([f"{first}.csv", "gazp.csv"])
    assert {one.symbol: one.bars for one in ingested} == {first.upper(): 300, "GAZP": 250}


def test_two_updates_of_one_series_are_not_taken_for_two_instruments():
    stored_as(BARS[:200], symbol="SBER")
    BARS[200:202].to_csv("first.csv")
    BARS[202:204].to_csv("second.csv")
    with pytest.raises(kohmap.InputError, match="--symbol SBER"):
        kohmap.ingest(["first.csv", "second.csv"])
    assert kohmap.open().store.symbols() == ["SBER"]


def test_among_several_series_nameless_bars_can_only_continue_the_default_one():
    stored_as(BARS[:200], symbol="IMOEX")
    stored_as(OTHER[:200], symbol="GAZP")
    assert stored_as(BARS[200:]) == "IMOEX"
    with pytest.raises(kohmap.InputError, match="--symbol"):
        stored_as(OTHER[195:])


@pytest.mark.parametrize(
    ("name", "ticker"), [("GMKN", {}), ("gmkn", {}), ("data", {"ticker": "GMKN"})]
)
def test_a_source_of_another_instrument_is_refused(cli, bars, name, ticker):
    Path("feed").mkdir()
    bars.assign(**ticker).to_csv(f"feed/{name}.csv")
    Path("desk.toml").write_text("symbols = ['SBER']\n[source]\npath = 'feed'")
    result = cli("run", "--config", "desk.toml", "--direct")
    assert result.code == 2
    assert "GMKN" in result.err
    assert not Path("kohmap-store/symbols").exists()
