"""Stores each segment of days as one step, so that a stopped backfill keeps its progress."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.draft import Draft, drafting, first_rows
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import (
    Action,
    Chain,
    Feature,
    Pieces,
    Span,
    State,
    count_rows,
    digest_settings,
)
from kohmap.data.store.map_encoding import encode_maps
from kohmap.data.store.maps import Maps
from kohmap.data.store.schema import Day, PublishedDay
from kohmap.errors import StoreError
from kohmap.model.settings import MODEL

from ..runtime.progress import log
from . import Job
from .plan import Plan

_CATCH_UP = 10
"""Of the days that one daily run adds, those before the last ten count as backfilled."""


@dataclass(frozen=True)
class Segment:
    """Consecutive days, few enough to hold in memory and to lose to a crash."""

    days: pa.Table
    maps: Maps


class Writer:
    """The caller holds the chain's lock, so nobody else changes the chain between steps.

    A chain that takes the place of another is stored beside it until its last step, so that readers
    always have a whole one.
    """

    def __init__(self, job: Job, plan: Plan, new_inputs: pa.Table) -> None:
        """`new_inputs` are the rows that follow `plan.valid_inputs`."""
        self.run: int | None = None
        self._job, inputs = job, plan.inputs
        features = inputs.features
        scales = features.weights.tolist(), features.asinh.tolist()
        described = tuple(map(Feature, features.names, features.units, *scales))
        self._chain = Chain(
            run=0,
            settings=job.model.stored(),
            model=MODEL,
            features=described,
            bars_fingerprint=inputs.bars_fingerprint,
            inputs=first_rows(plan.chain.inputs, plan.valid_inputs) if plan.chain else (),
            days=first_rows(plan.chain.days, len(plan.valid)) if plan.chain else (),
            published=(),
            stale_after_days=job.stale_after_days,
            settings_digest=digest_settings(job.request.config),
            reference_digest=inputs.reference.digest,
            inputs_fingerprint=int(inputs.fingerprints[-1]),
            possible_days=len(inputs.rows_between(None, None)),
        )
        self._new_inputs = new_inputs
        self._day_dates, self._published_dates = inputs.dates[plan.valid], inputs.dates[:0]
        self._summary = "snapshots withdrawn" if plan.superseded else "settings changed"
        self._live_from = len(inputs.dates)
        self._wanted = inputs.rows_between(job.request.start, job.request.end)
        self._dates, self._provisional = inputs.dates, inputs.bars.provisional
        self._replaces = bool(plan.superseded) or plan.unfinished
        self._days_left = sum(map(len, plan.missing))
        if plan.chain and plan.chain.published:
            self._resume(plan.chain.published, plan.missing)

    def _resume(self, published: Pieces, missing: list[range]) -> None:
        """The first forecasts outlive the snapshots, unless they are damaged."""
        request, series = self._job.request, self._job.series
        try:
            if request.rebuild:
                series.table(published)
            dates = _dates_since(
                series, published, self._dates[missing[0].start if missing else -1]
            )
        except StoreError:
            if not request.rebuild:
                raise
            log.warning(
                "The table of first forecasts is damaged, so it starts again with this run."
            )
            return
        self._chain, self._published_dates = replace(self._chain, published=published), dates
        if request.kind == "daily":
            newer = self._dates.searchsorted(self._published_dates[-1], "right")
            self._live_from = max(int(newer), self._wanted.stop - _CATCH_UP)

    def save(self, segment: Segment | None) -> None:
        """With no segment, only withdraws the snapshots that no longer hold."""
        job = self._job
        maps = segment and encode_maps(segment.maps)
        with drafting(job.series, self.run) as draft:
            inputs = draft.add_rows("inputs", self._chain.inputs, self._new_inputs)
            chain = replace(self._chain, run=draft.run, inputs=inputs)
            if segment is None:
                days = draft.add_rows("days", chain.days, Day.schema().empty_table())
                chain, summary, span = replace(chain, days=days), self._summary, None
            else:
                count = len(segment.days)
                place = {
                    "run": np.full(count, draft.run),
                    "maps": np.full(count, draft.add_file("maps.parquet", maps)),
                    "maps_row": np.arange(count),
                }
                new = Day.table(place, segment.days)
                days, self._day_dates = _insert(draft, "days", chain.days, self._day_dates, new)
                chain = replace(chain, days=days, published=self._add_published(draft, new))
                summary, span = "snapshots", Span(str(new["date"][0]), str(new["date"][-1]), count)
            action = Action(job.request.kind, summary, job.chain, job.request.prefect_run, span)
            self._days_left -= span.days if span else 0
            draft.commit(action, self._state_with(chain, draft.before))
        self.run, self._chain, self._new_inputs = draft.run, chain, self._new_inputs[:0]

    def _state_with(self, chain: Chain, before: State) -> State:
        name = self._job.chain
        if self._replaces and self._days_left:
            return replace(before, unfinished=before.unfinished | {name: chain})
        unfinished = {other: one for other, one in before.unfinished.items() if other != name}
        return replace(before, chains=before.chains | {name: chain}, unfinished=unfinished)

    def _add_published(self, draft: Draft, days: pa.Table) -> Pieces:
        """A day is published once, when it is first stored finished."""
        rows = to_numpy(days["bar"])
        is_first = ~self._provisional[rows] & ~np.isin(self._dates[rows], self._published_dates)
        if not is_first.any():
            return self._chain.published
        first = PublishedDay.table({"live": rows >= self._live_from}, days)
        first = first if is_first.all() else first.filter(is_first)
        pieces, self._published_dates = _insert(
            draft, "published", self._chain.published, self._published_dates, first
        )
        return pieces


def _dates_since(series: SeriesStore, pieces: Pieces, day: np.datetime64) -> NDArray[np.datetime64]:
    """The last dates of a stored table, from as few pieces as reach back to that day."""
    dates = np.empty(0, "datetime64[D]")
    for piece in reversed(pieces):
        dates = np.concatenate([to_numpy(series.table((piece,), ["date"])["date"]), dates])
        if dates[0] <= day:
            break
    return dates


def _insert(
    draft: Draft, name: str, pieces: Pieces, dates: NDArray[np.datetime64], new: pa.Table
) -> tuple[Pieces, NDArray[np.datetime64]]:
    """Adds rows to a stored table, in place of any of the same dates. It ends with `dates`."""
    added = to_numpy(new["date"])
    earlier, after = np.split(dates, [dates.searchsorted(added[0])])
    shared = count_rows(pieces) - len(after)
    if len(after):
        later = draft.series.table(pieces).slice(shared).filter(~np.isin(after, added))
        joined = pa.concat_tables([later, new], promote_options="default")
        new = joined.select(new.column_names).sort_by("date")
    pieces = draft.add_rows(name, first_rows(pieces, shared), new)
    return pieces, np.concatenate([earlier, to_numpy(new["date"])])
