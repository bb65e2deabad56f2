import json
import shutil

import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import files

BARS = simulate_market(560, seed=4).bars
LAST = BARS["close"].iloc[-1]
NEXT_DAY = BARS.index[-1] + pd.offsets.BDay()
MINE = """
[features]
indicators = ["RSI(14)", "ATR(14)/close", "OTHER:volatility(20)"]
[map]
rows = 6
cols = 7
[regime]
labels = "labels.csv"
"""


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("what-if")
    (folder / "mine.toml").write_text(MINE)
    labels = pd.DataFrame({"date": BARS.index[100::5], "label": "one"})
    labels.loc[::3, "label"] = "other"
    labels.to_csv(folder / "labels.csv", index=False)
    kohmap.ingest(simulate_market(570, seed=5).bars, store=folder / "kohmap-store", symbol="OTHER")
    for config in ("default", "textbook", folder / "mine.toml"):
        kohmap.backfill(BARS, store=folder / "kohmap-store", symbol="A", config=config)
    return folder


@pytest.fixture(autouse=True)
def _copy(desk, cli, tmp_path):
    shutil.copytree(desk, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("config", ["default", "textbook", "mine.toml"])
def test_it_equals_the_card_of_a_real_bar_and_stores_nothing(cli, tmp_path, config):
    close, before = round(0.93 * LAST, 2), files(tmp_path)
    supposed = json.loads(cli("what-if", "--close", close, "--config", config, "--json").out)
    assert files(tmp_path) == before

    bar = pd.DataFrame({"date": [NEXT_DAY], "close": [close]})
    kohmap.run(bar, symbol="A", config=config, report=False)
    assert supposed == json.loads(cli("today", "--config", config, "--json").out)


def test_a_move_is_a_close_however_it_is_written(cli):
    card = kohmap.open().what_if(close=LAST * (1 - 0.055))
    assert card == kohmap.open().what_if(move=-0.055)
    for move in ("-5.5%", "−5,5 %", "-5.5"):
        assert json.loads(cli("what-if", "--move", move, "--json").out)["var_1"] == card.var_1
    assert cli("what-if", "--move", "-5.5%").out.startswith("What if A closed at")


def test_the_ladder_holds_the_cards_figures(cli):
    scenarios = {scenario.move: scenario for scenario in kohmap.open().what_if()}
    assert scenarios[-0.05].volatility == kohmap.open().what_if(move=-0.05).volatility
    assert scenarios[-0.1].var_1 > scenarios[-0.05].var_1 > scenarios[0].var_1
    assert scenarios[-0.1].col < scenarios[0.1].col
    assert "-10%" in cli("what-if").out


def test_a_halving_is_a_move_and_no_split():
    assert kohmap.open().what_if(move=-0.5).day_change == pytest.approx(-0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--close 0", "too far"),
        ("--close nan", "too far"),
        ("--move -100%", "too far"),
        ("--move down", "not a move"),
        ("--close 1000 --move 1%", "not both"),
        ("--config mine", "your labels"),
    ],
)
def test_what_cannot_be_supposed_is_refused(cli, arguments, message):
    result = cli("what-if", *arguments.split())
    assert (result.code, message in result.err) == (2, True)


def test_it_is_refused_after_a_revision_that_the_chain_has_not_seen(cli):
    kohmap.ingest(BARS[-5:-4] * 1.01, symbol="A")
    assert "revised" in cli("what-if").err
