import ssl
import subprocess
from datetime import date
from shutil import which

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.exchange import download_bars, download_splits
from kohmap.data.merge import merge_bars
from kohmap.data.simulated import simulate_market
from kohmap.data.source import SourceSettings
from kohmap.errors import InputError, SourceError
from tests.iss_server import IssServer

BARS = simulate_market(1001).bars


@pytest.fixture
def server():
    with IssServer({"IMOEX": BARS}) as server:
        yield server


def download(server, stored=BARS[:0], symbol="IMOEX", **settings):
    return download_bars(symbol, stored, SourceSettings(url=server.url, pause=0, **settings))


@pytest.mark.parametrize(("cursor", "requests"), [(True, 11 + 1), (False, 12 + 1)])
def test_every_page_is_read(server, cursor, requests):
    server.cursor = cursor
    assert_frame_equal(download(server).bars, BARS, check_exact=True)
    assert len(server.requests) == requests


def test_a_daily_run_asks_only_for_an_overlap_and_catches_a_revised_last_bar(server):
    stored = BARS[:-1].copy()
    stored.loc[stored.index[-1], "close"] *= 1.01
    new = download(server, stored).bars
    merge = merge_bars(stored, new, "merge")
    assert (len(new), merge.added, merge.revised, len(server.requests)) == (6, 1, 1, 3)
    assert_frame_equal(merge.bars[BARS.columns], BARS)


def test_earlier_history_and_long_holes_are_filled(server):
    stored = pd.concat([BARS[300:500], BARS[530:900]])
    new = download(server, stored).bars
    assert len(new) == len(BARS) - len(stored) + 5
    assert_frame_equal(merge_bars(stored, new, "merge").bars[BARS.columns], BARS)


def test_a_store_ahead_of_the_exchange_gets_nothing(server):
    assert download(server, simulate_market(1020).bars).bars.empty


@pytest.mark.parametrize("fault", ["reset", "html", "cut", "empty", "hang", 503, 429])
def test_a_fault_on_page_two_is_retried_without_duplicates(server, fault):
    server.faults = {1: fault}
    reading = download(server, timeout=1)
    assert_frame_equal(reading.bars, BARS)
    assert reading.dropped == ()
    assert [query["start"] for _, query in server.requests[:4]] == ["0", "100", "100", "200"]


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ("html", "HTML page", 3),
        ("reset", "connection failed", 3),
        ("empty", "left out", 3),
        ("trickle", "no reply within", 3),
        (500, "500", 3),
        (403, "403", 1),
        (302, "302", 1),
    ],
)
def test_a_lasting_fault_is_explained_after_bounded_retries(server, fault, cause, requests):
    server.always = fault
    with pytest.raises(SourceError, match=f"{cause}.*kohmap run FILE"):
        download(server, retries=2, timeout=0.2 if fault == "trickle" else 30)
    assert len(server.requests) == requests


def test_waits_double(server, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    server.always = 503
    with pytest.raises(SourceError):
        download_bars("IMOEX", BARS[:0], SourceSettings(url=server.url))
    assert [wait for wait in waits if wait > 0.2] == [1, 2, 4, 8]


@pytest.mark.parametrize("stored", [BARS[:0], BARS])
@pytest.mark.parametrize("wrong", [{"symbol": "NOSUCH"}, {"board": "RTSI"}])
def test_an_unknown_symbol_or_wrong_board_is_bad_input(server, stored, wrong):
    with pytest.raises(InputError, match="no history of"):
        download(server, stored, **wrong)


def test_a_share_is_found_and_its_main_boards_are_joined(server):
    server.publish("ABCD", BARS[:100], "shares", "EQBR")
    server.publish("ABCD", BARS[100:250], "shares", "TQBR")
    server.publish("ABCD", (BARS[:251] * 1.01).assign(volume=3.0), "shares", "SMAL")
    assert_frame_equal(download(server, symbol="ABCD").bars, BARS[:250])


@pytest.mark.parametrize(
    "settings",
    [{}, {"engine": "currency"}, {"market": "selt"}, {"engine": "currency", "market": "selt"}],
)
def test_a_currency_is_found_and_negotiated_deals_are_left_out(server, settings):
    server.publish("CNYRUB_TOM", BARS[:150], "selt", "CETS")
    server.publish("CNYRUB_TOM", BARS[:151] * 1.01, "selt", "CNGD")
    assert_frame_equal(download(server, symbol="CNYRUB_TOM", **settings).bars, BARS[:150])


def test_any_other_market_can_be_named(server):
    server.publish("SiH5", BARS[:30], "forts", "RFUD")
    assert len(download(server, symbol="SiH5", engine="futures", market="forts").bars) == 30


@pytest.fixture
def evening(server, monkeypatch):
    """It is 20:10 on the last bar's day, whose whole-day results are not out."""
    now = BARS.index[-1].to_pydatetime().replace(hour=20, minute=10)
    monkeypatch.setattr("kohmap.data.exchange.moscow_now", lambda: now)
    server.publish("IMOEX", BARS[:-1])


def test_the_evening_close_comes_from_the_main_session(server, evening):
    server.publish("IMOEX", BARS[:-1], session="1")
    assert f"no close for {BARS.index[-1].date()} yet" in download(server, BARS[:-1]).notes[-1]
    server.publish("IMOEX", BARS, session="1")
    reading = download(server, BARS[:-1])
    assert_frame_equal(reading.bars, BARS[-6:])
    assert reading.notes == ("downloaded from the exchange",)


def test_an_index_that_runs_through_the_evening_waits_for_the_whole_day(server, evening):
    server.publish("IMOEX", BARS * 1.001, session="1")
    assert_frame_equal(download(server, BARS[:-1]).bars, BARS[-6:-1])


@pytest.mark.parametrize("fault", [404, "html"])
def test_a_failure_of_the_main_session_loses_no_other_bar(server, evening, fault):
    server.faults = {1: fault}
    reading = download(server, BARS[:-3], retries=0)
    assert_frame_equal(reading.bars, BARS[-8:-1])
    assert "main session's results could not" in reading.notes[1]


def test_the_list_of_splits_gives_new_shares_for_an_old_one(server):
    server.splits = [("2024-04-08", "ABCD", 1, 100), ("2024-07-15", "EFGH", 5000, 1)]
    assert download_splits(SourceSettings(url=server.url)) == {
        "ABCD": {date(2024, 4, 8): 100},
        "EFGH": {date(2024, 7, 15): 1 / 5000},
    }


def test_a_symbol_stays_text_in_the_address(server):
    with pytest.raises(InputError, match="no history of"):
        download(server, symbol="A/../B?X=1#", market="index")
    ((path, query),) = server.requests
    assert path.endswith("/securities/A%2F%2E%2E%2FB%3FX%3D1%23.json")
    assert "X" not in query


def test_requests_go_through_the_proxy_of_the_settings_or_of_the_environment(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with IssServer({"IMOEX": BARS[:30]}) as named, IssServer({"IMOEX": BARS[:20]}) as usual:
        monkeypatch.setenv("http_proxy", usual.url.removesuffix("/iss"))
        assert len(download(server, proxy=named.url.removesuffix("/iss")).bars) == 30
        assert len(download(server).bars) == 20
        assert server.requests == []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert len(download(server).bars) == len(BARS)


def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(server, monkeypatch):
    monkeypatch.setenv("https_proxy", "ftp://me:hunter2@127.0.0.1:9")
    with pytest.raises(InputError, match="HTTPS_PROXY") as refusal:
        download(server)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.skipif(not which("openssl"), reason="making a certificate needs openssl")
def test_a_private_certificate_needs_its_bundle(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "root.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    (tmp_path / "openssl.cnf").write_text("[req]\ndistinguished_name = name\n[name]")
    files = ["-keyout", key, "-out", certificate, "-config", tmp_path / "openssl.cnf"]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with IssServer({"IMOEX": BARS[:30]}, tls) as server:
        with pytest.raises(SourceError, match="ca_bundle"):
            download(server)
        with pytest.raises(InputError, match="PEM"):
            download(server, ca_bundle=str(key))
        assert len(download(server, ca_bundle=str(certificate)).bars) == 30
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert len(download(server).bars) == 30
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        with pytest.raises(InputError, match="SSL_CERT_FILE"):
            download(server)


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "moex"},
        {"timeout": 0},
        {"retries": -1},
        {"board": ""},
        {"proxy": "x"},
        {"engine": "futures"},
    ],
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(ValueError, match=f"source.{next(iter(wrong))}"):
        SourceSettings(**wrong)
