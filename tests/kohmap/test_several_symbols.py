"""--symbol more than once, and a list of symbols in Python."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.cli import app
from kohmap.data.simulated import simulate_market
from kohmap.views.text.breaches import p_value
from tests.stores import files

TWO = ("--symbol", "ccc", "--symbol", "AAA")
TAKE_SEVERAL = {"today", "note", "history", "evaluate", "breadth"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("several")
    for seed, symbol in enumerate(("AAA", "BBB", "CCC")):
        bars = simulate_market(500, seed=seed).bars
        kohmap.backfill(bars, store=store, symbol=symbol, config="short")
    return store


@pytest.fixture(autouse=True)
def _in_store(store, monkeypatch):
    monkeypatch.setenv("KOHMAP_STORE", str(store))


def test_the_chosen_symbols_come_in_their_order_and_once(cli):
    cards = json.loads(cli("today", *TWO, "--symbol", "CCC", "--json").out)
    assert [card["symbol"] for card in cards] == ["CCC", "AAA"]
    table = pd.read_csv(io.StringIO(cli("history", "--all", *TWO).out))
    assert [*table["symbol"].unique()] == ["CCC", "AAA"]
    assert kohmap.open(symbol=["aaa"]).today() == kohmap.open(symbol="AAA").today()


def test_a_note_of_some_symbols_is_not_the_stores_own(cli, store, tmp_path):
    before, path = files(store), Path(cli("note", *TWO).out.strip())
    assert (path.parent, files(store)) == (tmp_path, before)
    page = path.read_text("utf-8")
    assert [name for name in ("AAA", "BBB", "CCC") if f"<span>{name}" in page] == ["AAA", "CCC"]


def test_evaluate_gives_each_symbol_a_row_of_its_own_scorecard(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    span = ("--from", "2010-10-01", "--to", "2011-06-30")
    rows = json.loads(cli("evaluate", *span, "--json").out)
    assert [row["symbol"] for row in rows] == ["AAA", "BBB", "CCC"]
    whole = json.loads(cli("evaluate", *span, "--symbol", "CCC", "--json").out)
    assert rows[2]["record"] == whole["record"]
    entries = ["CCC", str(whole["days"]), f"{whole['record']['skill']:.2f}"]
    for side in ("long", "short"):
        count, light = rows[2][side], rows[2][side]["traffic_light"]
        assert count == whole["risk"][side]
        entries += [f"{count['breaches'] / count['days']:.1%}", p_value(count["binomial"])]
        entries += [light["colour"], f"{light['breaches']}/{light['days']}"]
    lines = cli("evaluate", *span, *TWO).out.splitlines()
    assert lines[2].split() == entries
    assert lines[3].startswith("AAA")


def test_evaluate_goes_on_past_a_damaged_symbol_and_an_empty_span(cli, store, tmp_path):
    shutil.copytree(store, copy := tmp_path / "copy")
    for file in copy.glob("symbols/AAA/runs/*/days.parquet"):
        file.write_bytes(b"spoilt")
    shown = cli("evaluate", "--store", copy, "--to", "2001-01-01").out
    assert [line.split() for line in shown.splitlines()[2:4]] == [["BBB", "0"], ["CCC", "0"]]
    assert "AAA is left out." in shown


def test_every_other_command_refuses_several_before_it_starts():
    for name in set(app.list_commands(None)) - TAKE_SEVERAL - {"demo"}:
        with pytest.raises(kohmap.InputError, match=f"{name}` takes one --symbol, not ccc, AAA"):
            app.get_command(None, name).make_context(name, list(TWO))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["history"], "add --all"),
        (["evaluate", "--from", "2011-01-01", "--to", "2010-01-01"], "later than --to"),
        (["today", "--symbol", "TYPO"], "has no TYPO."),
        (["today", "--run", 1], "--run takes one symbol, not CCC, AAA."),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(cli, command, cause):
    refused = cli(*command, *TWO)
    assert (refused.code, refused.out) == (2, "")
    assert cause in refused.err


def test_python_refuses_several_for_one_and_an_empty_list():
    market = kohmap.open(symbol=["AAA", "BBB"])
    for method in (market.today, market.bars, market.evaluate, market.what_if):
        with pytest.raises(kohmap.InputError, match="takes one symbol, not AAA, BBB"):
            method()
    with pytest.raises(kohmap.InputError, match="empty"):
        kohmap.open(symbol=[])
