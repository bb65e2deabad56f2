"""A few scores of each of several symbols. No baseline is fitted, so they are quick."""

from dataclasses import dataclass, replace
from datetime import date

from kohmap.model.evaluation.breaches import BreachCount, count_breaches
from kohmap.model.evaluation.record import TrackRecord, measure_record
from kohmap.record import ChainRecord, Selection

from .notices import outdated_notices
from .summary import why_left_out
from .track_record import forecasts_of


@dataclass(frozen=True)
class Evaluation:
    symbol: str
    chain: str
    record: TrackRecord | None
    """None until a day has matured."""
    long: BreachCount | None
    """Of the one-day 99% VaR, as is `short`. None for a side that the chain lacks."""
    short: BreachCount | None
    notices: tuple[str, ...]
    """Why the chain is outdated, if it is."""
    left_out: tuple[str, ...] = ()
    """In the first of a list: why other symbols are not in it."""


def evaluate_each(selection: Selection, start: date | None, end: date | None) -> list[Evaluation]:
    """Of the snapshots dated `start` to `end`."""

    def evaluate(chain: ChainRecord) -> Evaluation:
        asked = forecasts_of(chain).between(start, end)
        counts = count_breaches(asked, "long"), count_breaches(asked, "short")
        notices = tuple(outdated_notices(chain))
        return Evaluation(chain.symbol, chain.name, measure_record(asked), *counts, notices)

    (first, *others), errors = selection.read_each(evaluate)
    return [replace(first, left_out=why_left_out(errors)), *others]
