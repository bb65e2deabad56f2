"""Checks a symbol's files, and walks sampled days again to see that they come out the same."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.data.store.archive import Archive
from kohmap.data.store.bars import load_bars
from kohmap.data.store.upkeep import Survey, find_damage
from kohmap.flows.inputs import gather_inputs
from kohmap.flows.request import Job, Request
from kohmap.flows.settings import MODEL, Model, parse_model
from kohmap.views.chain import ChainView, open_chain


@dataclass(frozen=True)
class Verified:
    symbol: str
    files: int
    recomputed: int
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        again = f", {self.recomputed:,} snapshots recomputed" if self.recomputed else ""
        verdict = f"{len(self.problems)} problem(s)" if self.problems else "all is well"
        head = f"{self.symbol}: {self.files:,} files checked{again}: {verdict}."
        return "\n  ".join([head, *self.problems, *self.notes])


def verify_archive(archive: Archive, sample: int, models: dict[str, Model]) -> Verified:
    """`models` are the user's settings by chain, which alone say where a labels file lies."""
    survey = Survey.of(archive)
    problems, notes, recomputed = list(map(str, find_damage(survey))), [], 0
    if sample and not problems:
        state = archive.state()
        for name in state.chains:
            chain = open_chain(archive, state, name)
            model = models.get(name)
            if model is None or model.stored() != chain.settings:
                model = parse_model(chain.settings)
            if model.regime.labels and not Path(model.regime.labels).is_absolute():
                notes.append(f"{name} uses your labels: give its --config to recompute it.")
                continue
            results = _recompute(
                chain, model, load_bars(archive, state), sample, state.chains[name].model
            )
            recomputed += len(results)
            if not results:
                notes.append(f"{name} is outdated, so nothing was recomputed: run a backfill.")
            problems += [
                f"The snapshot of {day} in {name} comes out differently now. If the store was not "
                "made on another kind of machine, run `kohmap backfill --rebuild`."
                for day, same in results.items()
                if not same
            ]
    files = len(survey.records) + len(survey.checksums)
    return Verified(archive.symbol, files, recomputed, tuple(problems), tuple(notes))


def _recompute(
    chain: ChainView, model: Model, bars: pd.DataFrame, sample: int, stored_model: int
) -> dict[str, bool]:
    """For each sampled day: is it what a step from the stored day before gives?"""
    from kohmap.flows.walk import Position, Walk

    job = Job(Request("backfill", chain.archive.store.root), chain.archive, chain.name, model)
    inputs = gather_inputs(job, bars)
    rows = chain.days["bar"].to_numpy()
    follows = np.diff(rows, prepend=inputs.features.first_day - 1) == 1
    current = np.isin(chain.days["fingerprint"].to_numpy(), inputs.fingerprints)
    candidates = np.flatnonzero(follows & current & (stored_model == MODEL)).tolist()
    walk, results = Walk(inputs, model, lambda _: None), {}
    for index in sorted(random.sample(candidates, min(sample, len(candidates)))):
        before = Position(chain.day(index - 1), chain.snapshot(index - 1)) if index else None
        again = next(walk.segments(before, range(rows[index], rows[index] + 1)))
        stored = chain.days.slice(index, 1).select(again.days.column_names)
        old, new = chain.snapshot(index), again.snapshots[0]
        results[str(old.date)] = stored.to_pylist() == again.days.to_pylist() and all(
            np.array_equal(value, vars(new)[name]) for name, value in vars(old).items()
        )
    return results
