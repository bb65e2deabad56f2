from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pyarrow.csv
import pytest

import kohmap
from kohmap.data.store.layout import SeriesStore


def test_a_history_too_short_without_its_weekly_bars_says_that_they_were_left_out(cli, bars):
    pd.concat([bars[:600:5], bars[600:]]).to_csv("IMOEX.csv")
    result = cli("run", "IMOEX.csv", "--direct")
    assert result.code == 2
    assert "too short" in result.err
    assert "120 row(s): weekly" in result.err


@pytest.fixture
def folder(cli, bars):
    """Two good files, a young listing, and three files that are each wrong in another way."""
    Path("shares").mkdir()
    slip = bars[["close"]].copy()
    slip.iloc[300] *= 10
    files = {
        "T": bars[:200],
        "X5": bars[:130],
        "BAZA": bars[:30],
        "SLIP": slip,
        "WEEKLY": bars[::5],
    }
    for name, frame in files.items():
        frame.to_csv(f"shares/{name}.csv")
    Path("shares/BROKEN.csv").write_text("<html><body>Log in</body></html>")
    return Path("shares")


@pytest.mark.parametrize(
    ("command", "one_by_one"),
    [("ingest", True), ("run --direct --no-report", False), ("backfill --direct", True)],
)
def test_every_symbol_that_can_be_is_stored_and_the_others_are_listed(
    cli, folder, command, one_by_one
):
    result = cli(*command.split(), *(sorted(folder.iterdir()) if one_by_one else [folder]))
    assert result.code == 2
    listed = dict(line.split(": ", 1) for line in result.err.splitlines()[-3:])
    remedies = {"BROKEN": "download the file again", "SLIP": "--no-split", "WEEKLY": "Export daily"}
    assert [name for name in listed if remedies[name] in listed[name]] == list(remedies)
    assert sorted(path.name for path in Path("kohmap-store/symbols").iterdir()) == [
        "BAZA",
        "T",
        "X5",
    ]
    if command != "ingest":
        assert kohmap.open().symbols() == ["T", "X5"]


def test_python_gets_the_stored_part_with_an_input_error(folder):
    with pytest.raises(kohmap.InputError) as refusal:
        kohmap.ingest(folder)
    assert [one.symbol for one in refusal.value.outcome.ingested] == ["BAZA", "T", "X5"]


@pytest.mark.parametrize("source", [False, True])
def test_a_young_listing_waits_among_others_and_then_joins_them(cli, folder, bars, source):
    Path("desk.toml").write_text("symbols = ['T', 'BAZA']\nsource.path = 'shares'\nrun.workers = 1")
    files = [] if source else [folder / "T.csv", folder / "BAZA.csv"]
    command = ["run", "--direct", "--no-report", "--config", "desk.toml", *files]
    result = cli(*command)
    assert (result.code, "BAZA (desk): waiting" in result.err) == (0, True)
    assert len(kohmap.open(symbol="BAZA").bars()) == 30
    assert cli(*command, "--as-of", "2010-02-01").code == 2
    bars[:120].to_csv(folder / "BAZA.csv")
    assert cli(*command).code == 0
    assert kohmap.open().symbols() == ["BAZA", "T"]


def test_a_backfill_takes_every_stored_symbol_but_the_demos(cli, bars):
    for symbol in ("IMOEX", "SBER", "SIMULATED"):
        kohmap.ingest(bars[:130], symbol=symbol)
    Path("desk.toml").write_text("run.workers = 1")
    assert {one.symbol for one in kohmap.backfill(config="desk.toml").updated} == {"IMOEX", "SBER"}


@pytest.mark.parametrize("blank", ["--symbol", "--store", "--config", "--from"])
@pytest.mark.parametrize("text", ["", " "])
def test_a_blank_option_removes_nothing(cli, bars, blank, text):
    kohmap.ingest(bars, symbol="SBER")
    assert cli("remove", blank, text, "--yes").code == 2
    assert len(kohmap.open().bars()) == 700


def test_ingest_reads_each_stored_symbol_a_fixed_number_of_times(cli, bars, monkeypatch):
    Path("many").mkdir()
    for number in range(12):
        bars[:30].to_csv(f"many/share{chr(97 + number)}.csv")
    kohmap.ingest("many")
    read, record = [], SeriesStore.manifest
    monkeypatch.setattr(
        SeriesStore, "manifest", lambda *given: read.append(given) or record(*given)
    )
    kohmap.ingest("many")
    assert len(read) <= 3 * 12


def test_files_of_any_kind_are_opened_in_the_workers_and_joined_by_their_tickers(cli, bars):
    Path("many").mkdir()
    Path("desk.toml").write_text("run.workers = 2")
    names = [f"AAA{letter}" for letter in "ABCDEFGHIJ"]
    for name in names[2:]:
        bars[:30].to_csv(f"many/{name}.csv")
    bars[:30].to_parquet("many/AAAA.parquet")
    bars[:20].to_excel("many/AAAB.xlsx")
    bars[20:30].assign(ticker="AAAB").to_csv("many/ZZZZ.csv")
    assert "too short" in cli("backfill", "--direct", "--config", "desk.toml", "many").err
    for name in names:
        pd.testing.assert_frame_equal(kohmap.open(symbol=name).bars(), bars[:30], check_freq=False)


@pytest.mark.parametrize("shape", ["long", "wide"])
def test_a_file_that_serves_many_symbols_is_split_once(cli, bars, monkeypatch, shape):
    closes = pd.DataFrame({name: bars["close"][:130] * i for i, name in enumerate("PQR", 1)})
    closes = closes.add_prefix("AA").rename_axis(columns="ticker")
    (closes.stack().rename("close") if shape == "long" else closes).to_csv("all.csv")
    Path("desk.toml").write_text(
        f'symbols = {[*closes, "GONE"]}\n[source]\npath = "all.csv"\n[run]\nworkers = 1'
    )
    monkeypatch.setattr("pyarrow.csv.read_csv", read_csv := Mock(wraps=pyarrow.csv.read_csv))
    result = cli("run", "--config", "desk.toml", "--direct", "--no-report")
    assert read_csv.call_count == 1
    assert result.code == 2
    assert "GONE: " in result.err
    for symbol, close in closes.items():
        assert kohmap.open(symbol=symbol).bars()["close"].equals(close)
