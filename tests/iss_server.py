"""A local HTTP server that answers like the exchange's ISS, with whatever bars it is given.

with IssServer({"IMOEX": bars}) as server:
    settings = SourceSettings(url=server.url, pause=0)

`python -m tests.iss_server FOLDER` serves a folder of shares' histories over TLS, and prints the
settings that reach it.
"""

import json
import re
import socket
import ssl
import struct
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pandas as pd
import trustme

from kohmap.data.bars import COLUMNS

PAGE_SIZE = 100
_COLUMNS = ["BOARDID", "SECID", "TRADEDATE", "SHORTNAME", "CLOSE", "OPEN", "HIGH", "LOW"]
_COLUMNS += ["VALUE", "TRADINGSESSION", "VOLUME"]
_CURRENCY_COLUMNS = [*_COLUMNS[:8], "VOLRUR", "NUMTRADES"]
_ENGINES = {"index": "stock", "shares": "stock", "selt": "currency", "forts": "futures"}
_LISTS = {
    "/iss/statistics/engines/stock/splits.json": ("splits", "tradedate secid before after"),
    "/iss/history/engines/stock/markets/shares/securities/changeover.json": (
        "changeover",
        "action_date old_secid new_secid",
    ),
}
_RENAMES = [("2024-11-27", "TCSG", "T"), ("2011-11-18", "SBER03", "SBER")]
_PATH = re.compile(
    r"/iss/history/engines/(?P<engine>\w+)/markets/(?P<market>\w+)(/sessions/(?P<session>\d))?"
    r"(/boards/(?P<board>\w+))?/securities(/(?P<symbol>[^/]+))?\.json"
)
_MEMBERS = re.compile(r"/iss/statistics/engines/stock/markets/index/analytics/([^/]+)\.json")
_MEMBER_COLUMNS = ["indexid", "tradedate", "ticker", "shortnames", "secids", "weight"]


class IssServer:
    """`faults` maps a request's number, from 0, to what happens instead of a reply: an HTTP
    status, "reset", "html", "cut", "empty", "hang" or "trickle". `always` applies one to all.

    With `tls`, it answers over TLS. It is also a proxy that leads only to itself, so that a client
    can ask for any host's name and stay on this machine.
    """

    def __init__(self, indices=None, tls=None):
        self.listings = {}
        self.splits = []
        """Rows like ("2024-04-08", "GMKN", 1, 100): the date, the symbol, before and after."""
        self.changeover = []
        """Rows like ("2024-11-27", "TCSG", "T"): the old ticker's last day, and both tickers."""
        self.members = {}
        """By index and ticker: the weight in percent."""
        self.latency = 0
        """Seconds before each reply."""
        self.tls = tls
        self.faults = {}
        self.always = None
        self.cursor = True
        self.requests = []
        """The path and the query of each request."""
        self.stopping = threading.Event()
        for symbol, bars in (indices or {}).items():
            self.publish(symbol, bars)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.iss = self
        self.proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}/iss"

    def publish_folder(self, folder):
        """Files of shares with a `board` column. A renamed one's past goes under its old ticker."""
        self.changeover = list(_RENAMES)
        for path in Path(folder).iterdir():
            symbol, rows = (
                path.name.split(".")[0],
                pd.read_csv(path, index_col="date", parse_dates=True),
            )
            tickers = pd.Series(symbol, rows.index)
            for day, old, new in _RENAMES:
                tickers[(tickers == new) & (rows.index <= day)] = old
            for (ticker, board), bars in rows.groupby([tickers, "board"]):
                self.publish(ticker, bars, "shares", board)

    def publish(self, symbol, bars, market="index", board="SNDX", session="3"):
        """Currencies are in the market "selt". Session "1" is the main one, "3" the whole day."""
        self.listings[market, symbol, session, board] = bars

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def find_rows(self, path, query):
        """A symbol's history or, with no symbol, a board's day: by default its last."""
        market, session = path["market"], path["session"] or "3"
        found = {
            (symbol, board): bars
            for (its_market, symbol, its_session, board), bars in list(self.listings.items())
            if (its_market, its_session) == (market, session)
            and path["board"] in (None, board)
            and unquote(path["symbol"] or "") in ("", symbol)
        }
        first, last = query.get("from"), query.get("till")
        if not path["symbol"]:
            ends = (bars.index[-1] for bars in found.values() if len(bars))
            first = last = query.get("date") or max(ends, default=None)
        rows = []
        for (symbol, board), bars in found.items():
            span = bars.loc[first:last]
            values = zip(*(span[name].tolist() for name in COLUMNS), strict=True)
            for day, bar in zip(span.index.strftime("%Y-%m-%d"), values, strict=True):
                o, h, low, c, v = (value if value == value else None for value in bar)
                # An index has a turnover and no volume, and a currency names it otherwise.
                rest = {"index": [v, session, None], "selt": [v, 1000]}
                numbers = [c, o, h, low, *rest.get(market, [v and c and v * c, session, v])]
                rows.append([board, symbol, day, "Пример", *numbers])
        return sorted(rows, key=lambda row: (row[2], row[0], row[1]))


def certified(host, root):
    """A server's side of TLS, with a certificate for `host` from a `trustme.CA`."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    root.issue_cert(host).configure_cert(tls)
    return tls


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.server.iss.tls and self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
            return self._handle_encrypted()
        return super().handle()

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self._handle_encrypted()

    def _handle_encrypted(self):
        try:
            self.request = self.server.iss.tls.wrap_socket(self.connection, server_side=True)
        except OSError:
            return  # the client does not trust us
        with self.request:
            self.setup()
            self.handle_one_request()
            self.finish()

    def do_GET(self):
        iss, address = self.server.iss, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        fault = iss.faults.get(len(iss.requests), iss.always)
        iss.requests.append((address.path, query))
        iss.stopping.wait(iss.latency)
        match = address.path not in _LISTS and _PATH.fullmatch(address.path)
        index = _MEMBERS.fullmatch(address.path)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if fault == "hang":
            return iss.stopping.wait()
        known = (
            index or address.path in _LISTS or (match and _ENGINES.get(match[2]) == match["engine"])
        )
        if fault == "html" or isinstance(fault, int) or not known:
            status = 200 if fault == "html" else fault if isinstance(fault, int) else 404
            return self._send(status, b"<!DOCTYPE html><html><body>Sorry</body></html>")

        if address.path in _LISTS:
            block, columns = _LISTS[address.path]
            reply = {block: {"columns": columns.split(), "data": getattr(iss, block)}}
            return self._send(200, json.dumps(reply).encode())
        if index:
            block, columns, size = (
                "analytics",
                _MEMBER_COLUMNS,
                min(int(query.get("limit", 20)), 100),
            )
            name = unquote(index[1])
            weights = iss.members.get(name, {}).items()
            rows = [[name, "2026-07-27", t, "Пример", t, weight] for t, weight in weights]
        else:
            block, size, rows = "history", PAGE_SIZE, iss.find_rows(match, query)
            columns = _CURRENCY_COLUMNS if match["market"] == "selt" else _COLUMNS
        start = int(query.get("start", 0))
        page = [] if fault == "empty" else rows[start : start + size]
        reply = {block: {"columns": columns, "data": page}}
        if iss.cursor:
            names, cursor = ["INDEX", "TOTAL", "PAGESIZE"], [start, len(rows), size]
            reply[f"{block}.cursor"] = {"columns": names, "data": [cursor]}
        body = json.dumps(reply, ensure_ascii=False).encode()
        return self._send(200, body[: len(body) // 2] if fault == "cut" else body, fault)

    def _send(self, status, body, fault=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        try:
            while fault == "trickle" and body and not self.server.iss.stopping.wait(0.02):
                self.wfile.write(body[:1])
                body = body[1:]
            self.wfile.write(body)
        except ConnectionError:
            pass  # the client gave up, as it should

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    authority = trustme.CA()
    with (
        tempfile.TemporaryDirectory() as scratch,
        IssServer(tls=certified("127.0.0.1", authority)) as iss,
    ):
        iss.publish_folder(sys.argv[1])
        authority.cert_pem.write_to_path(Path(scratch, "root.pem"))
        print(
            f"[source]\nurl = '{iss.url}'\nca_bundle = '{scratch}/root.pem'\npause = 0", flush=True
        )
        iss.stopping.wait()
