"""Finds a chain's missing and outdated snapshots."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from kohmap.data.clock import moscow_now
from kohmap.data.source import STALE_AFTER_DAYS
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import load_marked_bars
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Chain, Pieces, State, count_rows
from kohmap.model.settings import MODEL

from . import Job
from .inputs import Inputs
from .prepare import gather_inputs


@dataclass(frozen=True)
class Plan:
    """What the store holds of a chain, set against the inputs as they are now."""

    inputs: Inputs
    chain: Chain | None
    valid: NDArray[np.int32]
    """The bars of the stored snapshots that still hold, which are the chain's first."""
    valid_inputs: int
    """How many rows of the stored inputs still hold."""
    missing: list[range]
    superseded: str | None
    restated: bool
    """Whether a setting or a dividend changed that readers need, though no number depends on it."""
    unfinished: bool
    """Whether an earlier run stopped while it computed the chain again."""

    @property
    def notes(self) -> tuple[str, ...]:
        return (*filter(None, [self.superseded]), *self.inputs.notes)

    @property
    def has_work(self) -> bool:
        return bool(self.missing or self.superseded or self.restated or self.unfinished)


def is_current(job: Job, state: State) -> bool:
    """Whether the state alone shows that the chain has every day, so that no bar need be read."""
    chain, request, model = state.chains.get(job.chain), job.request, job.model
    if chain is None or job.chain in state.unfinished or request.rebuild:
        return False
    if request.start or request.end or model.features.other_symbols or model.regime.labels:
        return False
    return (
        (chain.model, chain.settings) == (MODEL, model.stored())
        and chain.bars_fingerprint == state.bars_fingerprint
        and chain.reference_digest == state.reference.digest
        and chain.stale_after_days == job.stale_after_days
        and chain.has_every_day
    )


def plan_chain(job: Job) -> Plan:
    series, request = job.series, job.request
    state = series.state()
    inputs = job.inputs
    stored = state.reference, state.bars_fingerprint
    if inputs is None or (inputs.reference, inputs.bars_fingerprint) != stored:
        inputs = gather_inputs(job, load_marked_bars(series, state), *stored)
    wanted = inputs.rows_between(request.start, request.end)
    needed = np.zeros(len(inputs.dates) + 2, dtype=bool)
    needed[wanted.start + 1 : wanted.stop + 1] = True

    whole, begun = state.chains.get(job.chain), state.unfinished.get(job.chain)
    goes_on = begun and (begun.model, begun.settings) == (MODEL, job.model.stored())
    chain, cause, redeclared = begun if goes_on else whole, None, False
    valid, valid_inputs = np.empty(0, np.int32), 0
    if chain and chain.model != MODEL:
        cause = "This release has another model (see its changelog), so the chain starts afresh."
    elif chain and chain.settings != job.model.stored():
        cause = "The settings changed, so the chain starts afresh."
    elif chain and request.rebuild and not (request.start or request.end):
        cause = "The chain was rebuilt."
    elif chain:
        valid, valid_inputs = _still_valid(series, chain, inputs)
        if request.rebuild:
            cause = "These days were rebuilt."
        else:
            needed[valid + 1] = False
        if len(valid) == count_rows(chain.days):
            redeclared = chain.reference_digest != state.reference.digest
        else:
            since = _stored_dates(series, chain.days)[len(valid)].item()
            if needed.any() or since <= (request.end or date.max):
                cause = f"Inputs were revised or extended, so snapshots from {since} on are redone."
    if whole and cause:
        cause += f" Cells may have moved; the old snapshots stay readable with --run {whole.run}."
    if whole and (cause or begun) and (request.start or request.end):
        lost = _to_replace(series, whole, valid, inputs)
        needed[lost.start + 1 : lost.stop + 1] = True
    edges = np.flatnonzero(needed[1:] != needed[:-1]).tolist()
    missing = list(map(range, edges[::2], edges[1::2]))
    restated = chain is not None and chain.stale_after_days != job.stale_after_days
    restated, unfinished = restated or redeclared, begun is not None
    return Plan(inputs, chain, valid, valid_inputs, missing, cause, restated, unfinished)


def _still_valid(
    series: SeriesStore, chain: Chain, inputs: Inputs
) -> tuple[NDArray[np.int32], int]:
    """The bars of the stored snapshots that still hold, and how many rows of the inputs do."""
    rows = count_rows(chain.inputs)
    only_grew = chain.inputs_fingerprint in inputs.fingerprints[rows - 1 : rows]
    if only_grew and chain.has_every_day:
        return np.arange(rows - chain.possible_days, rows, dtype=np.int32), rows
    days = series.table(chain.days, ["date", "bar", "fingerprint"])
    bars = to_numpy(days["bar"]).clip(max=len(inputs.dates) - 1)
    holds = inputs.fingerprints[bars] == to_numpy(days["fingerprint"])
    holds &= inputs.dates[bars] == to_numpy(days["date"])
    valid = bars[: len(days) if holds.all() else holds.argmin()]
    return valid, rows if only_grew else int(valid.max(initial=-1)) + 1


def _to_replace(
    series: SeriesStore, whole: Chain, valid: NDArray[np.int32], inputs: Inputs
) -> range:
    """The bars of the days that give way. They are redone whichever days were asked for, so that
    readers never end up with less than they had."""
    lost = _stored_dates(series, whole.days)
    if len(valid):
        lost = lost[lost > inputs.dates[valid[-1]]]
    return inputs.rows_between(*lost[[0, -1]].tolist()) if len(lost) else range(0)


def describe_unfilled(job: Job, inputs: Inputs) -> tuple[str, ...]:
    """What a backfill was asked for and cannot give."""
    request, symbol, first = job.request, job.series.symbol, inputs.features.first_day
    if request.kind != "backfill":
        return ()
    notes = []
    if spans := find_unfilled(job.series, request.start, request.end):
        notes.append(
            f"Not filled, for lack of bars: {', '.join(f'{a} to {b}' for a, b in spans)}. If "
            f"{symbol} traded then, give a file that has them, or let `kohmap run` download them."
        )
    if request.start and np.datetime64(request.start) <= inputs.dates[first - 1]:
        notes.append(
            f"Not filled before {inputs.dates[first]}: a snapshot needs {first + 1:,} bars. Give a "
            "longer history, if there is one."
        )
    return tuple(notes)


def find_unfilled(
    series: SeriesStore, start: date | None, end: date | None
) -> list[tuple[date, date]]:
    """The spans with no stored bars: at either end of the range, or longer than a holiday."""
    dates = _stored_dates(series, series.state().bars)
    if not len(dates) or not (start or end):
        return []
    first = np.datetime64(start) if start else dates[0]
    last = np.datetime64(min(end or date.max, moscow_now().date() - timedelta(days=1)))
    edges = np.concatenate([[first - 1], dates, [last + 1]])
    gaps = np.diff(edges).astype(int) > STALE_AFTER_DAYS
    gaps[[0, -1]] = True
    spans = zip(
        np.maximum(edges[:-1][gaps] + 1, first), np.minimum(edges[1:][gaps] - 1, last), strict=True
    )
    return [(a.item(), b.item()) for a, b in spans if a <= b and np.busday_count(a, b + 1)]


def _stored_dates(series: SeriesStore, pieces: Pieces) -> NDArray[np.datetime64]:
    return to_numpy(series.table(pieces, ["date"])["date"]) if pieces else np.array([], "M8[D]")
