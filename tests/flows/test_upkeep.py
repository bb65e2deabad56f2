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
    kohmap.backfill(bars[:-1])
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


def test_a_sound_store_verifies_and_is_left_as_it_is(store, cli):
    before = files(store)
    result = cli("verify", "--sample", 1000)
    assert result.code == 0
    assert f"{len(snapshots(store))} snapshots recomputed: all is well" in result.out
    assert cli("prune", "--yes").out == "Nothing is superseded.\n"
    assert files(store) == before


@pytest.mark.parametrize(("error", "problems"), [(2e-7, 0), (0.01, 2)])
@pytest.mark.parametrize("part", ["map", "forecast"])
def test_recomputing_tells_a_wrong_snapshot_from_rounding(
    cli, bars, monkeypatch, part, error, problems
):
    right = Writer.save

    def wrong(writer, segment):
        days, maps = segment.days, segment.maps
        if part == "map":
            maps = replace(maps, prototypes=maps.prototypes + error)
        else:
            days = Day.table({"p_stress": days["p_stress"].to_numpy() + error}, days)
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
