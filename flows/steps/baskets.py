"""Builds a basket's bars from its members' stored ones, and stores them with its group."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Self

import pyarrow as pa

from kohmap.data.baskets import chain_basket
from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.instruments import Basket, ReferenceData
from kohmap.data.quantities import count_shares, date_quantities
from kohmap.data.reader.holdings import Holding, read_holdings
from kohmap.data.reader.reading import Remarks, list_some
from kohmap.data.reader.tickers import canonical
from kohmap.data.store.bars import add_bars, load_marked_bars, to_table
from kohmap.data.store.draft import drafting, shared_rows
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Action, State, digest_members
from kohmap.data.store.schema import member_column
from kohmap.errors import InputError, StoreError

from ..basket_settings import BasketSettings
from .ingest import Ingested


@dataclass(frozen=True)
class BasketPlan:
    """A basket as the user gave it."""

    series: SeriesStore
    basket: Basket
    places: dict[str, str]
    """Where each member is named."""
    remarks: Remarks
    saved: date | None = None
    """When the file of holdings was last written."""

    @classmethod
    def read(cls, series: SeriesStore, given: BasketSettings | None) -> Self:
        """Without settings, it is as the store remembers it."""
        remarks, place, saved = Remarks(), f"[baskets.{series.symbol}]", None
        if given is None:
            stored = series.state().reference.basket
            assert stored
            return cls(series, stored, dict.fromkeys(stored.amounts, place), remarks)
        _refuse_real_symbol(series, series.state())
        if given.holdings:
            holdings = read_holdings(Path(given.holdings), remarks)
            saved = date.fromtimestamp(Path(given.holdings).stat().st_mtime)
        else:
            holdings = [Holding(canonical(s), w, place) for s, w in (given.weights or {}).items()]
        sums: dict[str, float] = defaultdict(float)
        for one in holdings:
            if one.symbol in sums:
                remarks.note(f"{one.symbol} is named again ({one.place}): the amounts are added up")
            sums[one.symbol] += one.amount
        # Sorted, so that the order of the rows changes no number.
        if not (amounts := {symbol: sums[symbol] for symbol in sorted(sums) if sums[symbol]}):
            raise InputError(f"{place}: its positions cancel out, so nothing is held.")
        places = {one.symbol: one.place for one in reversed(holdings)}
        return cls(series, Basket(amounts, bool(given.holdings)), places, remarks, saved)

    def build(self, prefect_run: str | None = None, unread: Container[str] = ()) -> Ingested:
        """Stores only the days from the first that differs, and nothing if none does.

        `unread` are the symbols whose new bars this run has failed to store.
        """
        series, store = self.series, self.series.store
        states = self._member_states()
        if late := [symbol for symbol in states if symbol in unread]:
            # They would count as not traded, and the day's forecast and alerts would be wrong.
            raise InputError(
                f"{series.symbol} stays as it was until the new bars of {list_some(late)} can be "
                "stored."
            )
        members = {
            symbol: adjust_bars(load_marked_bars(store.series(symbol), one), symbol, one.reference)
            for symbol, one in states.items()
        }
        basket, before, splits = self.basket, series.state(), list[str]()
        if basket.is_held:
            basket = date_quantities(basket, before.reference.basket, members, self.saved)
        try:
            bars = chain_basket(count_shares(basket, members, splits), members)
        except InputError as error:
            raise InputError(f"{series.symbol}: {error}") from error
        table, digest = to_table(bars), digest_members(states.values())
        reference = ReferenceData(basket=basket)
        shared, kept = _rows_in_common(series, before, table)
        first, last = (day.date() for day in bars.index[[0, -1]])
        is_new = reference != before.reference  # a schedule does not repeat the remarks every day
        remarks = self.remarks if is_new else Remarks()
        counts = len(table) - kept, kept - shared, shared
        said = tuple(remarks.dropped.values()), (*remarks.notes, *splits)
        ingested = Ingested(series.symbol, len(table), first, last, *counts, *said)
        if is_new or digest != before.members_digest or shared < len(table):
            with drafting(series) as draft:
                _refuse_real_symbol(series, draft.before)
                state = add_bars(draft, bars, shared if draft.before.bars == before.bars else 0)
                state = replace(state, reference=reference, members_digest=digest)
                summary = f"basket of {len(members):,}: {ingested.changes}"
                draft.commit(Action("ingest", summary, prefect_run=prefect_run), state)
        weights = tuple(table[member_column("weight", one)][-1].as_py() for one in members)
        write_group(store, Group(series.symbol, tuple(members), weights, series.symbol))
        return ingested

    def _member_states(self) -> dict[str, State]:
        name, store = self.series.symbol, self.series.store
        states = {symbol: store.series(symbol).state() for symbol in self.basket.amounts}
        for symbol, state in states.items():
            if symbol == name or state.reference.basket:
                raise InputError(
                    f"{self.places[symbol]}: {symbol} is a basket, and a basket cannot hold one. "
                    "Name its members instead."
                )
        if missing := [f"{s} ({self.places[s]})" for s, state in states.items() if not state.bars]:
            raise InputError(
                f"{name} is not built, since there are no bars of {'; '.join(missing)}. Correct "
                "the ticker, give its prices, or take it out of the basket."
            )
        return states


def _refuse_real_symbol(series: SeriesStore, state: State) -> None:
    if state.bars and not state.reference.basket:
        raise InputError(
            f"{series.symbol} has bars of its own in the store, which a basket may not replace. "
            f"Give [baskets.{series.symbol}] another name."
        )


def _rows_in_common(series: SeriesStore, state: State, table: pa.Table) -> tuple[int, int]:
    """How many leading rows are stored as they are, and how many of all the days are stored."""
    try:
        stored = series.table(state.bars) if state.bars else table[:0]
    except StoreError:  # the members' bars make damaged ones anew
        return 0, 0
    days = {*stored["date"].to_pylist()} & {*table["date"].to_pylist()}
    return shared_rows(stored, table), len(days)
