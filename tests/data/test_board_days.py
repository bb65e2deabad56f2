"""Updates by board, against the downloads of each share by itself."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.board_days import fetch_board_days
from kohmap.data.exchange import download_bars, download_together
from kohmap.data.exchange_lists import ExchangeLists
from kohmap.data.iss import IssClient
from kohmap.data.merge import Marks, merge_bars
from kohmap.data.simulated import simulate_market
from kohmap.data.source import SourceSettings
from kohmap.data.store.checkpoints import Checkpoint
from tests.iss_server import IssServer

BARS = simulate_market(30).bars
DAYS = [day.date() for day in BARS.index]
"""From a Monday on."""


@pytest.fixture
def server():
    with IssServer() as server:
        server.source = SourceSettings(url=server.url, pause=0, retries=0)
        yield server


def fetch(server, ends):
    """For shares that were last seen on these rows of `BARS`."""
    shares = {s: Checkpoint("", [s], s, "TQBR", str(DAYS[end])) for s, end in ends.items()}
    with IssClient(server.source, "TQBR") as client:
        return fetch_board_days(client, "TQBR", shares, DAYS[: max(ends.values()) + 1])


def publish(server, count, bars):
    for number in range(count):
        server.publish(f"S{number}", bars, "shares", "TQBR")
    return [f"S{number}" for number in range(count)]


def test_a_days_update_of_250_shares_takes_nine_requests(server):
    shares = publish(server, 250, BARS[:23])
    assert list(fetch(server, dict.fromkeys(shares, 21))) == shares
    assert len(server.requests) == 9


def test_the_way_with_fewer_requests_is_taken(server):
    shares = publish(server, 6, BARS[:23])
    assert fetch(server, dict.fromkeys(shares[:3], 21)) == {}
    assert server.requests == []
    assert fetch(server, dict.fromkeys(shares, 0)) == {}
    assert len(server.requests) == 1
    assert list(fetch(server, dict.fromkeys(shares, 21) | {"S0": 0})) == shares[1:]


def test_the_bars_equal_those_of_each_shares_own_download(server):
    split, thin, revised = BARS.copy(), BARS.copy(), BARS.copy()
    split.iloc[20:, :4] /= 10
    thin.iloc[[17, 18, 19, 21]] = np.nan
    revised.iloc[[14, 18], :4] *= 1.01
    now = {"PLAIN": BARS, "SPLIT": split, "THIN": thin, "REVISED": revised}
    now |= {"MOVED": BARS[:20], "OLD": BARS[:20], "JOINED": BARS[5:]}
    for symbol, bars in now.items():
        earlier = BARS if symbol == "REVISED" else bars
        server.publish(symbol, earlier.loc[: BARS.index[18]], "shares", "TQBR")
    server.publish("FUND", BARS[:19], "shares", "TQTF")
    server.publish("PLAIN", BARS[:19] * 3, "shares", "SMAL")
    source, lists = replace(server.source, market="shares"), ExchangeLists()
    first = {s: download_bars(s, BARS[:0], source, lists) for s in [*now, "FUND"]}

    for symbol, bars in now.items():
        server.publish(symbol, bars.loc[: BARS.index[21]], "shares", "TQBR")
    server.publish("MOVED", BARS[20:22], "shares", "TQPI")
    server.splits = [(str(DAYS[20]), "SPLIT", 1, 10)]
    server.changeover = [(str(DAYS[19]), "OLD", "NEW"), (str(DAYS[4]), "EARLIER", "JOINED")]
    checkpoints, lists = {s: one.checkpoint for s, one in first.items()}, ExchangeLists()
    together = download_together(checkpoints, DAYS[:19], source, lists)
    assert set(together) == {"PLAIN", "SPLIT", "THIN", "REVISED"}
    for symbol, download in together.items():
        stored = first[symbol].read().bars
        own = download_bars(symbol, stored, source, lists)
        merged = [
            merge_bars(stored, one.read().bars, marks=Marks(listed=one.splits)).bars
            for one in (download, own)
        ]
        assert_frame_equal(*merged, check_exact=True)
        assert download.checkpoint == own.checkpoint
    assert together["SPLIT"].splits == {DAYS[20]: 10}

    assert download_together(checkpoints, DAYS[:19], replace(source, board="TQBR"), lists) == {}
    server.faults = {len(server.requests) + 2: 503}
    assert download_together(checkpoints, DAYS[:19], source, lists) == {}


def test_a_share_on_two_boards_is_left_to_its_own_download(server):
    server.publish("ABCD", BARS, "shares", "TQBR")
    server.publish("ABCD", BARS[:-2] * 2, "shares", "EQBR")
    assert download_bars("ABCD", BARS[:0], server.source).checkpoint is None
