"""The exchange's time, by which bars are dated."""

from datetime import UTC, datetime, timedelta


def moscow_now() -> datetime:
    """Without a zone, like the stamps of rows."""
    return datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=3)
