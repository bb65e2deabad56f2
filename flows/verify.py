"""Checks a symbol's files, and computes sampled days again to see that they come out the same."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kohmap.data.store.bars import load_marked_bars
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import EMPTY
from kohmap.data.store.maps import Snapshot
from kohmap.data.store.schema import Day
from kohmap.data.store.upkeep import Inventory, find_damage
from kohmap.errors import InputError
from kohmap.record import ChainRecord
from kohmap.views.notices import outdated_notices

from .runtime.workers import Workers
from .settings import RunSettings
from .steps import Job
from .steps.prepare import gather_inputs, stored_job

# Another processor, or a newer library, rounds differently. That can also tip a day that lies
# between two cells into the other, which moves the prototypes around them.
_TOLERANCE = 1e-4
_TIPPED_SHARE = 0.1
_FORECASTS = ("p_", "cut_", "label_prob", "volatility", "price_", "var_", "es_")
"""How the columns of forecast figures begin."""
_SAMPLES_PER_WORKER = 20
"""Fewer are recomputed in less time than a worker takes to start."""


@dataclass(frozen=True)
class Verified:
    symbol: str
    files: int
    recomputed: int
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        again = f", {self.recomputed:,} snapshot(s) recomputed" if self.recomputed else ""
        intact = "no damage" if self.notes else "all is well"
        verdict = f"{len(self.problems)} problem(s)" if self.problems else intact
        head = f"{self.symbol}: {self.files:,} files checked{again}: {verdict}."
        return "\n  ".join([head, *self.problems, *self.notes])


def verify_each(series: Sequence[SeriesStore], sample: int, config: str | None) -> list[Verified]:
    with Workers(RunSettings()) as workers:
        workers.expect(min(len(series), len(series) * sample // _SAMPLES_PER_WORKER))
        waits = [workers.start(partial(_verify, one, sample, config)) for one in series]
        return [wait() for wait in waits]


def _verify(series: SeriesStore, sample: int, config: str | None) -> Verified:
    inventory = Inventory(series)
    problems, notes, recomputed = find_damage(inventory), [], 0
    state = EMPTY if problems else series.state()
    for name, stored in state.chains.items():
        chain = ChainRecord.open(series, state, name)
        notes += [f"{name}: {notice}" for notice in outdated_notices(chain)]
        if not sample:
            continue
        try:
            results = _recompute(stored_job(series, name, stored, config), chain, sample)
        except InputError as error:
            notes.append(f"{error} It was not recomputed.")
            continue
        recomputed += len(results)
        if not results:
            notes.append(f"{name} is outdated, so nothing was recomputed: run a backfill.")
        problems += [
            f"The snapshot of {day} in {name} comes out differently now. Run "
            "`kohmap backfill --rebuild`."
            for day, same in results.items()
            if not same
        ]
    files = len(inventory.steps) + len(inventory.checksums)
    return Verified(series.symbol, files, recomputed, tuple(problems), tuple(notes))


def _recompute(job: Job, chain: ChainRecord, sample: int) -> dict[str, bool]:
    """For each sampled day: is it what a step from the stored day before gives?"""
    from .steps.train import ChainTrainer  # checksums alone need no numba

    state = job.series.state()
    bars = load_marked_bars(job.series, state)
    inputs = gather_inputs(job, bars, state.reference, state.bars_fingerprint)
    rows = chain.by_day["bar"]
    follows = np.diff(rows, prepend=inputs.features.first_day - 1) == 1
    current = np.isin(chain.by_day["fingerprint"], inputs.fingerprints)
    candidates = np.flatnonzero(follows & current).tolist()
    trainer, results = ChainTrainer(job, inputs), {}
    for index in sorted(random.sample(candidates, min(sample, len(candidates)))):
        before = chain.day(index - 1) if index else None
        again = next(trainer.segments(before, range(rows[index], rows[index] + 1)))
        stored = chain.day(index)
        results[str(stored.date)] = _same_day(stored, Day.of(again.days)) and _same_map(
            chain.snapshot(index), again.maps.snapshot(0)
        )
    return results


def _same_day(stored: Day, again: Day) -> bool:
    """Whether the forecasts agree. The map's figures follow from the map."""
    for name, value in vars(stored).items():
        if name.startswith(_FORECASTS) and value is not None:
            other, unit = getattr(again, name), stored.close if name.startswith("price_") else 1
            tolerance = _TOLERANCE * (unit or 1)
            if np.shape(value) != np.shape(other) or not np.allclose(value, other, 0, tolerance):
                return False
    return stored.regime == again.regime


def _same_map(stored: Snapshot, again: Snapshot) -> bool:
    moved = ~np.isclose(stored.prototypes, again.prototypes, 0, _TOLERANCE)
    return bool(max(moved.mean(), np.mean(stored.cells != again.cells)) <= _TIPPED_SHARE)
