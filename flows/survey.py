"""Finds a chain's missing and outdated snapshots."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import load_bars
from kohmap.data.store.records import Chain
from kohmap.flows.inputs import Inputs, gather_inputs
from kohmap.flows.request import Job
from kohmap.flows.settings import MODEL


@dataclass(frozen=True)
class Survey:
    """What the store holds of a chain, set against the inputs as they are now."""

    inputs: Inputs
    bars_fingerprint: str
    chain: Chain | None
    valid: pa.Table | None
    """The stored snapshots that still hold; None if the chain starts afresh."""
    missing: list[range]
    superseded: str | None

    @property
    def notes(self) -> tuple[str, ...]:
        return (*filter(None, [self.superseded]), *self.inputs.notes)

    @property
    def has_work(self) -> bool:
        return bool(self.missing or self.superseded)


def survey_chain(job: Job) -> Survey:
    archive, request = job.archive, job.request
    state = archive.state()
    inputs = gather_inputs(job, load_bars(archive, state))
    wanted = inputs.rows_between(request.start, request.end)
    needed = np.zeros(len(inputs.bars) + 2, dtype=bool)
    needed[wanted.start + 1 : wanted.stop + 1] = True

    chain, valid, cause = state.chains.get(job.chain), None, None
    if chain and request.rebuild:
        cause = "The chain was rebuilt."
    elif chain and chain.model != MODEL:
        cause = "This release computes other numbers, so the chain starts afresh."
    elif chain and chain.settings != job.model.stored():
        cause = "The settings changed, so the chain starts afresh."
    elif chain:
        days = archive.table(chain.days)
        bars = to_numpy(days["bar"]).clip(max=len(inputs.bars) - 1)
        holds = inputs.fingerprints[bars] == to_numpy(days["fingerprint"])
        holds &= inputs.dates[bars] == to_numpy(days["date"])
        valid = days.slice(0, len(days) if holds.all() else int(holds.argmin()))
        needed[bars[: len(valid)] + 1] = False
        if len(valid) < len(days):
            since = days["date"][len(valid)].as_py()
            if needed.any() or since <= (request.end or date.max):
                cause = f"Inputs were revised or extended, so snapshots from {since} on are redone."
    if chain and cause:
        cause += f" Cells may have moved; the old snapshots stay readable with --run {chain.run}."
    edges = np.flatnonzero(needed[1:] != needed[:-1]).tolist()
    missing = list(map(range, edges[::2], edges[1::2]))
    return Survey(inputs, state.bars_fingerprint, chain, valid, missing, cause)
