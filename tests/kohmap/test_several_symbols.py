"""--symbol more than once, and a list of symbols in Python."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.cli import app
from kohmap.data.simulated import simulate_market
from tests.stores import files

TWO = ("--symbol", "ccc", "--symbol", "AAA")
TAKE_SEVERAL = {"today", "note", "history"}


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


def test_every_other_command_refuses_several_before_it_starts():
    for name in set(app.list_commands(None)) - TAKE_SEVERAL - {"demo"}:
        with pytest.raises(kohmap.InputError, match=f"{name}` takes one --symbol, not ccc, AAA"):
            app.get_command(None, name).make_context(name, list(TWO))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["history"], "add --all"),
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
