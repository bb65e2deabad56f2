"""Several symbols on one day: a store's, a reader's choice, or a group with its index."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from kohmap.errors import InputError
from kohmap.model.evaluation.memo import Memo
from kohmap.record import ChainRecord, Group, Selection

from .summary import Summary, is_week, summarise

MOST_OF_FEW = 10
"""Up to so many symbols can be taken in one by one."""
BREADTH_DAYS = 3 * 365
"""The calendar days over which a note shows its symbols' zones."""
_WEEK = 7


@dataclass(frozen=True)
class Member:
    chain: ChainRecord
    day: Summary
    weight: float | None
    is_whole: bool
    """Whether it is a basket, or the index of a stored group."""
    stale: bool
    """By the desk's date, so that a past day reads as it did then."""
    week_ago: Mapping[str, str | None]
    """Its zone and regime a week before the desk's date. Empty if it had none then."""
    lacks_skill: bool
    """Whether its own record shows none. False on a brief desk."""

    def changed(self, column: str) -> bool:
        """Whether its zone or its regime is another than a week before."""
        return bool(self.week_ago) and self.week_ago[column] != getattr(self.day, column)


@dataclass(frozen=True)
class Desk:
    date: date
    """The latest of its symbols' days."""
    group: Group | None
    whole: Member | None
    """The group's index or basket, which is no member."""
    members: Sequence[Member]
    """By what needs attention: the highest chance of stress first, and the stale last."""
    chosen: tuple[str, ...]
    """As in `Selection`."""
    missing: Sequence[str]
    """The group's symbols of which the store has no bars."""
    errors: Mapping[str, InputError]
    """Why the others are not here."""

    @property
    def everyone(self) -> list[Member]:
        return [self.whole, *self.members] if self.whole else [*self.members]

    @property
    def parts(self) -> list[Member]:
        """In a whole store an index or a basket has a row but no count, as its members count."""
        parts = [one for one in self.members if self.chosen or not one.is_whole]
        return parts or [*self.members]

    @property
    def fresh(self) -> list[Member]:
        return [one for one in self.parts if not one.stale]

    @property
    def counted(self) -> list[Member]:
        """Those that make up its breadth."""
        return [one for one in self.fresh if one.day.zone]

    def weight_share(self, some: Sequence[Member]) -> float | None:
        """Among those counted. A short position weighs as much as a long one of its size."""
        part, total = (sum(abs(one.weight or 0) for one in each) for each in (some, self.counted))
        return part / total if total else None


def symbol_desk(chain: ChainRecord, day: Summary, memo: Memo) -> Desk:
    """Of one chain alone."""
    member = Member(chain, day, None, False, False, {}, _lacks_skill(chain, memo))
    return Desk(day.date, None, None, [member], (), (), {})


def _lacks_skill(chain: ChainRecord, memo: Memo) -> bool:
    """It takes all of a chain's days to tell, which is as much work as the rest of its row."""
    return any(memo.recall([np.array(chain.identity)], lambda: np.array(chain.has_skill is False)))


def read_desk(
    selection: Selection,
    as_of: date | None,
    days: Sequence[Summary] = (),
    brief: bool = False,
    memo_of: Callable[[ChainRecord], Memo] = lambda _chain: Memo(),
) -> Desk:
    """`days` are the summaries that have been made already. A brief desk judges no skill."""
    made = {(day.symbol, day.chain): day for day in days}

    def read(chain: ChainRecord) -> tuple[ChainRecord, Summary, bool]:
        chain = chain.as_of(as_of)
        day = made.get((chain.symbol, chain.name)) or summarise(chain)
        is_weak = not brief and _lacks_skill(chain, memo_of(chain))
        # The files of a hundred symbols would fill 300 MB, so what is wanted later is read now.
        chain.by_day.part(-_WEEK - 1).load("date", "zone", "regime")
        chain.by_day.part(-1 if brief else -BREADTH_DAYS - 2).load("date", "zone")
        chain.by_day.keep_only("date", "zone", "regime")
        chain.by_bar.keep_only()
        return chain, day, is_weak

    found, errors = selection.read_each(read)
    last, group = max(day.date for _, day, _ in found), selection.group
    weights = (
        dict(zip(group.members, group.weights, strict=True)) if group and group.weights else {}
    )
    wholes = selection.wholes(skip_damaged=True)
    members = {
        day.symbol: Member(
            chain,
            day,
            weights.get(day.symbol),
            day.symbol in wholes or bool(chain.basket),
            (last - day.date).days > chain.stale_after_days,
            _week_ago(chain, last),
            is_weak,
        )
        for chain, day, is_weak in found
    }
    whole = members.pop(group.whole, None) if group and group.whole else None
    ranked = sorted(members.values(), key=lambda one: (one.stale, -one.day.p_stress))
    return Desk(last, group, whole, ranked, selection.chosen, selection.missing, errors)


def _week_ago(chain: ChainRecord, last: date) -> dict[str, str | None]:
    days = chain.by_day.part(-_WEEK - 1)
    dates = days["date"]
    row = int(dates.searchsorted(np.datetime64(last - timedelta(_WEEK)), "right")) - 1
    known = row >= 0 and is_week(dates.item(row), last)
    return days.row(row, ["zone", "regime"]) if known else {}
