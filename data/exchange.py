"""Downloads daily history from ISS, the Moscow Exchange's information server."""

import json
import ssl
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import pandas as pd
import tenacity

from kohmap.errors import InputError, SourceError

from .bars import make_bars
from .merge import MAX_BARS
from .reader import Reading, ReadOptions
from .reader.records import grid_from_records
from .reader.series import read_tables
from .reader.tables import table_from_grid
from .reader.tickers import canonical
from .source import SourceSettings

OVERLAP_BARS = 5
# The longest holiday lasts 12 days. A longer gap is a hole in the store, or a halt in trading.
_LONGEST_HOLIDAY = pd.Timedelta(days=12)
_MOST_HOLES = 10
_DAY = pd.Timedelta(days=1)
_MAX_REPLY_BYTES = 20 * 2**20
_LONGEST_WAIT = 60.0

Fields = dict[str, Any]


class _PassingFaultError(Exception):
    """A request failed in a way that the next attempt may not."""


@dataclass(frozen=True)
class _Span:
    first: pd.Timestamp | None = None
    last: pd.Timestamp | None = None

    def query(self) -> dict[str, str]:
        ends = {"from": self.first, "till": self.last}
        return {name: f"{day:%Y-%m-%d}" for name, day in ends.items() if day is not None}


def download_bars(symbol: str, stored: pd.DataFrame, settings: SourceSettings) -> Reading:
    """Whatever the stored bars lack, and a short overlap with them."""
    latest, *earlier = _find_missing_spans(stored)
    markets = [settings.market] if settings.market else ["index", "shares"]
    with _connect(settings) as client:
        for market in markets:
            history = _History(client, settings, symbol, market)
            # The latest span overlaps the store, so it is empty only in the wrong place, or
            # where the store is ahead of the exchange.
            records = history.fetch(latest)
            if records or (earlier and history.fetch(_Span(), pages=1)):
                break
        else:
            board = f", board {settings.board}" if settings.board else ""
            raise InputError(
                f"The exchange has no history of {symbol} (engine {settings.engine}, market "
                f"{' or '.join(markets)}{board}). Check the symbol, and `engine`, `market` and "
                "`board` under [source]: IMOEX is on board SNDX, RTSI and MCFTR are on RTSI, "
                "and shares are on TQBR in the market `shares`."
            )
        for span in earlier:
            records += history.fetch(span)
    return _read_records(records, symbol)


def _find_missing_spans(stored: pd.DataFrame) -> list[_Span]:
    """The latest span first. Each of the others costs one request if the exchange has nothing."""
    if stored.empty:
        return [_Span()]
    days = pd.DatetimeIndex(stored.index)
    overlap = max(len(days) - OVERLAP_BARS, 0)
    gaps = pd.Series(days[1 : overlap + 1] - days[:overlap])
    holes = gaps[gaps > _LONGEST_HOLIDAY].nlargest(_MOST_HOLES).index
    inside = [_Span(days[i] + _DAY, days[i + 1] - _DAY) for i in holes]
    return [_Span(days[overlap]), _Span(last=days[0] - _DAY), *inside]


def _read_records(records: list[Fields], symbol: str) -> Reading:
    if not any(record["CLOSE"] for record in records):
        return Reading(symbol, make_bars([], {}), notes=("the exchange has no new closes",))
    source = f"the exchange's history of {symbol}"
    table = table_from_grid(source, symbol, grid_from_records(records))
    reading = read_tables([table], source, ReadOptions(symbol, must_match=True))
    return replace(reading, notes=("downloaded from the exchange", *reading.notes))


def _connect(settings: SourceSettings) -> httpx.Client:
    verify: ssl.SSLContext | bool = True
    if settings.ca_bundle:
        try:
            verify = ssl.create_default_context(cafile=Path(settings.ca_bundle).expanduser())
        except OSError as error:
            raise InputError(
                f"source.ca_bundle: {settings.ca_bundle} is not a readable file of PEM "
                f"certificates ({error})."
            ) from error
    # Only the settings decide which hosts are contacted: no redirect, no proxy from elsewhere.
    return httpx.Client(
        verify=verify, proxy=settings.proxy, timeout=settings.timeout, trust_env=False
    )


@dataclass
class _History:
    client: httpx.Client
    settings: SourceSettings
    symbol: str
    market: str
    requests: int = 0

    @property
    def url(self) -> str:
        settings = self.settings
        board = ["boards", settings.board] if settings.board else []
        parts = ["history", "engines", settings.engine, "markets", self.market, *board]
        # The exchange's codes are case-sensitive (SiH5), so only an alias is respelled.
        code = canonical(self.symbol)
        code = self.symbol if code == self.symbol.upper() and not self.symbol.islower() else code
        path = "/".join(
            quote(part, safe="").replace(".", "%2E") for part in [*parts, "securities", code]
        )
        return f"{settings.url.rstrip('/')}/{path}.json"

    def fetch(self, span: _Span, pages: int = MAX_BARS // 100) -> list[Fields]:
        records: list[Fields] = []
        for _ in range(pages):
            page, total = self._fetch_page(span, len(records))
            if page and page == records[-len(page) :]:
                raise self._failure("it sends the same page again and again")
            records += page
            if not page or (total is not None and len(records) >= total) or pages == 1:
                return records
        raise self._failure(f"its reply does not end after {pages:,} pages")

    def _fetch_page(self, span: _Span, start: int) -> tuple[list[Fields], int | None]:
        attempts = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(self.settings.retries + 1),
            wait=tenacity.wait_exponential(5 * self.settings.pause, max=_LONGEST_WAIT),
            retry=tenacity.retry_if_exception_type(_PassingFaultError),
            reraise=True,
        )
        try:
            return attempts(lambda: _parse_page(self._request(span, start), start))
        except _PassingFaultError as fault:
            tries = self.settings.retries + 1
            raise self._failure(f"{fault} ({tries} attempt{'s' * (tries > 1)})") from fault

    def _request(self, span: _Span, start: int) -> bytes:
        time.sleep(self.settings.pause if self.requests else 0)
        self.requests += 1
        query = {"iss.meta": "off", "iss.only": "history,history.cursor", "start": str(start)}
        deadline, body = time.monotonic() + self.settings.timeout, bytearray()
        try:
            with self.client.stream("GET", self.url, params=query | span.query()) as response:
                # httpx times each read, which a reply that trickles in would never exceed.
                for block in response.iter_bytes():
                    body += block
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > _MAX_REPLY_BYTES:
                        raise self._failure("its reply is far too large for a page of history")
        except httpx.TimeoutException as error:
            raise _PassingFaultError(f"no reply within {self.settings.timeout:g} s") from error
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise self._failure(
                    "its certificate is not trusted. Set `ca_bundle` under [source] to a PEM file "
                    "with the root certificate that it uses"
                ) from error
            raise _PassingFaultError(f"the connection failed: {error}") from error
        status = f"it answered {response.status_code} {response.reason_phrase}"
        if response.is_server_error or response.status_code in (408, 429):
            raise _PassingFaultError(status)
        if response.status_code == 404:
            raise InputError(
                f"The exchange has nothing at {self.url}: {status}. Check the symbol, and `url`, "
                "`engine`, `market` and `board` under [source]."
            )
        if not response.is_success:
            raise self._failure(status)
        return bytes(body)

    def _failure(self, cause: str) -> SourceError:
        return SourceError(
            f"{self.symbol} could not be downloaded from {httpx.URL(self.settings.url).host}: "
            f"{cause}. Nothing was stored. Try again later, or use a file: export the history "
            f"from moex.com, Finam or your broker and run `kohmap run FILE --symbol {self.symbol}`."
        )


def _parse_page(body: bytes, start: int) -> tuple[list[Fields], int | None]:
    """The page's rows, and the number of rows in all pages if the cursor gives it."""
    if body.lstrip().startswith(b"<"):
        raise _PassingFaultError("it sent an HTML page in place of data")
    try:
        reply = json.loads(body)
        page = _records(reply["history"])
        cursor = (
            next(iter(_records(reply["history.cursor"])), {}) if "history.cursor" in reply else {}
        )
        total, index = (int(cursor["TOTAL"]), int(cursor["INDEX"])) if cursor else (None, start)
        if not all({"TRADEDATE", "CLOSE"} <= record.keys() for record in page):
            raise KeyError("TRADEDATE or CLOSE")
    except (ValueError, KeyError, TypeError) as error:
        raise _PassingFaultError(f"its reply is not a page of history: {error!r}") from error
    # Taking this for the end would store a history with its latest part missing.
    if index != start or (not page and total is not None and start < total):
        raise _PassingFaultError(f"it left out the rows from {start:,} of {total:,}")
    return page, total


def _records(block: dict[str, Any]) -> list[Fields]:
    return [dict(zip(block["columns"], row, strict=True)) for row in block["data"]]
