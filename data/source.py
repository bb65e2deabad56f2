"""Where a scheduled run gets its bars."""

from dataclasses import dataclass
from urllib.parse import urlsplit

EXCHANGE_HOST = "iss.moex.com"
STALE_AFTER_DAYS = 14
"""New Year holidays leave gaps of up to 12 days."""
MARKETS = {"index": "stock", "shares": "stock", "selt": "currency"}
"""The exchange's markets that are searched for a symbol, in this order, each with its engine."""


@dataclass(frozen=True)
class SourceSettings:
    """`[source]`, or one symbol's `[sources.NAME]`. With no `path`, it is the exchange's ISS."""

    path: str | None = None
    """A file or a folder that someone else updates."""
    date_format: str | None = None
    columns: str | None = None
    url: str = f"https://{EXCHANGE_HOST}/iss"
    engine: str | None = None
    market: str | None = None
    """By default each of `MARKETS` is tried."""
    board: str | None = None
    """By default each day's board with the most turnover."""
    ca_bundle: str | None = None
    """Roots to trust beside the usual ones."""
    proxy: str | None = None
    timeout: float = 30.0
    retries: int = 4
    pause: float = 0.2
    """Seconds between requests; the wait before a retry starts at five times this and doubles."""
    stale_after_days: int = STALE_AFTER_DAYS

    def __post_init__(self) -> None:
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or address.query:
            raise ValueError("source.url must be an http:// or https:// address with no query")
        if self.proxy is not None and urlsplit(self.proxy).scheme not in ("http", "https"):
            raise ValueError("source.proxy must be an http:// or https:// address")
        for name in ("path", "engine", "market", "board", "ca_bundle"):
            if getattr(self, name) == "":
                raise ValueError(f"source.{name} is empty: give a value or leave the setting out")
        if self.engine not in (None, *MARKETS.values()) and not self.market:
            raise ValueError(f"source.engine {self.engine!r} needs a `market` too")
        for name, least, most in (
            ("timeout", 0.01, 3600),
            ("retries", 0, 10),
            ("pause", 0, 60),
            ("stale_after_days", 1, 36_500),
        ):
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"source.{name} must be between {least} and {most}")
