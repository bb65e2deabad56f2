"""Updates many shares at once, from their board's results day by day."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from .iss import Fields, IssClient, Resource
from .store.checkpoints import Checkpoint

OVERLAP_BARS = 5
"""The last stored bars, in which a download finds revisions."""
_PAGE_ROWS = 100
_USUAL_REQUESTS = 9
"""For a day's update from the main board: three days of three pages."""
_OWN_REQUESTS = 3
"""The least that the update of one share takes by itself."""


def fetch_board_days(
    client: IssClient, board: str, shares: Mapping[str, Checkpoint], stored_days: Iterable[date]
) -> dict[str, list[Fields]]:
    """The rows of those shares for which this takes fewer requests than asking for each.

    A share that some day lacks has moved to another board or ticker, and is left out too.
    """
    if _OWN_REQUESTS * len(shares) <= _USUAL_REQUESTS:
        return {}
    path = ("history", "engines", "stock", "markets", "shares", "boards", board, "securities")
    results = Resource(path, "history", frozenset({"TRADEDATE", "SECID", "CLOSE"}))
    rows = client.fetch(results, {})  # with no date, the last day's
    if len({row["TRADEDATE"] for row in rows}) != 1:
        return {}
    latest, pages = date.fromisoformat(rows[0]["TRADEDATE"]), math.ceil(len(rows) / _PAGE_ROWS)
    ends = {symbol: date.fromisoformat(share.day) for symbol, share in shares.items()}
    calendar = sorted(set(stored_days))

    def count_requests(since: date) -> int:
        # A weekend is nearly always one empty page.
        days = sum(pages if d.weekday() < 5 else 1 for d in _days_to_ask(since, latest, calendar))
        return days + _OWN_REQUESTS * sum(end < since for end in ends.values())

    since = min({latest, *(end for end in ends.values() if end < latest)}, key=count_requests)
    wanted = [symbol for symbol, end in ends.items() if since <= end <= latest]
    for day in _days_to_ask(since, latest, calendar):
        rows += client.fetch(results, {"date": str(day)})
    listed: dict[str, list[Fields]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["TRADEDATE"]):
        listed[row["SECID"]].append(row)
    needed = {row["TRADEDATE"] for row in rows if row["TRADEDATE"] >= str(since)}
    found = {symbol: listed[shares[symbol].ticker] for symbol in wanted}
    return {s: own for s, own in found.items() if needed <= {row["TRADEDATE"] for row in own}}


def _days_to_ask(since: date, latest: date, calendar: Sequence[date]) -> list[date]:
    """Those from `since` on, and those that the new ones push out of the overlap.

    So each day is seen again when the next arrives, and once more before it is final.
    """
    days = [since + timedelta(days=n) for n in range((latest - since).days)]
    overlap = [day for day in calendar if day <= since][-OVERLAP_BARS:]
    new = sum(day.weekday() < 5 or day == latest for day in [*days, latest][1:])
    return sorted({*overlap[:new], *days})
