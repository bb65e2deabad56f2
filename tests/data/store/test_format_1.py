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
from kohmap.model.settings import MODEL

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
        "cell 1 1",
        "compare 2010-07-01 2010-08-02",
    ):
        assert cli(*command.split(), "--config", FIXTURE / "tiny.toml").code == 0


def test_its_chain_goes_on(cli):
    before = kohmap.open(config="tiny").history()
    bars = kohmap.open().bars()[-1:]
    bars.index += pd.offsets.BDay()
    updated = kohmap.run(
        bars, symbol="SIMULATED", config=FIXTURE / "tiny.toml", report=False
    ).updated[0]
    assert updated.snapshots == (1 if MODEL == 1 else len(before) + 1)
    assert kohmap.open(config="tiny", run=10).history().equals(before)
