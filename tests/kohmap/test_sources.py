"""Bars through the commands: from the exchange (a local server), and from damaged files."""

import json
import random
from pathlib import Path

import pytest

import kohmap
from tests.iss_server import IssServer
from tests.stores import day, files, snapshots

RUN = ("run", "--symbol", "IMOEX", "--config", "desk.toml", "--direct", "--no-report")


@pytest.fixture
def exchange(cli, bars):
    with IssServer({"IMOEX": bars[:690]}) as server:
        Path("desk.toml").write_text(f'[source]\nurl = "{server.url}"\npause = 0\nretries = 1\n')
        yield server


def test_a_run_downloads_only_what_the_store_lacks(cli, exchange, bars, tmp_path):
    assert "690 added" in cli(*RUN).err
    before = files(tmp_path)
    assert "up to date" in cli(*RUN).err
    assert files(tmp_path) == before

    bars.iloc[689, :4] *= 1.01
    exchange.publish("IMOEX", bars)
    exchange.requests.clear()
    result = cli(*RUN, "--json")
    assert "10 added, 1 revised" in result.err
    assert len(exchange.requests) <= 4
    assert json.loads(result.out)["date"] == day(bars, -1)
    kohmap.backfill(bars, store="from-a-frame")
    assert snapshots("kohmap-store") == snapshots("from-a-frame")


@pytest.mark.parametrize("fault", [503, "html", "reset"])
def test_a_failed_download_shows_no_card_and_says_how_to_use_a_file(cli, exchange, tmp_path, fault):
    cli(*RUN)
    before, exchange.always = files(tmp_path), fault
    result = cli(*RUN)
    assert (result.code, result.out) == (1, "")
    assert "kohmap run" in result.err
    assert files(tmp_path) == before


def test_an_exchange_that_is_down_is_not_asked_for_every_symbol(cli, exchange):
    settings = Path("desk.toml")
    settings.write_text(f"symbols = {json.dumps(list('ABCDEFG'))}\n{settings.read_text()}")
    exchange.always = 503
    result = cli("run", "--config", "desk.toml", "--direct")
    assert (result.code, result.err.count("Not tried")) == (1, 4)
    assert len(exchange.requests) == 3 * 2


def test_a_store_that_is_ahead_of_the_exchange_is_a_quiet_success(cli, exchange, bars):
    kohmap.ingest(bars, symbol="IMOEX")
    result = cli(*RUN)
    assert result.code == 0
    assert day(bars, -1) in result.out


def test_a_second_series_is_downloaded_too(cli, exchange, bars):
    exchange.publish("RVI", bars[:690] / 40)
    with Path("desk.toml").open("a") as settings:
        settings.write('[features]\nindicators = ["RVI:close"]')
    assert cli(*RUN).code == 0
    assert len(kohmap.open(symbol="RVI").bars()) == 690


def test_an_index_a_currency_a_share_and_a_file_share_a_desk(cli, exchange, bars):
    exchange.publish("CNYRUB_TOM", bars[:150] / 100, "selt", "CETS")
    exchange.publish("SBER", bars[:160] / 10, "shares", "TQBR")
    (bars[:170] * 2).to_csv("fund.csv")
    Path("desk.toml").write_text(
        'preset = "short"\nsymbols = ["IMOEX", "CNYRUB_TOM", "SBER", "FUND"]\n'
        f'{Path("desk.toml").read_text()}[sources.fund]\npath = "fund.csv"'
    )
    result = cli("run", "--config", "desk.toml", "--direct", "--no-report", "--json")
    assert {card["symbol"]: card["date"] for card in json.loads(result.out)} == {
        "IMOEX": day(bars, 689),
        "CNYRUB_TOM": day(bars, 149),
        "SBER": day(bars, 159),
        "FUND": day(bars, 169),
    }
    assert not any("FUND" in path for path, _ in exchange.requests)


def test_a_backfill_reads_the_source_for_the_days_that_the_store_lacks(cli, exchange, bars):
    kohmap.ingest(bars[:660], symbol="IMOEX")
    backfill = ("backfill", "--config", "desk.toml", "--direct", "--to")
    assert "Not filled" not in cli(*backfill, day(bars, 650)).err
    assert exchange.requests == []
    assert "Not filled" not in cli(*backfill, day(bars, 680)).err
    assert max(snapshots("kohmap-store")) == day(bars, 680)
    assert f"to {day(bars, 699)}. If IMOEX traded" in cli(*backfill, day(bars, 699)).err


def test_with_no_source_a_backfill_names_the_days_that_it_could_not_fill(tmp_path, bars):
    kohmap.ingest(bars[:659], store=tmp_path, symbol="IMOEX")
    (updated,) = kohmap.backfill(store=tmp_path, end=day(bars, 686)).updated
    assert f"for lack of bars: {day(bars, 659)} to {day(bars, 686)}." in updated.notes[-1]


def test_formats_apply_to_the_source_too(cli, exchange, bars):
    assert "there is none to read" in cli(*RUN, "--columns", "close=b").err
    table = bars[["open", "close"]].set_axis(["a", "b"], axis=1)
    table.to_csv("imoex.csv", date_format="%y.%d.%m")
    Path("desk.toml").write_text('[source]\npath = "imoex.csv"\ncolumns = "close=a"')
    result = cli(*RUN, "--columns", "close=b", "--date-format", "%y.%d.%m", "--json")
    assert json.loads(result.out)["close"] == pytest.approx(bars["close"].iloc[-1])


def test_a_source_names_its_own_symbols_and_is_refused_for_another(cli, bars):
    Path("in").mkdir()
    bars[:140].to_csv("in/GMKN.csv")
    Path("desk.toml").write_text('preset = "short"\n[source]\npath = "in"')
    assert cli(*RUN).code == 2
    result = cli("run", "--config", "desk.toml", "--direct", "--no-report", "--json")
    assert json.loads(result.out)["symbol"] == "GMKN"


def test_a_split_comes_from_the_exchanges_list_or_from_the_settings(cli, exchange, bars):
    """Two for one, with no volume and no range to tell it from a crash."""
    closes, first = bars[:160].assign(open=None, high=None, low=None, volume=None), day(bars, 150)
    closes.loc[first:, "close"] /= 2
    for symbol in ("LISTED", "DECLARED", "DOUBTFUL"):
        exchange.publish(symbol, closes, "shares", "TQBR")
    exchange.splits = [(first, "LISTED", 1, 2)]
    settings = Path("desk.toml").read_text()
    head = 'preset = "short"\nsymbols = ["LISTED", "DECLARED", "DOUBTFUL"]\n'
    Path("desk.toml").write_text(
        f"{head}{settings}[run]\nworkers = 1\n[splits.DECLARED]\n{first} = 2"
    )
    result = cli("run", "--config", "desk.toml", "--direct", "--no-report", "--json")
    assert "[splits.DOUBTFUL]" in result.err
    assert ["2:1 split" in str(card["notices"]) for card in json.loads(result.out)] == [True, True]
    assert sum("splits" in path for path, _ in exchange.requests) == 1

    Path("desk.toml").write_text(f"{head}{settings}[splits.DECLARED]\n{first} = 1")
    cli("backfill", "--config", "desk.toml", "--direct", "--symbol", "DECLARED")
    assert "split" not in str(kohmap.open(symbol="DECLARED").today().notices)


@pytest.mark.parametrize("kind", ["csv", "parquet", "excel", "json"])
def test_a_damaged_file_is_read_or_refused_with_exit_2(cli, bars, kind):
    path = Path({"excel": "bars.xlsx"}.get(kind, f"bars.{kind}"))
    getattr(bars[:40], f"to_{kind}")(path, **{"date_format": "iso"} if kind == "json" else {})
    sound, draw, codes = path.read_bytes(), random.Random(0), set()
    for turn in range(25):
        cut = draw.randrange(len(sound))
        rest = sound[cut + draw.randrange(60) :] if turn % 3 else b""
        path.write_bytes(sound[:cut] + draw.randbytes(draw.randrange(20)) + rest)
        result = cli("ingest", path, "--store", turn)
        assert (result.code, Path(str(turn)).exists()) in [(0, True), (2, False)], result.err
        codes.add(result.code)
    assert 2 in codes
