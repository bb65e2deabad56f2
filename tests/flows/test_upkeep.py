import shutil
from dataclasses import replace

import pytest

import kohmap
from kohmap.data.store.schema import Day
from kohmap.flows.steps.save import Segment, Writer
from tests.stores import files, snapshots


@pytest.fixture
def store(cli, tmp_path, bars):
    """Runs 1 and 2 are a backfill, 3 and 4 one more day."""
    bars.to_csv("bars.csv")
    kohmap.backfill(bars[:-1], symbol="IMOEX")
    kohmap.run(bars, report=False)
    return tmp_path / "kohmap-store"


def step(store, run):
    (folder,) = store.glob(f"symbols/IMOEX/runs/*-run{run}")
    return folder


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0x01
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def test_a_sound_store_verifies_and_is_left_as_it_is(cli, tmp_path, bars):
    kohmap.backfill(bars[:199], symbol="IMOEX")
    kohmap.run(bars[:200], report=False)
    store = tmp_path / "kohmap-store"
    before = files(store)
    result = cli("verify", "--sample", 1000)
    assert result.code == 0
    assert f"{len(snapshots(store))} snapshot(s) recomputed: all is well" in result.out
    assert cli("prune", "--yes").out == "Nothing is superseded.\n"
    assert files(store) == before


def test_many_samples_of_several_symbols_are_each_reported_under_their_own(cli, tmp_path, bars):
    for symbol in ("AAA", "BBB", "CCC"):
        kohmap.backfill(bars, symbol=symbol)
    truncate(next(tmp_path.glob("kohmap-store/symbols/BBB/runs/*/maps.parquet")))
    found = [(one.symbol, one.recomputed, len(one.problems)) for one in kohmap.verify(sample=30)]
    assert found == [("AAA", 30, 0), ("BBB", 0, 1), ("CCC", 30, 0)]


@pytest.mark.parametrize(("error", "problems"), [(2e-7, 0), (0.01, 2)])
@pytest.mark.parametrize("part", ["map", "p_stress", "var_1", "volatility_high", "price_low"])
def test_recomputing_tells_a_wrong_snapshot_from_rounding(
    cli, bars, monkeypatch, part, error, problems
):
    right = Writer.save

    def wrong(writer, segment):
        days, maps = segment.days, segment.maps
        if part == "map":
            maps = replace(maps, prototypes=maps.prototypes + error)
        else:
            unit = days["close"].to_numpy() if part == "price_low" else 1
            days = Day.table({part: days[part].to_numpy() + error * unit}, days)
        right(writer, Segment(days, maps))

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "save", wrong)
        kohmap.backfill(bars, symbol="IMOEX")
    assert cli("verify").code == 0
    result = cli("verify", "--sample", 2)
    assert (result.code, result.out.count("comes out differently")) == (problems > 0, problems)


@pytest.mark.parametrize("damage", [flip, truncate, lambda path: path.unlink()])
@pytest.mark.parametrize(
    ("run", "name", "remedy"),
    [
        (1, "bars.parquet", "ingest FILE --replace"),
        (1, "run.json", "prune"),
        (2, "maps.parquet", "backfill --rebuild"),
        (2, "days.parquet", "backfill --rebuild"),
        (2, "inputs.parquet", "backfill --rebuild"),
        (2, "published.parquet", "backfill --rebuild"),
        (2, "run.json", "prune"),
        (4, "run.json", "delete the folder"),
    ],
)
def test_a_damaged_file_is_named_and_its_remedy_works(store, cli, damage, run, name, remedy):
    sound, path = snapshots(store), step(store, run) / name
    damage(path)
    result = cli("verify")
    assert result.code == 1
    assert str(path) in result.out
    assert remedy in result.out
    assert cli("today").code in (0, 2)

    if remedy == "delete the folder":
        shutil.rmtree(path.parent)
        remedy = "backfill"
    words = remedy.replace("FILE", "bars.csv").split()
    assert cli(*words, *(["--direct"] if "backfill" in words else [])).code == 0
    assert cli("prune", "--yes").code == 0
    assert cli("verify").code == cli("runs").code == 0
    assert snapshots(store) == sound


@pytest.mark.parametrize(
    ("run", "remedy"),
    [(1, "ingest bars.csv --replace"), (2, "backfill --rebuild --direct"), (3, "prune")],
)
def test_a_missing_step_is_found_and_its_remedy_works(store, cli, bars, run, remedy):
    if run == 3:  # so that nothing current needs it
        kohmap.run(
            bars.assign(volume=bars["volume"].where(bars.index < "2012-09", 1)),
            report=False,
            mode="replace",
        )
    sound, folder = snapshots(store), step(store, run)
    shutil.rmtree(folder)
    result = cli("verify")
    assert result.code == 1
    assert folder.name.partition("-")[0] in result.out
    assert f"kohmap {remedy.split()[0]}" in result.out
    assert cli(*remedy.split()).code == cli("prune", "--yes").code == 0
    assert cli("verify").code == cli("runs").code == 0
    assert snapshots(store) == sound


def test_an_old_report_is_redrawn_whatever_its_file_time(cli, bars, tmp_path):
    kohmap.run(bars[:-30], symbol="IMOEX")
    kohmap.run(bars, report=False)
    report = tmp_path / "kohmap-store/symbols/IMOEX/report-default.html"
    old = report.read_text("utf-8")
    report.touch()
    kohmap.run(bars)
    assert "2012-09-07" not in old
    assert "2012-09-07" in report.read_text("utf-8")


def test_remove_asks_first(store, cli):
    before = files(store)
    result = cli("remove", "--from", "2012-09-03")
    assert "5 bar(s) from 2012-09-03 to 2012-09-07 will be withdrawn" in result.out
    assert "Nothing was removed" in result.out
    assert files(store) == before


@pytest.mark.parametrize(("first", "last"), [(690, 699), (600, 601), (0, 20)])
def test_after_removing_bars_a_run_gives_what_a_store_without_them_has(store, bars, first, last):
    card = kohmap.open().today()
    kohmap.remove(start=bars.index[first], end=bars.index[last])
    kept = bars.drop(bars.index[first : last + 1])
    assert kohmap.open().bars().equals(kept)
    now = kohmap.open().today()
    assert now.date == kept.index[-1].date()
    assert any("revised" in notice for notice in now.notices) == (last < 699)
    assert kohmap.open(run=4).today() == card
    kohmap.backfill()
    kohmap.backfill(kept, store="fresh")
    assert snapshots(store) == snapshots("fresh")
    assert not kohmap.verify()[0].problems


def test_a_chain_goes_with_the_bars_of_all_its_snapshots(store, cli, bars):
    kohmap.remove(start=bars.index[100])
    assert "no snapshots" in cli("today").err
    assert cli("verify", "--sample", 1).code == cli("today", "--run", 4).code == 0


def test_a_removed_chain_or_symbol_stays_readable_until_pruned(store, cli, bars):
    kohmap.backfill(config="short")
    assert cli("remove", "--config", "short", "--yes").code == 0
    assert cli("today", "--config", "short").code == 2
    assert cli("today", "--config", "short", "--run", 5).code == cli("today").code == 0

    assert "all 700 bars and 1 chain(s)" in cli("remove", "--yes").out
    assert cli("today").code == cli("remove", "--yes").code == 2
    assert cli("today", "--run", 4).code == 0
    assert [run.kind for run in kohmap.open().runs()][-2:] == ["remove", "remove"]
    assert cli("prune", "--yes").code == cli("verify").code == 0
    assert not list(store.rglob("*.parquet"))
    assert kohmap.run(bars, symbol="SBER", report=False).card.date == kohmap.open().today().date
    assert kohmap.ingest(bars * 3, symbol="IMOEX")[0].added == 700


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say which series with --symbol: IMOEX, SBER"),
        ("--symbol GAZP", "has no GAZP"),
        ("--symbol SBER --config short", "no chain named 'short'"),
        ("--symbol SBER --config short --from 2012-01-01", "one or the other"),
        ("--symbol SBER --from 2020-01-01", "no bar from 2020-01-01"),
        ("--symbol SBER --from 2012-01-01 --to 2011-01-01", "is after --to"),
    ],
)
def test_remove_guesses_nothing(cli, bars, tmp_path, options, message):
    for symbol in ("IMOEX", "SBER"):
        kohmap.ingest(bars, symbol=symbol)
    before = files(tmp_path)
    result = cli("remove", "--yes", *options.split())
    assert result.code == 2
    assert message in result.err
    assert files(tmp_path) == before


def test_prune_says_what_will_go_and_keeps_the_rest(store, cli, bars):
    kohmap.backfill(config="short")
    published = cli("history", "--as-published").out
    bars.iloc[100, :4] *= 1.02
    kohmap.backfill(bars)
    current, short, before = snapshots(store), snapshots(store, config="short"), files(store)

    assert "from run(s) 2, 4." in cli("prune").out
    assert cli("prune", "--config", "short", "--yes").out == "Nothing is superseded.\n"
    assert files(store) == before
    assert cli("today", "--run", 2).code == 0

    assert cli("prune", "--yes").out.endswith("Deleted.\n")
    assert not (step(store, 2) / "maps.parquet").exists()
    assert "prune" in cli("today", "--run", 2).err
    assert (snapshots(store), snapshots(store, config="short")) == (current, short)
    assert cli("history", "--as-published").out == published
    assert cli("bars", "--run", 1).code == cli("verify").code == 0
    assert cli("prune").out == "Nothing is superseded.\n"
