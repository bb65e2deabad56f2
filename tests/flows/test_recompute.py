"""While a chain is computed again, readers keep the last whole one."""

import shutil
from itertools import count
from pathlib import Path

import pytest

import kohmap
from kohmap.flows.steps import save, train
from tests.stores import day, snapshots

FIXTURES = Path(__file__).parents[1] / "fixtures"
OUTDATED = "These results are outdated"


def stop_midway(monkeypatch, work):
    """After two steps of 15 days each have been stored."""
    encode, turns = save.encode_maps, count()

    def interrupted(*maps):
        if next(turns) == 2:
            raise KeyboardInterrupt
        return encode(*maps)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "_SEGMENT_DAYS", 15)
        patch.setattr(save, "encode_maps", interrupted)
        work()


@pytest.fixture(params=["revision", "rebuild", "upgrade"])
def redo(request, cli, bars):
    """The options of a backfill that computes most of the store's chain again."""
    if request.param == "upgrade":
        shutil.copytree(FIXTURES / "format-2" / "store", "kohmap-store")
        kohmap.remove(config="tiny.week")
        Path("tiny.toml").write_text('preset = "short"\n[map]\nrows = 4\ncols = 5\n')
        return {"config": "tiny.toml"}
    kohmap.backfill(bars[:300], symbol="A")
    if request.param == "rebuild":
        return {"rebuild": True}
    revised = bars[150:151].copy()
    revised[["open", "high", "low", "close"]] *= 1.01
    kohmap.ingest(revised, symbol="A")
    return {}


def test_a_stopped_recompute_leaves_the_whole_chain_until_the_next_ends(cli, redo, monkeypatch):
    config = redo.get("config")
    choice, market = ["--config", config] if config else [], kohmap.open(config=config)
    before, last = market.history(), market.today().date
    shutil.copytree("kohmap-store", "unstopped")
    kohmap.backfill(store="unstopped", **redo)

    stop_midway(monkeypatch, lambda: kohmap.backfill(**redo))
    for command in ("today", "history", "verify"):
        result = cli(command, *choice)
        assert (result.code, "all is well" in result.out) == (0, False)
        assert OUTDATED in result.out + result.err, command
    assert cli("prune", "--yes").code == 0
    assert market.history().equals(before)
    assert market.today().date == last
    assert len(snapshots("kohmap-store", config=config)) == len(before)

    resumed = kohmap.backfill(config=config).updated[0]
    assert 0 < resumed.snapshots <= len(market.history()) - 30
    assert snapshots("kohmap-store", config=config) == snapshots("unstopped", config=config)
    assert market.notices() == []
    assert cli("prune", "--yes").code == 0
    assert "all is well" in cli("verify", "--sample", 2, *choice).out


@pytest.mark.parametrize("kind", ["run", "backfill"])
def test_a_run_of_a_few_days_leaves_no_shorter_chain(cli, redo, kind):
    config = redo.get("config")
    market = kohmap.open(config=config)
    days = market.history().index
    if kind == "run":
        kohmap.run(
            market.bars()[:130], symbol=market.today().symbol, config=config, as_of=days[-20]
        )
    else:
        kohmap.backfill(start=days[-25], end=days[-20], **redo)
    assert days.isin(market.history().index).all()
    assert market.notices() == []


@pytest.mark.parametrize("command", ["history", "zones", "evaluate", "cell 0 0", "export out"])
def test_readers_say_that_an_ingest_has_outdated_them(cli, bars, command):
    kohmap.backfill(bars[:400], symbol="A")
    assert "Warning" not in cli(*command.split()).err
    kohmap.ingest(bars[:401], symbol="A")
    assert f"The store has bars up to {day(bars, 400)}" in cli(*command.split()).err
