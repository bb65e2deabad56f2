"""Groups through the commands: from the settings, from files and from the (local) exchange."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import kohmap
from kohmap.data.source import SourceSettings
from kohmap.data.store.groups import Group, read_group
from kohmap.data.store.layout import Store
from kohmap.errors import InputError
from kohmap.flows import settings
from tests.iss_server import IssServer
from tests.stores import files

ROOT = Path(__file__).parents[2]
SHARES = ("AAAA", "BBBB", "CCCC", "DDDD")
SMALL = "[run]\nworkers = 1\n[map]\nrows = 4\ncols = 4\n"
BACKFILL = ("backfill", "--config", "desk.toml", "--direct")


def stored(name):
    return read_group(Store.at(), name)


@pytest.fixture
def exchange(cli, bars):
    """The index has enough bars for a map. Its members, with 20, wait."""
    with IssServer({"IMOEX": bars[:125]}) as server:
        server.members["IMOEX"] = dict.fromkeys(SHARES, 25)
        for share in SHARES:
            server.publish(share, bars[105:125], "shares", "TQBR")
        source = f'[source]\nurl = "{server.url}"\npause = 0\nretries = 0\n'
        Path("desk.toml").write_text(f'{SMALL}{source}[groups.IMOEX]\nindex = "IMOEX"')
        yield server


def asked_alone(exchange):
    found = (re.search(r"shares/securities/([A-Z]+)", path) for path, _ in exchange.requests)
    return {match[1] for match in found if match}


def test_the_readmes_line(cli, exchange, bars, prefect_server, monkeypatch):
    load, local = settings.load_settings, SourceSettings(url=exchange.url, pause=0)
    monkeypatch.setattr(
        "kohmap.flows.pipeline.load_settings",
        lambda config: replace(load(config), source=local, run=settings.RunSettings(workers=1)),
    )
    (line,) = {
        re.search(r"(?m)^\.venv/bin/kohmap (.*)", (ROOT / page).read_text("utf-8"))[1]
        for page in ("README.md", "README.ru.md")
    }
    exchange.members["IMOEX"] = {"AAAA": 75, "../B?C=1": 25}
    exchange.publish("AAAA", bars[:125] / 10, "shares", "TQBR")
    result = cli(*shlex.split(line))
    assert result.code == 0, result.err
    assert stored("IMOEX") == Group("IMOEX", ("AAAA", "../B?C=1"), (0.75, 0.25), "IMOEX")
    assert "No bars were found of ../B?C=1." in result.err
    assert not any("C" in query for _, query in exchange.requests)
    assert result.out == cli("today", "--group", "imoex").out


def test_members_are_resumed_updated_by_board_and_may_change(cli, exchange, bars):
    exchange.faults = dict.fromkeys(range(4, 100), 503)
    assert (cli(*BACKFILL).code, Store.at().symbols()) == (1, ["IMOEX"])
    exchange.faults = {}
    assert "IMOEX: 5 bars from" in cli(*BACKFILL).err

    for share in (*SHARES, "EEEE"):
        exchange.publish(share, bars[105:126], "shares", "TQBR")
    exchange.members["IMOEX"]["EEEE"], exchange.requests = 1, []
    assert "Joined the group IMOEX: EEEE." in cli(*BACKFILL).err
    assert asked_alone(exchange) == {"EEEE"}
    assert_frame_equal(kohmap.open(symbol="DDDD").bars(), bars[105:126], check_freq=False)

    # Bars that anything but a download has changed are checked by their own download.
    kohmap.remove(symbol="AAAA", end=bars.index[108])
    exchange.faults, exchange.requests = {0: 503}, []
    result = cli(*BACKFILL)
    assert (result.code, asked_alone(exchange)) == (0, {"AAAA"})
    assert "The 5 stored members serve" in result.err
    assert len(kohmap.open(symbol="AAAA").bars()) == 21

    exchange.faults, exchange.members["IMOEX"] = {}, {"AAAA": 100}
    assert "Left the group IMOEX: BBBB, CCCC, DDDD, EEEE." in cli(*BACKFILL).err
    assert len(kohmap.open(symbol="EEEE").bars()) == 21


def test_with_no_list_the_index_is_still_mapped(cli, exchange):
    exchange.members.clear()
    result = cli(*BACKFILL, "--symbol", "IMOEX", "--members")
    assert (result.code, Store.at().symbols()) == (2, ["IMOEX"])
    assert "lists no members of IMOEX" in result.err
    assert "needs an index as --symbol" in cli(*BACKFILL, "--members").err


@pytest.fixture
def folder(cli, bars):
    Path("prices").mkdir()
    for symbol, count in {"IMOEX": 122, "AAAA": 20, "OTHER": 20}.items():
        bars[:count].to_csv(f"prices/{symbol}.csv")
    Path("members.csv").write_text("index,ticker,weight\nIMOEX,AAAA,60\nIMOEX,NONE,40\nRTSI,X,9")
    Path("desk.toml").write_text(f'{SMALL}[groups.imoex]\nfile = "members.csv"\n')


@pytest.mark.parametrize(
    ("given", "others"),
    [(["prices"], ["OTHER"]), (["prices", "--symbol", "IMOEX", "--members"], []), ([], [])],
)
def test_a_group_from_a_file_is_read_from_a_folder(cli, folder, given, others):
    with Path("desk.toml").open("a") as desk:
        desk.write('[source]\npath = "prices"')
    result = cli(*BACKFILL, *given)
    assert (result.code, Store.at().symbols()) == (0, ["AAAA", "IMOEX", *others])
    assert stored("IMOEX") == Group("IMOEX", ("AAAA", "NONE"), (0.6, 0.4), "IMOEX")
    assert "No bars were found of NONE." in result.err


def test_a_reader_sees_the_settings_groups_before_a_run(folder):
    kohmap.ingest("prices")
    with Path("desk.toml").open("a") as desk:
        desk.write('[groups.RTSI]\nsymbols = ["rtsi", "other"]\n[groups.AAAA]\nsymbols = ["AAAA"]')
    assert kohmap.open(config="desk.toml", group="IMOEX").chosen == ("IMOEX", "AAAA")
    found = [kohmap.open(config="desk.toml", group=name).group for name in ("rtsi", "aaaa")]
    assert found == [Group("RTSI", ("OTHER",), None, "RTSI"), Group("AAAA", ("AAAA",))]


def test_upkeep_copes_with_groups(cli, folder):
    cli(*BACKFILL, "prices")
    path = Path("kohmap-store/groups/IMOEX.json")
    assert Store.at().owns(path)
    kohmap.remove(symbol="AAAA")
    assert (cli("prune", "--yes").code, cli("verify").code) == (0, 0)
    assert kohmap.open(group="IMOEX").chosen == ("IMOEX",)
    path.write_text("{")
    assert "IMOEX.json is damaged" in cli("verify").out
    assert cli("remove", "--group", "IMOEX", "--symbol", "IMOEX", "--yes").code == 2
    assert cli("remove", "--group", "imoex", "--yes").code == 0
    assert (path.exists(), Store.at().symbols()) == (False, ["IMOEX", "OTHER"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "give either"),
        ('symbols = ["A"]\nfile = "members.csv"', "give either"),
        ('symbols = "AAAA"', "is a list"),
        ("index = 5", "not by 5"),
        ('members = ["A"]', "unknown setting 'members'"),
        ('file = "absent.csv"', "absent.csv: No such file"),
        ('file = "members.csv"', "members of IMOEX, RTSI, but not of BANKS"),
    ],
)
def test_a_wrong_group_is_explained_and_nothing_is_stored(folder, table, cause):
    Path("desk.toml").write_text(f"[groups.banks]\n{table}")
    with pytest.raises(InputError, match=cause):
        kohmap.backfill("prices", config="desk.toml")
    assert not files(Path("kohmap-store"))
