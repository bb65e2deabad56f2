import ssl
import subprocess
from shutil import which

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.exchange import download_bars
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


@pytest.mark.parametrize(("cursor", "requests"), [(True, 11), (False, 12)])
def test_every_page_is_read(server, cursor, requests):
    server.cursor = cursor
    assert_frame_equal(download(server).bars, BARS, check_exact=True)
    assert len(server.requests) == requests


def test_a_daily_run_asks_only_for_an_overlap_and_catches_a_revised_last_bar(server):
    stored = BARS[:-1].copy()
    stored.loc[stored.index[-1], "close"] *= 1.01
    new = download(server, stored).bars
    merge = merge_bars(stored, new, "merge")
    assert (len(new), merge.added, merge.revised, len(server.requests)) == (6, 1, 1, 2)
    assert_frame_equal(merge.bars, BARS)


def test_earlier_history_and_long_holes_are_filled(server):
    stored = pd.concat([BARS[300:500], BARS[530:900]])
    new = download(server, stored).bars
    assert len(new) == len(BARS) - len(stored) + 5
    assert_frame_equal(merge_bars(stored, new, "merge").bars, BARS)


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


def test_a_symbol_stays_text_in_the_address(server):
    with pytest.raises(InputError, match="no history of"):
        download(server, symbol="A/../B?X=1#", market="index")
    ((path, query),) = server.requests
    assert path.endswith("/securities/A%2F%2E%2E%2FB%3FX%3D1%23.json")
    assert "X" not in query


def test_requests_go_through_the_proxy(server):
    with IssServer({"IMOEX": BARS[:30]}) as proxy:
        assert len(download(server, proxy=proxy.url.removesuffix("/iss")).bars) == 30
    assert server.requests == []


@pytest.mark.skipif(not which("openssl"), reason="making a certificate needs openssl")
def test_a_private_certificate_needs_its_bundle(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "root.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with IssServer({"IMOEX": BARS[:30]}, tls) as server:
        with pytest.raises(SourceError, match="ca_bundle"):
            download(server)
        with pytest.raises(InputError, match="PEM"):
            download(server, ca_bundle=str(key))
        assert len(download(server, ca_bundle=str(certificate)).bars) == 30


@pytest.mark.parametrize(
    "wrong", [{"url": "moex"}, {"timeout": 0}, {"retries": -1}, {"board": ""}, {"proxy": "x"}]
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(ValueError, match=f"source.{next(iter(wrong))}"):
        SourceSettings(**wrong)
