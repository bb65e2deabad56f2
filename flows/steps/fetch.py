"""Brings one symbol's bars from its source into the store, unless no model could use them."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.data.source import STALE_AFTER_DAYS, SourceSettings
from kohmap.data.store.archive import Archive
from kohmap.data.store.arrays import to_numpy
from kohmap.errors import InputError

from ..settings import Settings
from . import Files, Job, Request
from .ingest import Ingested, plan_merges, read_source
from .prepare import Inputs, gather_inputs


@dataclass(frozen=True)
class Fetched:
    ingested: Ingested
    prepared: dict[str, Inputs]
    """By job: what was computed to check the bars."""


def make_jobs(request: Request, settings: Settings, archive: Archive) -> list[Job]:
    limit = settings.source_of(archive.symbol).stale_after_days
    return [Job(request, archive, name, model, limit) for name, model in settings.models.items()]


def fetch_bars(request: Request, settings: Settings, archive: Archive) -> Fetched:
    symbol, others = archive.symbol, settings.other_symbols
    source = settings.source_of(symbol)
    siblings = {
        s for s in (*settings.symbols, *others) if settings.source_of(s).path == source.path
    }
    reading = read_source(
        archive, with_formats(source, request.files), frozenset(siblings - {symbol})
    )
    (plan,) = plan_merges(archive.store, [replace(reading, symbol=symbol)], request.files.mode)
    prepared = {}
    if plan.merge.first_change and symbol not in others:
        prepared = check_bars(make_jobs(request, settings, archive), plan.merge.bars)
    return Fetched(plan.save(request.prefect_run), prepared)


def with_formats(source: SourceSettings, files: Files) -> SourceSettings:
    """The request's formats take the place of the source's own."""
    date_format, columns = files.date_format or source.date_format, files.columns or source.columns
    return replace(source, date_format=date_format, columns=columns)


def check_bars(jobs: list[Job], bars: pd.DataFrame) -> dict[str, Inputs]:
    """The inputs of the first job that can use the bars. Raises if none can."""
    errors = []
    for job in jobs:
        try:
            return {str(job): gather_inputs(job, bars)}
        except InputError as error:
            errors.append(error)
    raise errors[0]


def find_unfilled(
    archive: Archive, start: date | None, end: date | None
) -> list[tuple[date, date]]:
    """The spans with no stored bars: at either end of the range, or longer than a holiday."""
    dates = _stored_dates(archive)
    if not len(dates) or not (start or end):
        return []
    first = np.datetime64(start) if start else dates[0]
    last = np.datetime64(min(end or date.max, date.today() - timedelta(days=1)))
    edges = np.concatenate([[first - 1], dates, [last + 1]])
    gaps = np.diff(edges).astype(int) > STALE_AFTER_DAYS
    gaps[[0, -1]] = True
    spans = zip(
        np.maximum(edges[:-1][gaps] + 1, first), np.minimum(edges[1:][gaps] - 1, last), strict=True
    )
    return [(a.item(), b.item()) for a, b in spans if a <= b and np.busday_count(a, b + 1)]


def _stored_dates(archive: Archive) -> NDArray[np.datetime64]:
    pieces = archive.state().bars
    return to_numpy(archive.table(pieces, ["date"])["date"]) if pieces else np.array([], "M8[D]")
