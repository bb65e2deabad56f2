"""A local HTTP server that answers like the exchange's ISS, with whatever bars it is given.

with IssServer({"IMOEX": bars}) as server:
    settings = SourceSettings(url=server.url, pause=0)
"""

import json
import re
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from kohmap.data.bars import COLUMNS

PAGE_SIZE = 100
_COLUMNS = ["BOARDID", "SECID", "TRADEDATE", "SHORTNAME", "CLOSE", "OPEN", "HIGH", "LOW"]
_COLUMNS += ["VALUE", "TRADINGSESSION", "VOLUME"]
_CURRENCY_COLUMNS = [*_COLUMNS[:8], "VOLRUR", "NUMTRADES"]
_ENGINES = {"index": "stock", "shares": "stock", "selt": "currency", "forts": "futures"}
_SPLITS = "/iss/statistics/engines/stock/splits.json"
_PATH = re.compile(
    r"/iss/history/engines/(?P<engine>\w+)/markets/(?P<market>\w+)(/sessions/(?P<session>\d))?"
    r"(/boards/(?P<board>\w+))?/securities/(?P<symbol>[^/]+)\.json"
)


class IssServer:
    """`faults` maps a request's number, from 0, to what happens instead of a reply: an HTTP
    status, "reset", "html", "cut", "empty", "hang" or "trickle". `always` applies one to all.
    """

    def __init__(self, indices=None, tls=None):
        self.listings = {}
        self.splits = []
        """Rows like ("2024-04-08", "GMKN", 1, 100): the date, the symbol, before and after."""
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
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}/iss"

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
        rows, market, symbol = [], path["market"], unquote(path["symbol"])
        for (*listing, board), bars in list(self.listings.items()):
            session = path["session"] or "3"
            if listing != [market, symbol, session] or path["board"] not in (None, board):
                continue
            span = bars.loc[query.get("from") : query.get("till"), list(COLUMNS)]
            for day, o, h, low, c, v in span.astype(object).where(span.notna(), None).itertuples():
                # An index has a turnover and no volume, and a currency names it otherwise.
                rest = {"index": [v, session, None], "selt": [v, 1000]}
                numbers = [c, o, h, low, *rest.get(market, [v and c and v * c, session, v])]
                rows.append([board, symbol, f"{day:%Y-%m-%d}", "Пример", *numbers])
        return sorted(rows, key=lambda row: (row[2], row[0]))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        iss, address = self.server.iss, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        fault = iss.faults.get(len(iss.requests), iss.always)
        iss.requests.append((address.path, query))
        match = _PATH.fullmatch(address.path)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if fault == "hang":
            return iss.stopping.wait()
        known = address.path == _SPLITS or (match and _ENGINES.get(match[2]) == match["engine"])
        if fault == "html" or isinstance(fault, int) or not known:
            status = 200 if fault == "html" else fault if isinstance(fault, int) else 404
            return self._send(status, b"<!DOCTYPE html><html><body>Sorry</body></html>")

        if not match:
            splits = {"columns": ["tradedate", "secid", "before", "after"], "data": iss.splits}
            return self._send(200, json.dumps({"splits": splits}).encode())
        rows = iss.find_rows(match, query)
        start = int(query.get("start", 0))
        page = [] if fault == "empty" else rows[start : start + PAGE_SIZE]
        columns = _CURRENCY_COLUMNS if match["market"] == "selt" else _COLUMNS
        reply = {"history": {"columns": columns, "data": page}}
        if iss.cursor:
            names, cursor = ["INDEX", "TOTAL", "PAGESIZE"], [start, len(rows), PAGE_SIZE]
            reply["history.cursor"] = {"columns": names, "data": [cursor]}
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
