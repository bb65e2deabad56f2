"""Warnings that a snapshot may not be the latest word."""

from datetime import date, datetime, timedelta, timezone

from kohmap.data.store.archive import SIMULATED, Archive
from kohmap.data.store.records import Chain, State

_MOSCOW = timezone(timedelta(hours=3))


def age_in_days(day: date) -> int:
    return (datetime.now(_MOSCOW).date() - day).days


def stale_notices(symbol: str, last: date, after_days: int) -> list[str]:
    if (age := age_in_days(last)) <= after_days or symbol == SIMULATED:
        return []
    return [f"The data is stale: it ends on {last}, {age:,} days ago."]


def unseen_notices(
    archive: Archive, state: State, chain: Chain, bar: int, latest: bool
) -> list[str]:
    """Whether the store has bars that a snapshot lacks. Later ones matter only to the `latest`."""
    if latest and sum(piece.rows for piece in state.bars) > bar + 1:
        last = archive.table(state.bars[-1:], ["date"])["date"][-1].as_py()
        return [f"The store has bars up to {last}. `kohmap run` or `backfill` adds them."]
    if chain.bars_fingerprint == state.bars_fingerprint:
        return []
    bars = archive.table(state.bars).slice(0, bar + 1)
    if bars.equals(archive.table(chain.inputs, bars.column_names).slice(0, bar + 1)):
        return []
    return ["Bars were revised after this snapshot was made. `kohmap run` or `backfill` redoes it."]
