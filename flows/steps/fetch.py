"""Brings one symbol's bars from its source into the store, unless no model could use them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kohmap.data.clock import moscow_now
from kohmap.data.identity import check_source
from kohmap.data.reader import Reading, ReadOptions, read_bars
from kohmap.data.source import STALE_AFTER_DAYS, SourceSettings
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.bars import load_bars
from kohmap.data.store.layout import SIMULATED, UNNAMED, SeriesStore
from kohmap.errors import InputError, TooFewBarsError

from ..settings import Settings
from . import Files, Job, Request
from .ingest import Ingested, PendingBars, plan_merge
from .inputs import Inputs
from .prepare import gather_inputs

if TYPE_CHECKING:
    from kohmap.data.exchange import Download
    from kohmap.data.exchange_lists import ExchangeLists


@dataclass(frozen=True)
class Fetched:
    ingested: Ingested
    prepared: dict[str, Inputs]
    """By job: what was computed to check the bars."""


def make_jobs(request: Request, settings: Settings, series: SeriesStore) -> list[Job]:
    limit = settings.source_of(series.symbol).stale_after_days
    return [Job(request, series, name, model, limit) for name, model in settings.models.items()]


def fetch_bars(
    request: Request,
    settings: Settings,
    series: SeriesStore,
    lists: ExchangeLists | None,
    alone: bool,
) -> Fetched:
    """Unless it is `alone`, a symbol with too few bars is stored, to wait for more."""
    source = with_formats(settings.source_of(series.symbol), request.files)
    if source.path:
        reading, listed = _read_path(series, source, Path(source.path), settings), {}
    else:
        download = _download(series, source, lists)
        reading, listed = download.reading, download.splits
    plan, prepared = plan_merge(series, reading, request.files, settings, listed), {}
    if plan.merge.first_change and series.symbol not in settings.other_symbols:
        try:
            prepared = check_bars(make_jobs(request, settings, series), plan)
        except TooFewBarsError:
            if alone:
                raise
    return Fetched(plan.save(request.prefect_run), prepared)


def _read_path(
    series: SeriesStore, source: SourceSettings, path: Path, settings: Settings
) -> Reading:
    """If the path serves other symbols too, its rows or files must name this one."""
    others = {*settings.symbols, *settings.other_symbols} - {series.symbol}
    siblings = frozenset(s for s in others if settings.source_of(s).path == source.path)
    formats = (source.date_format, source.columns)
    reading = read_bars([path], ReadOptions(series.symbol, *formats, bool(siblings), siblings))
    check_source(reading, series, path)
    return reading


def _download(series: SeriesStore, source: SourceSettings, lists: ExchangeLists | None) -> Download:
    if series.symbol == UNNAMED:
        raise InputError(
            f"The stored bars came with no name ({UNNAMED}), so there is nothing to ask the "
            "exchange for. Give a file, or a --symbol."
        )
    if series.symbol == SIMULATED:
        raise InputError(
            f"{SIMULATED} is the demo's market, which the exchange does not have. "
            "Give a file, or a real --symbol."
        )
    from kohmap.data.exchange import download_bars  # only a download should pay for httpx

    return download_bars(series.symbol, load_bars(series, series.state()), source, lists)


def with_formats(source: SourceSettings, files: Files) -> SourceSettings:
    """The request's formats take the place of the source's own."""
    date_format, columns = files.date_format or source.date_format, files.columns or source.columns
    return replace(source, date_format=date_format, columns=columns)


def check_bars(jobs: list[Job], plan: PendingBars) -> dict[str, Inputs]:
    """The inputs of the first job that can use the bars. Raises if none can."""
    errors = []
    for job in jobs:
        try:
            return {str(job): gather_inputs(job, plan.merge.bars)}
        except InputError as error:
            errors.append(error)
    # The notes may tell why a long file has given few bars.
    raise type(errors[0])("\n  ".join([str(errors[0]), *plan.summary().remarks])) from errors[0]


def find_unfilled(
    series: SeriesStore, start: date | None, end: date | None
) -> list[tuple[date, date]]:
    """The spans with no stored bars: at either end of the range, or longer than a holiday."""
    dates = _stored_dates(series)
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


def _stored_dates(series: SeriesStore) -> NDArray[np.datetime64]:
    pieces = series.state().bars
    return to_numpy(series.table(pieces, ["date"])["date"]) if pieces else np.array([], "M8[D]")
