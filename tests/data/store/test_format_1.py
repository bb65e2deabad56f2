"""A store that release 0.1.0 wrote from the simulated market. Every later release must open it.

Never write the fixture again. It holds a backfill, daily runs, a revision and a second chain.
"""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.data.store.records import FORMAT

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture(autouse=True)
def store(cli):
    shutil.copytree(FIXTURE / "store", "kohmap-store")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("bars", "bars.csv"),
        ("history --config tiny", "history.csv"),
        ("history --config tiny --as-published", "published.csv"),
        ("history --config tiny --run 6", "before-revision.csv"),
        ("history --config tiny.week", "week.csv"),
    ],
)
def test_it_gives_what_it_gave(cli, command, expected):
    then = pd.read_csv(FIXTURE / expected)
    now = pd.read_csv(io.StringIO(cli(*command.split()).out))
    pd.testing.assert_frame_equal(now[then.columns], then, check_exact=True)


def test_its_maps_are_whole(cli):
    cli("export", ".", "--config", "tiny")
    for name in ("map.csv", "assignments.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv(FIXTURE / name))


def test_every_reading_command_works(cli):
    assert len(json.loads(cli("runs", "--json").out)) == 10
    for command in (
        "today",
        "verify",
        "evaluate",
        "report",
        "note",
        "cell 1 1",
        "compare 2010-07-01 2010-08-02",
    ):
        assert cli(*command.split(), "--config", FIXTURE / "tiny.toml").code == 0


def test_the_next_run_starts_a_new_chain_and_keeps_the_old(cli):
    old = kohmap.open(config="tiny")
    history, published = old.history(), old.history(as_published=True)
    bar = old.bars()[-1:]
    bar.index += pd.offsets.BDay()
    outcome = kohmap.run(bar, symbol="SIMULATED", config=FIXTURE / "tiny.toml")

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


def test_what_if_asks_for_the_new_chain_first(cli):
    result = cli("what-if", "--config", "tiny")
    assert (result.code, "earlier release" in result.err) == (2, True)
