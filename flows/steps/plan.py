"""Finds a chain's missing and outdated snapshots."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import load_marked_bars
from kohmap.data.store.manifest import Chain
from kohmap.data.store.schema import Day
from kohmap.model.settings import MODEL

from . import Job
from .inputs import Inputs
from .prepare import gather_inputs


@dataclass(frozen=True)
class Plan:
    """What the store holds of a chain, set against the inputs as they are now."""

    inputs: Inputs
    chain: Chain | None
    valid: pa.Table | None
    """The stored snapshots that still hold; None if the chain starts afresh."""
    missing: list[range]
    superseded: str | None
    restated: bool
    """Whether a setting changed that readers need, though no number depends on it."""

    @property
    def notes(self) -> tuple[str, ...]:
        return (*filter(None, [self.superseded]), *self.inputs.notes)

    @property
    def has_work(self) -> bool:
        return bool(self.missing or self.superseded or self.restated)


def plan_chain(job: Job) -> Plan:
    series, request = job.series, job.request
    state = series.state()
    inputs = job.inputs
    if inputs is None or inputs.bars_fingerprint != state.bars_fingerprint:
        inputs = gather_inputs(job, load_marked_bars(series, state))
    wanted = inputs.rows_between(request.start, request.end)
    needed = np.zeros(len(inputs.dates) + 2, dtype=bool)
    needed[wanted.start + 1 : wanted.stop + 1] = True

    chain, valid, cause = state.chains.get(job.chain), None, None
    if chain and chain.model != MODEL:
        cause = "This release has another model (see its changelog), so the chain starts afresh."
    elif chain and chain.settings != job.model.stored():
        cause = "The settings changed, so the chain starts afresh."
    elif chain and request.rebuild and not (request.start or request.end):
        cause = "The chain was rebuilt."
    elif chain:
        days = Day.conform(series.table(chain.days))
        bars = to_numpy(days["bar"]).clip(max=len(inputs.dates) - 1)
        holds = inputs.fingerprints[bars] == to_numpy(days["fingerprint"])
        holds &= inputs.dates[bars] == to_numpy(days["date"])
        valid = days.slice(0, len(days) if holds.all() else int(holds.argmin()))
        if request.rebuild:
            cause = "These days were rebuilt."
        else:
            needed[bars[: len(valid)] + 1] = False
        if len(valid) < len(days):
            since = days["date"][len(valid)].as_py()
            if needed.any() or since <= (request.end or date.max):
                cause = f"Inputs were revised or extended, so snapshots from {since} on are redone."
    if chain and cause:
        cause += f" Cells may have moved; the old snapshots stay readable with --run {chain.run}."
    edges = np.flatnonzero(needed[1:] != needed[:-1]).tolist()
    missing = list(map(range, edges[::2], edges[1::2]))
    restated = chain is not None and chain.stale_after_days != job.stale_after_days
    return Plan(inputs, chain, valid, missing, cause, restated)


def day_before(days: pa.Table | None, row: int) -> Day | None:
    """The nearest stored snapshot before a row."""
    if days is None or not (earlier := int(to_numpy(days["bar"]).searchsorted(row))):
        return None
    return Day.of(days, earlier - 1)
