"""Stores that releases wrote from a simulated market. Every later release must open them.

Never write a fixture again. Format 1's, by 0.1.0, holds a backfill, daily runs, a revision and a
second chain. Format 2's is that store after 0.2.0 upgraded it, and added a split, a removal and a
provisional day. Format 3's has a split, a day without trades, and a rebuild that was stopped.
Format 4's has a declared kind, a paid and a coming dividend, a group and a basket. Format 5's, by
0.3.0, has a dividend, a group, and a basket whose holdings are older than a member's split.
"""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.data.store.manifest import FORMAT

FIXTURES = Path(__file__).parents[2] / "fixtures"
SETTINGS = FIXTURES / "format-1" / "tiny.toml"
only_format_1 = pytest.mark.parametrize("fixture", ["format-1"], indirect=True)


@pytest.fixture(params=[f"format-{number}" for number in range(1, FORMAT + 1)])
def fixture(request, cli):
    shutil.copytree(FIXTURES / request.param / "store", "kohmap-store")
    return FIXTURES / request.param


def assert_prints(cli, command, expected):
    then, now = pd.read_csv(expected), pd.read_csv(io.StringIO(cli(*command.split()).out))
    pd.testing.assert_frame_equal(now[then.columns], then, check_exact=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("bars", "bars.csv"),
        ("history --config tiny", "history.csv"),
        ("history --config tiny --as-published", "published.csv"),
        ("history --config tiny.week", "week.csv"),
    ],
)
def test_it_gives_what_it_gave(cli, fixture, command, expected):
    assert_prints(cli, command, fixture / expected)


@pytest.mark.parametrize(
    ("fixture", "run", "expected"),
    [
        ("format-1", 6, "format-1/before-revision.csv"),
        ("format-2", 6, "format-1/before-revision.csv"),
        ("format-2", 18, "format-2/before-removal.csv"),
    ],
    indirect=["fixture"],
)
def test_earlier_runs_stay_readable(cli, fixture, run, expected):
    assert_prints(cli, f"history --config tiny --run {run}", FIXTURES / expected)


def test_its_maps_are_whole(cli, fixture):
    cli("export", ".", "--config", "tiny")
    for name in ("map.csv", "assignments.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv(fixture / name))


def test_every_reading_command_works(cli, fixture):
    runs = {"format-1": 10, "format-2": 23, "format-3": 10, "format-4": 9, "format-5": 18}
    assert len(json.loads(cli("runs", "--json").out)) == runs[fixture.name]
    for command in (
        "today",
        "verify",
        "evaluate",
        "report",
        "note",
        "cell 1 1",
        "compare 2010-07-01 2010-08-02",
    ):
        assert cli(*command.split(), "--config", SETTINGS).code == 0


@only_format_1
def test_the_next_run_starts_a_new_chain_and_keeps_the_old(cli, fixture):
    old = kohmap.open(config="tiny")
    history, published = old.history(), old.history(as_published=True)
    bar = old.bars()[-1:]
    bar.index += pd.offsets.BDay()
    outcome = kohmap.run(bar, symbol="SIMULATED", config=SETTINGS)

    assert all("another model" in str(updated) for updated in outcome.updated)
    assert outcome.updated[0].snapshots == len(history) + 1
    assert old.history()[["zone", "var_1"]].notna().all(axis=None)
    assert kohmap.open(config="tiny", run=10).history().equals(history)
    assert kohmap.open(config="tiny", run=10).today().zone is None
    now = old.history(as_published=True)
    pd.testing.assert_frame_equal(now[:-1], published)
    assert now["zone"].notna().tolist() == [False] * len(published) + [True]
    assert json.loads(Path("kohmap-store/kohmap.json").read_text()) == {"format": FORMAT}

    assert cli("prune", "--yes").code == cli("verify", "--sample", 3).code == 0
    assert old.history(as_published=True).equals(now)


@only_format_1
def test_what_if_asks_for_the_new_chain_first(cli, fixture):
    result = cli("what-if", "--config", "tiny")
    assert (result.code, "earlier release" in result.err) == (2, True)


@pytest.mark.parametrize("fixture", ["format-2"], indirect=True)
def test_a_run_finishes_the_provisional_day_and_keeps_the_split(fixture):
    market = kohmap.open(config="tiny")
    assert market.today().provisional
    card = kohmap.run(market.bars()[-1:], symbol="SIMULATED", config=SETTINGS, report=False).card
    assert not card.provisional
    assert market.chain().inputs["adjustment"][-1].as_py() == 2


@pytest.mark.parametrize("fixture", ["format-3"], indirect=True)
def test_a_backfill_finishes_the_stopped_rebuild(fixture):
    market = kohmap.open(config="tiny")
    days = market.history().index
    assert "being computed again" in market.notices()[0]
    kohmap.backfill(config=SETTINGS)
    assert (market.notices(), market.history().index.equals(days)) == ([], True)


@pytest.mark.parametrize("fixture", ["format-4"], indirect=True)
def test_dividends_groups_and_baskets_are_whole(cli, fixture):
    assert_prints(cli, "history --config tiny --symbol SIM-FUND", fixture / "basket.csv")
    chain = kohmap.open(config="tiny").chain()
    assert [(str(one.day), one.amount) for one in chain.dividends] == [
        ("2010-08-02", 92),
        ("2010-09-01", 20),
    ]
    assert kohmap.open(config="tiny", group="BOTH").symbols() == ["SIMULATED", "SIM-OTHER"]
    held = kohmap.open(config="tiny", symbol="SIM-FUND").today().basket.members
    assert {one.symbol: one.weight > 0 for one in held} == {"SIMULATED": True, "SIM-OTHER": False}


@pytest.mark.parametrize("fixture", ["format-5"], indirect=True)
def test_held_quantities_keep_their_dates(cli, fixture):
    assert_prints(cli, "history --config tiny --symbol SIM-FUND", fixture / "basket.csv")
    fund = kohmap.open(config="tiny", symbol="SIM-FUND")
    assert fund.locate()[1].reference.basket.as_of["SIM-OTHER"] == "2010-08-19"
    assert [round(one.weight, 3) for one in fund.today().basket.members] == [0.685, -0.315]
