"""Stores each segment of days as one step, so that a stopped backfill keeps its progress."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.draft import Draft, drafting, shared_rows
from kohmap.data.store.manifest import Action, Chain, Feature, Pieces, Span, State, digest_settings
from kohmap.data.store.maps import Maps, Snapshot, encode_maps, read_snapshots
from kohmap.data.store.schema import Day, PublishedDay
from kohmap.errors import StoreError
from kohmap.model.settings import MODEL

from ..runtime.progress import log
from . import Job
from .plan import Plan, day_before

_CATCH_UP = 10
"""Of the days that one daily run adds, those before the last ten count as backfilled."""
_BASE_LASTS = 20
"""Days after which the map has moved so far that storing it whole pays."""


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

    def __init__(self, job: Job, plan: Plan, inputs_table: pa.Table) -> None:
        self.run: int | None = None
        self._job, inputs = job, plan.inputs
        features = inputs.features
        self._inputs = inputs_table
        scales = features.weights.tolist(), features.asinh.tolist()
        described = tuple(map(Feature, features.names, features.units, *scales))
        self._chain = Chain(
            run=0,
            settings=job.model.stored(),
            model=MODEL,
            features=described,
            bars_fingerprint=inputs.bars_fingerprint,
            inputs=(),
            days=(),
            published=(),
            stale_after_days=job.stale_after_days,
            settings_digest=digest_settings(job.request.config),
            reference_digest=inputs.reference.digest,
        )
        self._days: pa.Table | None = None
        self._published: pa.Table | None = None
        self._shared_inputs = 0
        self._summary = "snapshots withdrawn" if plan.superseded else "settings changed"
        self._live_from = len(inputs.dates)
        self._wanted = inputs.rows_between(job.request.start, job.request.end)
        self._dates, self._provisional = inputs.dates, inputs.bars.provisional
        self._replaces = bool(plan.superseded) or plan.unfinished
        self._days_left = sum(map(len, plan.missing))
        self._resume(plan.chain, plan.valid)

    def _resume(self, stored: Chain | None, valid: pa.Table | None) -> None:
        """Takes over what still holds of the stored chain."""
        if stored is None:
            return
        series = self._job.series
        if valid is not None:
            self._days = valid
            self._shared_inputs = shared_rows(series.table(stored.inputs), self._inputs)
            self._chain = replace(self._chain, inputs=stored.inputs, days=stored.days)
        if not stored.published:
            return
        try:
            self._published = PublishedDay.conform(series.table(stored.published))
        except StoreError:
            if not self._job.request.rebuild:
                raise
            log.warning(
                "The table of first forecasts is damaged, so it starts again with this run."
            )
            return
        self._chain = replace(self._chain, published=stored.published)
        if self._job.request.kind == "daily":
            newer = self._dates.searchsorted(to_numpy(self._published["date"])[-1], "right")
            self._live_from = max(int(newer), self._wanted.stop - _CATCH_UP)

    def save(self, segment: Segment | None) -> None:
        """With no segment, only withdraws the snapshots that no longer hold."""
        job = self._job
        base_file, base = (segment and self._base(segment)) or (None, None)
        maps = segment and encode_maps(segment.maps, base)
        with drafting(job.series, self.run) as draft:
            inputs = draft.add_table(
                "inputs", self._inputs, self._chain.inputs, self._shared_inputs
            )
            chain = replace(self._chain, run=draft.run, inputs=inputs)
            if segment is None:
                days = draft.add_table("days", self._days, chain.days, len(self._days or ()))
                chain, summary, span = replace(chain, days=days), self._summary, None
            else:
                count = len(segment.days)
                place = {
                    "run": np.full(count, draft.run),
                    "maps": np.full(count, draft.add_file("maps.parquet", maps)),
                    "maps_base": np.full(count, base_file),
                    "maps_row": np.arange(count),
                }
                new = Day.table(place, segment.days)
                self._days, days = _insert(draft, "days", self._days, chain.days, new)
                chain = replace(chain, days=days, published=self._add_published(draft, new))
                summary, span = "snapshots", Span(str(new["date"][0]), str(new["date"][-1]), count)
            action = Action(job.request.kind, summary, job.chain, job.request.prefect_run, span)
            self._days_left -= span.days if span else 0
            draft.commit(action, self._state_with(chain, draft.before))
        self.run, self._chain, self._shared_inputs = draft.run, chain, len(self._inputs)

    def _state_with(self, chain: Chain, before: State) -> State:
        name = self._job.chain
        if self._replaces and self._days_left:
            return replace(before, unfinished=before.unfinished | {name: chain})
        unfinished = {other: one for other, one in before.unfinished.items() if other != name}
        return replace(before, chains=before.chains | {name: chain}, unfinished=unfinished)

    def _base(self, segment: Segment) -> tuple[str, Snapshot] | None:
        """A recent whole map, so that a day's run stores only how its own differs."""
        first = Day.of(segment.days, 0)
        before = day_before(self._days, first.bar)
        if before is None or self._job.request.rebuild or len(segment.days) > _CATCH_UP:
            return None
        file, cells = before.maps_base or before.maps, self._job.model.map.cells
        (base,) = read_snapshots(self._job.series, file, None, [-1], cells)
        return (file, base) if 0 <= first.bar - base.bars.stop < _BASE_LASTS else None

    def _add_published(self, draft: Draft, days: pa.Table) -> Pieces:
        """A day is published once, when it is first stored finished."""
        rows = to_numpy(days["bar"])
        is_first = ~self._provisional[rows]
        if self._published is not None:
            is_first &= ~np.isin(self._dates[rows], to_numpy(self._published["date"]))
        if not is_first.any():
            return self._chain.published
        first = PublishedDay.table({"live": rows >= self._live_from}, days)
        first = first if is_first.all() else first.filter(is_first)
        self._published, pieces = _insert(
            draft, "published", self._published, self._chain.published, first
        )
        return pieces


def _insert(
    draft: Draft, name: str, table: pa.Table | None, pieces: Pieces, new: pa.Table
) -> tuple[pa.Table, Pieces]:
    """Adds rows to a table that is sorted by date, in place of any of the same dates."""
    shared = 0
    if table is not None:
        dates, added = to_numpy(table["date"]), to_numpy(new["date"])
        shared = int(dates.searchsorted(added[0]))
        if len(later := table.slice(shared)):
            later = later.filter(~np.isin(dates[shared:], added))
            new = pa.concat_tables([later, new]).sort_by("date")
        new = pa.concat_tables([table.slice(0, shared), new])
    return new, draft.add_table(name, new, pieces, shared)
