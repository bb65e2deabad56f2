import hashlib
import ssl
from datetime import date

import httpx
import numpy as np
import pandas as pd
import pytest
import trustme
from pandas.testing import assert_frame_equal

from kohmap.data.exchange import download_bars
from kohmap.data.iss import EXCHANGE_ROOT
from kohmap.data.merge import merge_bars
from kohmap.data.simulated import simulate_market
from kohmap.data.source import SourceSettings
from kohmap.errors import InputError, SourceError
from tests.iss_server import IssServer, certified

BARS = simulate_market(1001).bars


@pytest.fixture
def server():
    with IssServer({"IMOEX": BARS}) as server:
        yield server


def download(server, stored=BARS[:0], symbol="IMOEX", **settings):
    settings = SourceSettings(**{"url": server.url, "pause": 0} | settings)
    return download_bars(symbol, stored, settings).read()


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


def test_the_board_is_chosen_day_by_day(server):
    busy = np.arange(100) % 3 == 0
    for board, wins in (("EQBR", busy), ("TQBR", ~busy)):
        bars = BARS[:100].copy()
        bars.loc[~wins] *= [1.01, 1.01, 1.01, 1.01, 0.5]
        server.publish("ABCD", bars[wins | (np.arange(100) % 2 == 0)], "shares", board)
    assert_frame_equal(download(server, symbol="ABCD").bars, BARS[:100])


@pytest.mark.parametrize("board", ["SMAL", "PSEQ", "TQTD"])
def test_a_daily_update_takes_no_side_board(server, board):
    server.publish("ABCD", BARS[:100], "shares", "TQBR")
    server.publish("ABCD", BARS[90:103] * 3, "shares", board)
    assert_frame_equal(download(server, BARS[:100], "ABCD").bars, BARS[95:100])
    assert len(download(server, symbol="ABCD", board=board).bars) == 13


def test_a_thin_shares_update_is_not_weekly(server):
    server.publish("ABCD", BARS[:100:5], "shares", "TQBR")
    assert_frame_equal(download(server, BARS[:95:5], "ABCD").bars, BARS[70:100:5])


@pytest.fixture
def renamed(server):
    """FIRST became SECOND, and that T. An extra issue joined T, and FIRST was reused."""
    days = [str(day.date()) for day in BARS.index]
    for ticker, bars in {"FIRST": BARS[:100], "SECOND": BARS[100:200], "T": BARS[200:300]}.items():
        server.publish(ticker, bars, "shares", "TQBR")
    server.publish("T-001D", BARS[220:250] * 0.9, "shares", "TQBR")
    server.publish("FIRST", BARS[400:450] * 7, "shares", "TQPI")
    server.changeover = [
        (days[99], "FIRST", "SECOND"),
        (days[200], "SECOND", "T"),
        (days[249], "T-001D", "T"),
        (days[299], "T", "XXXXXX"),
    ]
    return server


@pytest.mark.parametrize("symbol", ["T", "SECOND"])
@pytest.mark.parametrize("stored", [BARS[:0], BARS[200:290], BARS[:150]])
def test_a_renamed_share_has_all_its_years(renamed, symbol, stored):
    new = download(renamed, stored, symbol).bars
    assert_frame_equal(merge_bars(stored, new).bars[BARS.columns], BARS[:300])


def test_a_ticker_that_went_to_another_share_is_not_followed(renamed):
    assert not download(renamed, symbol="FIRST").bars.index.isin(BARS.index[100:300]).any()


def test_the_splits_of_every_ticker_of_a_share_are_given(renamed):
    renamed.splits = [("2010-03-01", "FIRST", 1, 100), ("2011-01-10", "T", 5000, 1)]
    renamed.splits += [("2010-06-01", "OTHER", 1, 10)]
    found = download_bars("T", BARS[:0], SourceSettings(url=renamed.url, pause=0)).splits
    assert found == {date(2010, 3, 1): 100, date(2011, 1, 10): 1 / 5000}


def test_a_list_that_cannot_be_had_loses_no_bar(renamed):
    renamed.changeover = [("soon", "SECOND", "T")]
    reading = download(renamed, symbol="T")
    assert_frame_equal(reading.bars, BARS[200:300])
    assert "renamed tickers could not" in " ".join(reading.notes)


def test_the_dollar_goes_by_its_usual_name(server):
    server.publish("USD000UTSTOM", BARS[:50], "selt", "CETS")
    reading = download(server, symbol="USDRUB_TOM")
    assert (reading.symbol, len(reading.bars)) == ("USDRUB_TOM", 50)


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


def test_the_shipped_root_is_the_russian_trusted_root():
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(EXCHANGE_ROOT.read_text())).hexdigest()
    assert digest.upper() == "D26D2D0231B7C39F92CC738512BA54103519E4405D68B5BD703E9788CA8ECF31"


@pytest.fixture
def roots(tmp_path, monkeypatch):
    """Roots of our own: one in place of the shipped one, a usual one, and a user's."""
    roots = {name: trustme.CA() for name in ("shipped", "usual", "own")}
    for name, root in roots.items():
        root.cert_pem.write_to_path(tmp_path / name)
    monkeypatch.setattr("kohmap.data.iss.EXCHANGE_ROOT", tmp_path / "shipped")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "usual"))
    return roots


@pytest.mark.parametrize(
    ("host", "certified_host", "root", "bundle", "trusted"),
    [
        ("iss.moex.com", "iss.moex.com", "shipped", False, True),
        ("iss.moex.com", "iss.moex.com", "shipped", True, True),
        ("iss.moex.com", "iss.moex.com", "usual", True, True),
        ("iss.moex.com", "iss.moex.com", "own", True, True),
        ("iss.moex.com", "iss.moex.com", "own", False, False),
        ("iss.moex.com", "mirror.example", "shipped", False, False),
        ("mirror.example", "mirror.example", "shipped", True, False),
        ("iss.moex.com.example", "iss.moex.com.example", "shipped", False, False),
        ("mirror.example", "mirror.example", "usual", True, True),
        ("mirror.example", "mirror.example", "own", True, True),
    ],
)
def test_which_roots_are_trusted(roots, tmp_path, host, certified_host, root, bundle, trusted):
    with IssServer({"IMOEX": BARS[:30]}, certified(certified_host, roots[root])) as server:
        settings = {"url": f"https://{host}/iss", "proxy": server.proxy}
        settings["ca_bundle"] = str(tmp_path / "own") if bundle else None
        if trusted:
            assert len(download(server, **settings).bars) == 30
        else:
            with pytest.raises(SourceError, match=r"not trusted.*ca_bundle"):
                download(server, **settings)
            assert server.requests == []


def test_the_rest_of_the_process_does_not_trust_the_shipped_root(roots):
    url = SourceSettings().url
    with IssServer({"IMOEX": BARS[:30]}, certified("iss.moex.com", roots["shipped"])) as server:
        download(server, url=url, proxy=server.proxy)
        for verify in (True, ssl.create_default_context()):
            with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
                httpx.get(url, proxy=server.proxy, verify=verify)


def test_a_bundle_that_cannot_be_read_is_named(server, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("no certificate")
    with pytest.raises(InputError, match=r"ca_bundle.*PEM"):
        download(server, ca_bundle=str(tmp_path / "notes.txt"))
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
