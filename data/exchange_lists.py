"""The exchange's lists: an index's members, and the splits and renamed tickers of all shares."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from threading import Lock
from typing import Any, TypeVar

import pandas as pd

from kohmap.errors import InputError, KohmapError

from .iss import Fields, IssClient, Resource
from .reader.tickers import canonical
from .source import SourceSettings

_SPLITS = Resource(
    ("statistics", "engines", "stock", "splits"),
    "splits",
    frozenset({"tradedate", "secid", "before", "after"}),
)
_RENAMES = Resource(
    ("history", "engines", "stock", "markets", "shares", "securities", "changeover"),
    "changeover",
    frozenset({"action_date", "old_secid", "new_secid"}),
)
_WITHDRAWN = "XXXXXX"
"""The new ticker of a security that got none."""
UNREADABLE = (KohmapError, ValueError, TypeError, ZeroDivisionError)
"""How a request fails, or the reading of its rows."""
_T = TypeVar("_T")


@dataclass(frozen=True)
class Rename:
    day: pd.Timestamp
    old: str
    new: str


class ExchangeLists:
    """A run downloads each once. A list is None if it could not be had: prices still show a split,
    and a later run adds the years under another ticker."""

    def __init__(self) -> None:
        self._downloaded: dict[tuple[str, str], Any] = {}
        self._lock = Lock()

    def splits(self, settings: SourceSettings) -> dict[str, dict[date, float]] | None:
        """By ticker and first day: new shares for each old one. The list is not complete."""
        return self._download(_SPLITS, settings, _parse_splits)

    def renames(self, settings: SourceSettings) -> list[Rename] | None:
        return self._download(_RENAMES, settings, _parse_renames)

    def _download(
        self, resource: Resource, settings: SourceSettings, parse: Callable[[list[Fields]], _T]
    ) -> _T | None:
        key = settings.url, resource.block
        with self._lock:
            if key not in self._downloaded:
                self._downloaded[key] = None
                with suppress(*UNREADABLE), IssClient(settings, resource.block) as client:
                    self._downloaded[key] = parse(client.fetch(resource, {}, pages=1))
        found: _T | None = self._downloaded[key]
        return found


def download_members(index: str, settings: SourceSettings) -> dict[str, float | None]:
    """By ticker: its fraction of the index on the latest day, where the exchange gives one."""
    path = ("statistics", "engines", "stock", "markets", "index", "analytics", canonical(index))
    analytics = Resource(path, "analytics", frozenset({"ticker", "weight"}))
    remedy = f"name a list of them as `file` under [groups.{index}] in the settings"
    with IssClient(settings, f"The members of {index}", remedy) as client:
        rows = client.fetch(analytics, {"limit": "100"})
    if not (members := {str(row["ticker"]): row["weight"] for row in rows if row["ticker"]}):
        raise InputError(
            f"The exchange lists no members of {index}. Check that it is one of its indices, such "
            f"as IMOEX or MOEXOG, or {remedy}."
        )
    return {t: w / 100 if isinstance(w, int | float) else None for t, w in members.items()}


def _parse_splits(rows: list[Fields]) -> dict[str, dict[date, float]]:
    splits: dict[str, dict[date, float]] = {}
    for row in rows:
        own = splits.setdefault(canonical(row["secid"]), {})
        own[date.fromisoformat(row["tradedate"])] = float(row["after"]) / float(row["before"])
    return splits


def _parse_renames(rows: list[Fields]) -> list[Rename]:
    return [
        Rename(pd.Timestamp(str(row["action_date"])), row["old_secid"], row["new_secid"])
        for row in rows
        if row["action_date"] and row["old_secid"] and row["new_secid"] not in (None, _WITHDRAWN)
    ]
