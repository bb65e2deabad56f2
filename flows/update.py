"""The second stage of a run: a chain's missing and outdated snapshots are computed and stored."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import load_bars
from kohmap.data.store.draft import locked
from kohmap.data.store.maps import read_snapshots
from kohmap.data.store.records import Chain
from kohmap.flows.inputs import Inputs, gather_inputs
from kohmap.flows.progress import announcing_compilation, progress_bar
from kohmap.flows.publish import Publisher
from kohmap.flows.request import Job
from kohmap.flows.walk import MODEL, Position, Walk


@dataclass(frozen=True)
class Updated:
    symbol: str
    chain: str
    snapshots: int
    """How many were computed and stored."""
    notes: tuple[str, ...]
    """Such as why earlier snapshots gave way, and where they can still be read."""
    first: date | None = None
    last: date | None = None
    run: int | None = None

    def __str__(self) -> str:
        span = self.last if self.snapshots == 1 else f"{self.first} to {self.last}"
        stored = f"run {self.run} stored {self.snapshots:,} snapshot(s), {span}."
        head = f"{self.symbol} ({self.chain}): {stored if self.snapshots else 'up to date.'}"
        return "\n  ".join([head, *self.notes])


@dataclass(frozen=True)
class _Survey:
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


def update_chain(job: Job) -> Updated:
    # The first look takes no lock, so that a run with nothing to do writes nothing at all.
    steps, survey = job.archive.steps(), _survey(job)
    with locked(job.archive, f"chain-{job.chain}") if survey.has_work else nullcontext():
        if job.archive.steps() != steps and survey.has_work:
            survey = _survey(job)
        if not survey.has_work:
            return Updated(job.archive.symbol, job.chain, 0, survey.notes)
        return _fill(job, survey)


def _survey(job: Job) -> _Survey:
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
    return _Survey(inputs, state.bars_fingerprint, chain, valid, missing, cause)


def _fill(job: Job, survey: _Survey) -> Updated:
    inputs, missing = survey.inputs, survey.missing
    starts = [_position_before(job, survey.valid, rows.start) for rows in missing]
    total = sum(
        rows.stop - (start.day["bar"] + 1 if start else inputs.features.first_day)
        for rows, start in zip(missing, starts, strict=True)
    )
    with announcing_compilation(), progress_bar(str(job), total, job.alone) as advance:
        walk = Walk(inputs, job.model, advance)
        publisher = Publisher(job, inputs, walk.outcomes, survey.bars_fingerprint)
        publisher.resume(survey.chain, survey.valid)
        for rows, start in zip(missing, starts, strict=True):
            for segment in walk.segments(start, rows):
                publisher.publish(segment)
        if not missing:
            publisher.publish(None)
    ends = [missing[0].start, missing[-1].stop - 1] if missing else []
    first, last = inputs.dates[ends].tolist() or (None, None)
    count = sum(map(len, missing))
    return Updated(job.archive.symbol, job.chain, count, survey.notes, first, last, publisher.run)


def _position_before(job: Job, days: pa.Table | None, row: int) -> Position | None:
    """The nearest stored snapshot before a row."""
    if days is None or not (earlier := int(to_numpy(days["bar"]).searchsorted(row))):
        return None
    day = days.slice(earlier - 1, 1).to_pylist()[0]
    return Position(day, read_snapshots(job.archive, day["maps"], [day["maps_row"]])[0])
