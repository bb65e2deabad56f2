"""Warnings that a card may not be the latest word."""

from datetime import date, datetime, timedelta, timezone

from kohmap.data.exchange import SourceSettings
from kohmap.data.store.archive import SIMULATED
from kohmap.data.store.records import State
from kohmap.views.chain import ChainView

_MOSCOW = timezone(timedelta(hours=3))


def age_in_days(day: date) -> int:
    return (datetime.now(_MOSCOW).date() - day).days


def stale_notice(chain: ChainView, after_days: int = SourceSettings.stale_after_days) -> str | None:
    last = chain.day()["date"]
    if (age := age_in_days(last)) <= after_days or chain.symbol == SIMULATED:
        return None
    return f"The data is stale: it ends on {last}, {age:,} days ago."


def behind_notice(chain: ChainView, state: State) -> str | None:
    """Whether the store has bars that the chain has not seen."""
    last = chain.archive.table(state.bars[-1:])["date"][-1].as_py()
    if last > chain.day()["date"]:
        return f"The store has bars up to {last}. `kohmap run` or `backfill` adds their snapshots."
    return revised_notice(chain, state)


def revised_notice(chain: ChainView, state: State) -> str | None:
    if state.chains[chain.name].bars_fingerprint == state.bars_fingerprint:
        return None
    bars = chain.archive.table(state.bars).slice(0, len(chain.inputs))
    if bars.equals(chain.inputs.select(bars.column_names)):
        return None
    return "Bars were revised after this snapshot was made. `kohmap run` or `backfill` redoes it."
