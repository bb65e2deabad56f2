"""Stores each segment of a walk as one step, so that a stopped backfill keeps its progress."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import to_table
from kohmap.data.store.draft import Draft, drafting, shared_rows
from kohmap.data.store.maps import encode_maps
from kohmap.data.store.records import Action, Chain, Feature, Pieces, Span
from kohmap.errors import StoreError
from kohmap.flows.inputs import Inputs
from kohmap.flows.progress import log
from kohmap.flows.request import Job
from kohmap.flows.settings import MODEL
from kohmap.flows.walk import Segment
from kohmap.views.history import history_table

_CATCH_UP = 10
"""Of the days that one daily run adds, those before the last ten count as backfilled."""


class Publisher:
    """The caller holds the chain's lock, so nobody else changes the chain between steps."""

    def __init__(
        self, job: Job, inputs: Inputs, outcomes: NDArray[np.float64], bars_fingerprint: str
    ) -> None:
        self.run: int | None = None
        self._job = job
        features = inputs.features
        values = pd.DataFrame(features.values, inputs.bars.index, list(features.names))
        self._inputs = to_table(pd.concat([inputs.bars, values], axis=1).assign(outcome=outcomes))
        described = tuple(map(Feature, features.names, features.titles, features.units))
        self._chain = Chain(0, job.model.stored(), MODEL, described, bars_fingerprint, (), (), ())
        self._days: pa.Table | None = None
        self._published: pa.Table | None = None
        self._shared_inputs = 0
        self._live_from = len(inputs.bars)
        self._wanted = inputs.rows_between(job.request.start, job.request.end)
        self._dates = inputs.dates

    def resume(self, stored: Chain | None, valid: pa.Table | None) -> None:
        """Takes over what still holds of the stored chain."""
        if stored is None:
            return
        archive = self._job.archive
        if valid is not None:
            self._days = valid
            self._shared_inputs = shared_rows(archive.table(stored.inputs), self._inputs)
            self._chain = replace(self._chain, inputs=stored.inputs, days=stored.days)
        try:
            self._published = archive.table(stored.published)
        except StoreError:
            if not self._job.request.rebuild:
                raise
            log.warning("The record of first calls is damaged, so it starts again with this run.")
            return
        self._chain = replace(self._chain, published=stored.published)
        if self._job.request.kind == "daily":
            newer = self._dates.searchsorted(to_numpy(self._published["date"])[-1], "right")
            self._live_from = max(int(newer), self._wanted.stop - _CATCH_UP)

    def publish(self, segment: Segment | None) -> None:
        """With no segment, only withdraws the snapshots that no longer hold."""
        job = self._job
        maps = segment and encode_maps(segment.snapshots)
        with drafting(job.archive, self.run) as draft:
            inputs = draft.add_table(
                "inputs", self._inputs, self._chain.inputs, self._shared_inputs
            )
            chain = replace(self._chain, run=draft.run, inputs=inputs)
            if segment is None:
                days = draft.add_table("days", self._days, chain.days, len(self._days or ()))
                chain, summary, span = replace(chain, days=days), "snapshots withdrawn", None
            else:
                count = len(segment.days)
                new = (
                    segment.days.append_column("run", pa.repeat(draft.run, count))
                    .append_column("maps", pa.repeat(draft.add_file("maps.parquet", maps), count))
                    .append_column("maps_row", pa.array(np.arange(count, dtype=np.int32)))
                )
                self._days, days = _insert(draft, "days", self._days, chain.days, new)
                chain = replace(chain, days=days, published=self._add_first_calls(draft, new))
                summary, span = "snapshots", Span(str(new["date"][0]), str(new["date"][-1]), count)
            action = Action(job.request.kind, summary, job.chain, job.request.prefect_run, span)
            draft.publish(
                action, replace(draft.before, chains=draft.before.chains | {job.chain: chain})
            )
        self.run, self._chain, self._shared_inputs = draft.run, chain, len(self._inputs)

    def _add_first_calls(self, draft: Draft, days: pa.Table) -> Pieces:
        live = pa.array(to_numpy(days["bar"]) >= self._live_from)
        calls = history_table(days).append_column("live", live)
        if self._published is not None:
            calls = calls.filter(
                ~np.isin(to_numpy(days["date"]), to_numpy(self._published["date"]))
            )
        if not len(calls):
            return self._chain.published
        self._published, pieces = _insert(
            draft, "published", self._published, self._chain.published, calls
        )
        return pieces


def _insert(
    draft: Draft, name: str, table: pa.Table | None, pieces: Pieces, new: pa.Table
) -> tuple[pa.Table, Pieces]:
    """Adds rows to a table that is sorted by date."""
    shared = 0
    if table is not None:
        shared = int(to_numpy(table["date"]).searchsorted(to_numpy(new["date"])[0]))
        later = pa.concat_tables([table.slice(shared), new]).sort_by("date")
        new = pa.concat_tables([table.slice(0, shared), later])
    return new, draft.add_table(name, new, pieces, shared)
