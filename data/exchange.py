"""Downloads from the Moscow Exchange the daily bars that a store lacks."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, time
from functools import partial

import pandas as pd

from kohmap.errors import KohmapError, NotInSourceError

from .bars import make_bars
from .board_days import OVERLAP_BARS, fetch_board_days
from .clock import moscow_now
from .exchange_lists import UNREADABLE, ExchangeLists, Rename
from .iss import Fields, IssClient, Resource
from .reader import Reading, ReadOptions
from .reader.boards import is_side_board
from .reader.records import grid_from_records
from .reader.series import read_tables
from .reader.tables import table_from_grid
from .reader.tickers import canonical
from .source import MARKETS, SourceSettings
from .store.checkpoints import Checkpoint

# The longest holiday lasts 12 days. A longer gap is a hole in the store, or a halt in trading.
_LONGEST_HOLIDAY = pd.Timedelta(days=12)
_MOST_HOLES = 10
_DAY = pd.Timedelta(days=1)
_CLOSING_TIME = time(18, 50)
_CODES = {
    "USDRUB_TOM": "USD000UTSTOM",
    "USDRUB_TOD": "USD000000TOD",
    "EURRUB_TOM": "EUR_RUB__TOM",
    "EURRUB_TOD": "EUR_RUB__TOD",
}
"""The currencies whose code is not the name that everybody knows."""


@dataclass(frozen=True)
class _Span:
    first: pd.Timestamp | None = None
    last: pd.Timestamp | None = None

    def query(self) -> dict[str, str]:
        ends = {"from": self.first, "till": self.last}
        return {name: f"{day:%Y-%m-%d}" for name, day in ends.items() if day is not None}

    def overlap(self, other: "_Span") -> "_Span | None":
        first = max(filter(None, (self.first, other.first)), default=None)
        last = min(filter(None, (self.last, other.last)), default=None)
        return None if first and last and first > last else _Span(first, last)


@dataclass(frozen=True)
class _Listing:
    """A place where a symbol may trade."""

    code: str
    engine: str
    market: str
    board: str | None

    def history(self, session: str | None = None) -> Resource:
        path = ["history", "engines", self.engine, "markets", self.market]
        path += ["sessions", session] if session else []
        path += ["boards", self.board] if self.board else []
        columns = frozenset({"TRADEDATE", "CLOSE"})
        return Resource([*path, "securities", self.code], "history", columns)

    def __str__(self) -> str:
        return "/".join(filter(None, [self.engine, self.market, self.board]))


@dataclass(frozen=True)
class Download:
    read: Callable[[], Reading]
    """Turns the exchange's rows into bars, in any process."""
    splits: dict[date, float]
    """Those that the exchange lists, under any of the symbol's tickers."""
    checkpoint: Checkpoint | None = None
    """For a share that its board's results can update from here on."""


def download_bars(
    symbol: str, stored: pd.DataFrame, settings: SourceSettings, lists: ExchangeLists | None = None
) -> Download:
    """Whatever the stored bars lack, and a short overlap with them. Every bar is a finished one."""
    lists, spans, notes = lists or ExchangeLists(), _find_missing_spans(stored), []
    with IssClient(settings, symbol) as client:
        listing, records = _find_listing(client, _list_places(symbol, settings), spans[0])
        if records and listing.market == "index":
            try:
                records += _fetch_main_session(client, listing, records)
            except KohmapError:
                notes.append("the main session's results could not be downloaded")
        for span in spans[1:]:
            records += client.fetch(listing.history(), span.query())
        codes = [listing.code]
        renames = lists.renames(settings) if listing.market == "shares" else None
        for code, period in _other_tickers(listing.code, renames or (), records):
            other = replace(listing, code=code).history()
            wanted = filter(None, (span.overlap(period) for span in spans))
            found = [row for span in wanted for row in client.fetch(other, span.query())]
            taken = {row["TRADEDATE"] for row in records if _is_trade(row)}
            found = [row for row in found if _is_trade(row) and row["TRADEDATE"] not in taken]
            notes += [f"a part of the history is under the ticker {code}"] * bool(found)
            records += found
            codes.append(code)
    return _make_download(symbol, listing, records, codes, settings, lists, notes)


def download_together(
    shares: Mapping[str, Checkpoint],
    stored_days: Sequence[date],
    settings: SourceSettings,
    lists: ExchangeLists,
) -> dict[str, Download]:
    """The updates that take fewer requests by board. `download_bars` serves the other shares."""
    boards: dict[str, dict[str, Checkpoint]] = {}
    for symbol, share in shares.items():
        if share.source == _describe_source(settings):
            renames, code = lists.renames(settings), share.tickers[0]
            others = [ticker for ticker, _ in _other_tickers(code, renames or (), [])]
            # A ticker that the list has gained since may hold years that the store lacks.
            if renames is None or others == share.tickers[1:]:
                boards.setdefault(share.board, {})[symbol] = share
    downloads = {}
    for board, own in boards.items():
        with suppress(*UNREADABLE), IssClient(settings, board) as client:
            for symbol, records in fetch_board_days(client, board, own, stored_days).items():
                codes = own[symbol].tickers
                listing = _Listing(codes[0], "stock", "shares", settings.board)
                downloads[symbol] = _make_download(symbol, listing, records, codes, settings, lists)
    return downloads


def _make_download(
    symbol: str,
    listing: _Listing,
    records: list[Fields],
    codes: list[str],
    settings: SourceSettings,
    lists: ExchangeLists,
    notes: Iterable[str] = (),
) -> Download:
    splits, checkpoint, notes = dict[date, float](), None, [*notes]
    if listing.market == "shares":
        if lists.renames(settings) is None:
            notes.append("the exchange's list of renamed tickers could not be downloaded")
        if (listed := lists.splits(settings)) is None:
            notes.append("the exchange's list of splits could not be downloaded")
        for code in codes:
            splits |= (listed or {}).get(canonical(code), {})
        checkpoint = _find_checkpoint(records, codes, settings)
    notes += _unpublished_notes(records)
    return Download(partial(_read_records, records, symbol, listing, notes), splits, checkpoint)


def _find_checkpoint(
    records: list[Fields], codes: list[str], settings: SourceSettings
) -> Checkpoint | None:
    """None for a share that has lately traded on several boards, since any may be the busiest."""
    rows = [row for row in records if not is_side_board(row.get("BOARDID", ""))]
    days = sorted({row["TRADEDATE"] for row in rows if row["CLOSE"]})[-OVERLAP_BARS:]
    lately = [row for row in rows if row["CLOSE"] and row["TRADEDATE"] in days] or rows
    places = {(row.get("SECID"), row.get("BOARDID")) for row in lately}
    if len(places) != 1:
        return None
    ticker, board = places.pop()
    day = max(row["TRADEDATE"] for row in rows)
    source = _describe_source(settings)
    return Checkpoint(source, codes, ticker, board, day) if ticker and board else None


def _describe_source(settings: SourceSettings) -> str:
    """A digest, since the address may hold a password."""
    place = repr((settings.url, settings.engine, settings.market, settings.board))
    return hashlib.sha256(place.encode()).hexdigest()[:16]


def _other_tickers(
    code: str, renames: Sequence[Rename], records: list[Fields]
) -> list[tuple[str, _Span]]:
    """The share's earlier and later tickers, the nearest first, each with its days.

    A ticker that has trades since it was given up now belongs to another share, which is meant.
    """
    found = {code: _Span()}
    for rename in sorted(renames, key=lambda rename: rename.day, reverse=True):
        if rename.new in found and rename.old not in found:
            found[rename.old] = _Span(last=rename.day)
    latest = max((row["TRADEDATE"] for row in records if row["CLOSE"]), default="")
    for rename in sorted(renames, key=lambda rename: rename.day):
        if rename.old == code and rename.new not in found and latest <= f"{rename.day:%Y-%m-%d}":
            code, found[rename.new] = rename.new, _Span(first=rename.day)
    return list(found.items())[1:]


def _is_trade(row: Fields) -> bool:
    return bool(row["CLOSE"]) and not is_side_board(row.get("BOARDID", ""))


def _code(symbol: str) -> str:
    """The exchange's codes are case-sensitive (SiH5), so only an alias is respelled."""
    code = _CODES.get(canonical(symbol)) or canonical(symbol)
    return symbol if code == symbol.upper() and not symbol.islower() else code


def _list_places(symbol: str, settings: SourceSettings) -> list[_Listing]:
    markets = [settings.market] if settings.market else list(MARKETS)
    places = []
    for market in markets:
        engine = MARKETS.get(market, "stock")
        if settings.market or settings.engine in (None, engine):
            # A currency's other board holds negotiated deals, whose turnover can be the larger.
            board = settings.board or ("CETS" if market == "selt" else None)
            places.append(_Listing(_code(symbol), settings.engine or engine, market, board))
    return places


def _find_listing(
    client: IssClient, places: list[_Listing], latest: _Span
) -> tuple[_Listing, list[Fields]]:
    """Where the symbol trades, and its rows of the latest span."""
    for place in places:
        if records := client.fetch(place.history(), latest.query()):
            return place, records
    # The span overlaps the store, so in the right place it is empty only if the store is ahead.
    for place in places if latest.first else ():
        if client.fetch(place.history(), {}, pages=1):
            return place, []
    raise NotInSourceError(
        f"The exchange has no history of {places[0].code} under {', '.join(map(str, places))}. "
        "Check the symbol, and any `engine`, `market` and `board` in the settings: without them, "
        "indices, shares and currencies (such as CNYRUB_TOM) are found."
    )


def _fetch_main_session(client: IssClient, listing: _Listing, days: list[Fields]) -> list[Fields]:
    """The days that only the main session has yet: its results come four hours before the day's.

    They are taken only if the index ends with that session, as the last days' closes show. One
    that runs on through the evening, like IMOEX2, waits for the whole day's.
    """
    closes = {row["TRADEDATE"]: row["CLOSE"] for row in days if row["CLOSE"]}
    if not closes or max(closes) >= str(moscow_now().date()):
        return []
    rows = client.fetch(listing.history("1"), {"from": sorted(closes)[-OVERLAP_BARS:][0]})
    agree = [row["CLOSE"] == closes[row["TRADEDATE"]] for row in rows if row["TRADEDATE"] in closes]
    return [row for row in rows if row["TRADEDATE"] > max(closes)] if agree and all(agree) else []


def _unpublished_notes(records: list[Fields]) -> list[str]:
    """Explains why an evening's card is of the day before."""
    now = moscow_now()
    closed = now.weekday() < 5 and now.time() >= _CLOSING_TIME
    if not closed or any(row["TRADEDATE"] == str(now.date()) for row in records):
        return []
    return [
        f"the exchange has no close for {now.date()} yet: after a trading day, an index's comes "
        "at about 20:00 Moscow time, and others at midnight"
    ]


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


def _read_records(
    records: list[Fields], symbol: str, listing: _Listing, notes: list[str]
) -> Reading:
    # A board that the settings name is the market, whichever it is.
    own = {"SECID": symbol} | ({"BOARDID": "NAMED"} if listing.board else {})
    # A currency's turnover goes by another name.
    rows = [{"VALUE" if k == "VOLRUR" else k: v for k, v in row.items()} | own for row in records]
    if not any(map(_is_trade, rows)):
        return Reading(symbol, make_bars([], {}), notes=("the exchange has no new closes", *notes))
    source = f"the exchange's history of {symbol}"
    table = table_from_grid(source, symbol, grid_from_records(rows))
    reading = read_tables([table], source, ReadOptions(symbol))
    notes = ["downloaded from the exchange", *reading.notes, *notes]
    return replace(reading, notes=tuple(notes), unfinished=())
