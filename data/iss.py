"""Asks ISS, the Moscow Exchange's information server, for tables, and tries again after faults."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import httpx
import tenacity

from kohmap.arguments import expand_home
from kohmap.errors import InputError, SourceError

from .merge import MAX_BARS
from .source import EXCHANGE_HOST, SourceSettings

_MAX_REPLY_BYTES = 20 * 2**20
_LONGEST_WAIT = 60.0
EXCHANGE_ROOT = files("kohmap.data") / "russian_trusted_root_ca.pem"
"""The root of the exchange's certificate, which the usual lists lack. It ends in February 2032."""

Fields = dict[str, Any]


class _PassingFaultError(Exception):
    """A request failed in a way that the next attempt may not."""


@dataclass(frozen=True)
class Resource:
    path: Sequence[str]
    block: str
    """The table's name in the reply."""
    columns: frozenset[str]
    """Those that every row must have."""


class IssClient(ExitStack):
    """Failures name the `subject`, and by default advise a file of its bars."""

    def __init__(self, settings: SourceSettings, subject: str, remedy: str | None = None) -> None:
        super().__init__()
        self._settings, self._subject = settings, subject
        self._remedy = remedy or (
            "export the history from moex.com, Finam or your broker and run "
            f"`kohmap run FILE --symbol {subject}`"
        )
        self._http = self.enter_context(_connect(settings))
        self._requests = 0

    def fetch(
        self, resource: Resource, query: Mapping[str, str], pages: int = MAX_BARS // 100
    ) -> list[Fields]:
        records: list[Fields] = []
        for _ in range(pages):
            page, total = self._fetch_page(resource, query, len(records))
            if page and page == records[-len(page) :]:
                raise self._failure("it sends the same page again and again")
            records += page
            if not page or (total is not None and len(records) >= total) or pages == 1:
                return records
        raise self._failure(f"its reply does not end after {pages:,} pages")

    def _fetch_page(
        self, resource: Resource, query: Mapping[str, str], start: int
    ) -> tuple[list[Fields], int | None]:
        settings, block = self._settings, resource.block
        path = "/".join(quote(part, safe="").replace(".", "%2E") for part in resource.path)
        url = f"{settings.url.rstrip('/')}/{path}.json"
        query = {"iss.meta": "off", "iss.only": f"{block},{block}.cursor", **query}
        query["start"] = str(start)
        attempts = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(settings.retries + 1),
            wait=tenacity.wait_exponential(5 * settings.pause, max=_LONGEST_WAIT),
            retry=tenacity.retry_if_exception_type(_PassingFaultError),
            reraise=True,
        )
        try:
            return attempts(lambda: _parse_page(self._request(url, query), resource, start))
        except _PassingFaultError as fault:
            tries = settings.retries + 1
            raise self._failure(f"{fault} ({tries} attempt{'s' * (tries > 1)})") from fault

    def _request(self, url: str, query: Mapping[str, str]) -> bytes:
        settings = self._settings
        time.sleep(settings.pause if self._requests else 0)
        self._requests += 1
        deadline, body = time.monotonic() + settings.timeout, bytearray()
        try:
            with self._http.stream("GET", url, params=query) as response:
                # httpx times each read, which a reply that trickles in would never exceed.
                for block in response.iter_bytes():
                    body += block
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > _MAX_REPLY_BYTES:
                        raise self._failure("its reply is far too large for a page of history")
        except httpx.TimeoutException as error:
            raise _PassingFaultError(f"no reply within {settings.timeout:g} s") from error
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
                f"The exchange has nothing at {url}: {status}. Check the symbol, and `url`, "
                "`engine`, `market` and `board` under [source]."
            )
        if not response.is_success:
            raise self._failure(status)
        return bytes(body)

    def _failure(self, cause: str) -> SourceError:
        return SourceError(
            f"{self._subject} could not be downloaded from {httpx.URL(self._settings.url).host}: "
            f"{cause}. Nothing was stored. Try again later, or use a file: {self._remedy}."
        )


def _connect(settings: SourceSettings) -> httpx.Client:
    """The usual roots are httpx's, or the environment's. So is the proxy, unless one is set."""
    where = "$SSL_CERT_FILE"
    try:
        trusted = httpx.create_ssl_context()
        # This client follows no redirect, so the root vouches for no other host.
        if httpx.URL(settings.url).host == EXCHANGE_HOST:
            trusted.load_verify_locations(cadata=EXCHANGE_ROOT.read_text(encoding="ascii"))
        if settings.ca_bundle:
            where = f"source.ca_bundle: {settings.ca_bundle}"
            trusted.load_verify_locations(expand_home(settings.ca_bundle))
        return httpx.Client(verify=trusted, proxy=settings.proxy, timeout=settings.timeout)
    except OSError as error:
        raise InputError(
            f"{where} is not a readable file of PEM certificates ({error})."
        ) from error
    except (ImportError, ValueError, httpx.InvalidURL):
        # Not chained: httpx's own text may quote the proxy's password.
        raise InputError(
            "The proxy in $HTTPS_PROXY, $HTTP_PROXY or $ALL_PROXY cannot be used. Give an "
            "http:// or https:// address; for a SOCKS proxy, install `httpx[socks]`."
        ) from None


def _parse_page(body: bytes, resource: Resource, start: int) -> tuple[list[Fields], int | None]:
    """The page's rows, and the number of rows in all pages if the cursor gives it."""
    if body.lstrip().startswith(b"<"):
        raise _PassingFaultError("it sent an HTML page in place of data")
    try:
        reply, name = json.loads(body), f"{resource.block}.cursor"
        page = _records(reply[resource.block])
        cursor = next(iter(_records(reply[name])), {}) if name in reply else {}
        total, index = (int(cursor["TOTAL"]), int(cursor["INDEX"])) if cursor else (None, start)
        if not all(resource.columns <= record.keys() for record in page):
            raise KeyError(" or ".join(sorted(resource.columns)))
    except (ValueError, KeyError, TypeError) as error:
        raise _PassingFaultError(
            f"its reply is not a page of {resource.block}: {error!r}"
        ) from error
    # Taking this for the end would store a history with its latest part missing.
    if index != start or (not page and total is not None and start < total):
        raise _PassingFaultError(f"it left out the rows from {start:,} of {total:,}")
    return page, total


def _records(block: dict[str, Any]) -> list[Fields]:
    return [dict(zip(block["columns"], row, strict=True)) for row in block["data"]]
