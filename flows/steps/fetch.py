"""Brings one symbol's bars from its source into the store, unless no model could use them."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from kohmap.data.clock import moscow_now
from kohmap.data.merge import Merge
from kohmap.data.source import STALE_AFTER_DAYS, SourceSettings
from kohmap.data.store.archive import Archive
from kohmap.data.store.arrays import to_numpy
from kohmap.errors import InputError, KohmapError

from ..settings import Settings
from . import Files, Job, Request
from .ingest import Ingested, SplitsBySymbol, plan_merges, read_source
from .inputs import Inputs
from .prepare import gather_inputs


@dataclass(frozen=True)
class Fetched:
    ingested: Ingested
    prepared: dict[str, Inputs]
    """By job: what was computed to check the bars."""


def make_jobs(request: Request, settings: Settings, archive: Archive) -> list[Job]:
    limit = settings.source_of(archive.symbol).stale_after_days
    return [Job(request, archive, name, model, limit) for name, model in settings.models.items()]


@dataclass(frozen=True)
class ListedSplits:
    """The exchange's list, which a run downloads once for all its symbols."""

    _by_url: dict[str, SplitsBySymbol | None] = field(default_factory=dict)

    def of(self, source: SourceSettings) -> SplitsBySymbol | None:
        """None if it could not be had."""
        from kohmap.data.exchange import download_splits

        if source.url not in self._by_url:
            self._by_url[source.url] = None
            with suppress(KohmapError):
                self._by_url[source.url] = download_splits(source)
        return self._by_url[source.url]


def fetch_bars(
    request: Request, settings: Settings, splits: ListedSplits, archive: Archive
) -> Fetched:
    symbol, others, listed = archive.symbol, settings.other_symbols, None
    source = with_formats(settings.source_of(symbol), request.files)
    sharing = (s for s in (*settings.symbols, *others) if settings.source_of(s).path == source.path)
    reading = replace(read_source(archive, source, frozenset(sharing) - {symbol}), symbol=symbol)
    if not source.path and (listed := splits.of(source)) is None:
        note = "the exchange's list of splits could not be downloaded: prices alone tell of them"
        reading = replace(reading, notes=(*reading.notes, note))
    (plan,) = plan_merges(archive.store, [reading], request.files, settings.splits, listed)
    prepared = {}
    if plan.merge.first_change and symbol not in others:
        prepared = check_bars(make_jobs(request, settings, archive), plan.merge)
    return Fetched(plan.save(request.prefect_run), prepared)


def with_formats(source: SourceSettings, files: Files) -> SourceSettings:
    """The request's formats take the place of the source's own."""
    date_format, columns = files.date_format or source.date_format, files.columns or source.columns
    return replace(source, date_format=date_format, columns=columns)


def check_bars(jobs: list[Job], merge: Merge) -> dict[str, Inputs]:
    """The inputs of the first job that can use the bars. Raises if none can."""
    errors = []
    for job in jobs:
        try:
            return {str(job): gather_inputs(job, merge.bars)}
        except InputError as error:
            errors.append(error)
    # The notes may tell why a long file has given few bars.
    raise InputError("\n  ".join([str(errors[0]), *merge.notes])) from errors[0]


def find_unfilled(
    archive: Archive, start: date | None, end: date | None
) -> list[tuple[date, date]]:
    """The spans with no stored bars: at either end of the range, or longer than a holiday."""
    dates = _stored_dates(archive)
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


def _stored_dates(archive: Archive) -> NDArray[np.datetime64]:
    pieces = archive.state().bars
    return to_numpy(archive.table(pieces, ["date"])["date"]) if pieces else np.array([], "M8[D]")
