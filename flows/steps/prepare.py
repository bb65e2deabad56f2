"""Gathers what a chain is computed from, and refuses a request that it cannot serve."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.instruments import ReferenceData
from kohmap.data.store.bars import load_marked_bars
from kohmap.data.store.fingerprints import running_hash
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.data.store.manifest import Chain
from kohmap.errors import InputError, TooFewBarsError
from kohmap.features.labels import place_labels
from kohmap.model.settings import MODEL

from ..runtime.progress import announcing_compilation
from ..settings import load_settings, parse_model
from . import Job, Request
from .inputs import Inputs


def stored_job(series: SeriesStore, name: str, chain: Chain, config: str | None) -> Job:
    """The job that would continue a stored chain. Only `config` can say where its labels lie."""
    if chain.model != MODEL:
        raise InputError(f"The chain {name} is an earlier release's: `kohmap backfill` redoes it.")
    model = parse_model(chain.settings)
    if model.regime.labels:
        given = load_settings(config).models if Path(config or "").is_file() else {}
        if name not in given or given[name].stored() != chain.settings:
            raise InputError(f"The chain {name} uses your labels: give its file as --config.")
        model = given[name]
    request = Request("backfill", series.store.root)
    return Job(request, series, name, model, chain.stale_after_days)


def gather_inputs(
    job: Job, bars: pd.DataFrame, reference: ReferenceData, bars_fingerprint: str
) -> Inputs:
    from kohmap.features.build import build_features  # only a run with new bars loads numba

    model, symbol = job.model, job.series.symbol
    if bars.empty:
        raise InputError(
            f"The store {job.series.store.root} has no bars of {symbol}. Give a file of its "
            f"history, or let `kohmap run --symbol {symbol}` download it."
        )
    others = {name: _other_bars(job.series.store, name) for name in model.features.other_symbols}
    adjusted = adjust_bars(bars, symbol, reference)
    with announcing_compilation():
        features = build_features(adjusted.prices, others, model.features)
    index = adjusted.prices.index
    dates = index.to_numpy().astype("datetime64[D]")
    # Of what the model sees and the card says: declaring a split that was certain changes nothing.
    marks = adjusted.adjustment, adjusted.provisional, adjusted.breaks == "split"
    as_traded = [adjusted.traded[name].to_numpy() for name in ("open", "high", "low")]
    fingerprints = running_hash([*_columns(adjusted.prices), *marks, *as_traded], dates, dates)
    for salt, other in enumerate(others.values(), start=1):
        fingerprints += running_hash(_columns(other), other.index, dates) * (2 * salt + 1)
    labels = None
    if model.regime.labels:
        from kohmap.data.reader import read_labels  # `what-if` has no other use for the reader

        lines = read_labels(Path(model.regime.labels))
        labels = place_labels(lines, index, features.first_row, model.regime.horizon)
        columns = [column.to_numpy() for _, column in lines.items()]
        fingerprints -= running_hash(columns, lines["known"].fillna(lines["date"]), dates)
    notes = tuple(
        f"{name} ends on {other.index[-1].date()}, so its features have stood still since then."
        for name, other in others.items()
        if (index[-1] - other.index[-1]).days > job.stale_after_days
    )
    inputs = Inputs(adjusted, features, labels, bars_fingerprint, reference, fingerprints, notes)
    _check_span(job, inputs)
    return inputs


def _columns(bars: pd.DataFrame) -> list[NDArray[Any]]:
    return [bars.index.to_numpy(), *bars.to_numpy().T]


def _other_bars(store: Store, symbol: str) -> pd.DataFrame:
    series = store.series(symbol)
    state = series.state()
    bars = load_marked_bars(series, state)
    if bars.empty:
        raise InputError(
            f"The settings use features of {symbol}, but the store has no bars of it. "
            f"Run `kohmap ingest FILE --symbol {symbol}` first."
        )
    return adjust_bars(bars, symbol, state.reference).prices


def _check_span(job: Job, inputs: Inputs) -> None:
    symbol, dates, first_day = job.series.symbol, inputs.dates, inputs.features.first_day
    if first_day >= len(dates):
        raise TooFewBarsError(
            f"The history of {symbol} is too short: it has {len(dates):,} bar(s) with trades, and "
            f"the first snapshot needs {first_day + 1:,}. Give a longer history, if there is one."
        )
    start, end = job.request.start, job.request.end
    if end and np.datetime64(end) < dates[first_day]:
        raise TooFewBarsError(
            f"{end} is before the first snapshot that {symbol} can have, {dates[first_day]}. "
            "Choose a later date, or give a longer history."
        )
    if not inputs.rows_between(start, end):
        raise TooFewBarsError(
            f"{symbol} has no bar from {start} to {end or 'now'}; its bars run from {dates[0]} to "
            f"{dates[-1]}. Choose other dates."
        )
