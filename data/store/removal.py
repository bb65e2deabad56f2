"""Withdraws bars, a chain or a whole symbol. It is a run, so earlier runs stay readable."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from kohmap.errors import InputError

from ..clock import moscow_now
from .arrays import to_numpy
from .bars import add_bars, load_marked_bars
from .draft import Draft, drafting, first_rows, locked
from .groups import delete_group
from .layout import SeriesStore
from .manifest import EMPTY, Action, Chain, Pieces, State, count_rows


@dataclass(frozen=True)
class Removal:
    """What `remove` would withdraw of one symbol."""

    series: SeriesStore
    state: State
    what: str
    rows: range | None = None
    """Of the bars. With neither rows nor chains, the whole symbol goes."""
    chains: tuple[str, ...] = ()

    def __str__(self) -> str:
        return (
            f"{self.series.symbol}: {self.what} will be withdrawn. Earlier runs stay readable "
            "with --run until `kohmap prune`."
        )

    @classmethod
    def plan(
        cls, series: SeriesStore, start: date | None, end: date | None, chain: str | None
    ) -> Self:
        state, symbol = series.state(), series.symbol
        names, count = sorted(state.chains), count_rows(state.bars)
        if not count:
            raise InputError(f"The store {series.store.root} has no bars of {symbol}.")
        if chain is not None:
            if start or end:
                raise InputError(
                    "--config removes a chain, and --from and --to remove bars, which all chains "
                    "share. Give one or the other."
                )
            if chain not in names:
                raise InputError(
                    f"{symbol} has no chain named {chain!r}. It has: {', '.join(names) or 'none'}."
                )
            return cls(series, state, f"the chain {chain}", chains=(chain,))
        whole = cls(series, state, f"all {count:,} bars and {len(names)} chain(s)")
        if not (start or end):
            return whole
        if state.reference.basket:
            raise InputError(
                f"{symbol} is a basket, whose bars follow from its members'. Remove the days from "
                "those, and run it again."
            )
        if start and end and start > end:
            raise InputError(f"--from {start} is after --to {end}. Swap them.")
        dates = to_numpy(series.table(state.bars, ["date"])["date"])
        first = int(dates.searchsorted(np.datetime64(start or date.min)))
        rows = range(first, int(dates.searchsorted(np.datetime64(end or date.max), "right")))
        if not rows:
            raise InputError(
                f"{symbol} has no bar from {start or 'its start'} to {end or 'its end'}; its bars "
                f"run from {dates[0]} to {dates[-1]}. Choose other dates."
            )
        what = f"{len(rows):,} bar(s) from {dates[rows[0]]} to {dates[rows[-1]]}"
        return whole if len(rows) == count else cls(series, state, what, rows)

    def carry_out(self) -> None:
        series = self.series
        with ExitStack() as locks:
            # A run that is writing a chain would otherwise bring it back with its next step.
            for name in sorted(series.state().chains):
                locks.enter_context(locked(series, f"chain-{name}"))
            draft = locks.enter_context(drafting(series))
            if draft.before.bars != self.state.bars:
                raise InputError(
                    f"The bars of {series.symbol} have changed meanwhile, so nothing was removed. "
                    "Run this again."
                )
            state = self._state_after(draft)
            chain = self.chains[0] if self.chains else None
            draft.commit(Action("remove", f"{self.what} withdrawn", chain), state)
        if self.state.reference.basket and not self.chains:
            delete_group(series.store, series.symbol)

    def _state_after(self, draft: Draft) -> State:
        before, rows = draft.before, self.rows
        if rows is None:
            kept = {name: chain for name, chain in before.chains.items() if name not in self.chains}
            unfinished = {name: one for name, one in before.unfinished.items() if name in kept}
            return replace(before, chains=kept, unfinished=unfinished) if self.chains else EMPTY
        bars = load_marked_bars(self.series, before)
        chains = before.chains
        if rows.stop == len(bars):
            last = bars.index[rows.start - 1].date()
            shortened = {name: self._cut_back(chain, last) for name, chain in chains.items()}
            chains = {name: chain for name, chain in shortened.items() if chain.days}
        bars = bars.drop(bars.index[rows.start : rows.stop])
        return replace(add_bars(draft, bars, rows.start), chains=chains, unfinished={})

    def _cut_back(self, chain: Chain, last: date) -> Chain:
        """Without its snapshots after `last`, so that the card is right before the next run."""

        def up_to(pieces: Pieces, day: date) -> Pieces:
            if not pieces:
                return ()
            dates = to_numpy(self.series.table(pieces, ["date"])["date"])
            return first_rows(pieces, int(dates.searchsorted(np.datetime64(day), "right")))

        # What was published stays on record, unless its day has never been.
        published = up_to(chain.published, max(last, moscow_now().date())) or chain.published
        return replace(chain, days=up_to(chain.days, last), published=published)
