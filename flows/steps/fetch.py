"""Brings one symbol's bars from its source into the store."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from kohmap.data.identity import check_source
from kohmap.data.instruments import UNNAMED, is_simulated
from kohmap.data.reader import Reading, ReadOptions, read_bars
from kohmap.data.source import SourceSettings
from kohmap.data.store.bars import load_bars
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import InputError

from ..settings import Settings
from . import Files, Request
from .declare import Declarations
from .ingest import Stored, plan_merge, store_bars

if TYPE_CHECKING:
    from kohmap.data.exchange import Download
    from kohmap.data.exchange_lists import ExchangeLists


def fetch_bars(
    request: Request,
    settings: Settings,
    declarations: Declarations,
    series: SeriesStore,
    lists: ExchangeLists | None,
    alone: bool,
) -> Stored:
    source = with_formats(settings.source_of(series.symbol), request.files)
    if source.path:
        reading, listed = _read_path(series, source, Path(source.path), settings), {}
    else:
        download = _download(request, series, source, lists)
        reading, listed = download.reading, download.splits
    plan = plan_merge(series, reading, declarations, settings, listed)
    return store_bars(request, settings, plan, alone)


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


def _download(
    request: Request, series: SeriesStore, source: SourceSettings, lists: ExchangeLists | None
) -> Download:
    if series.symbol == UNNAMED:
        raise InputError(
            f"The stored bars came with no name ({UNNAMED}), so there is nothing to ask the "
            "exchange for. Give a file, or a --symbol."
        )
    if is_simulated(series.symbol):
        raise InputError(
            f"{series.symbol} is of the demo's market, which the exchange does not have. "
            "Give a file, or a real --symbol."
        )
    from kohmap.data.exchange import download_bars  # only a download should pay for httpx

    stored = load_bars(series, series.state())
    if request.rebuild or request.files.mode == "replace":  # then the days are asked for again
        stored = stored[stored.index < pd.Timestamp(request.start)] if request.start else stored[:0]
    return download_bars(series.symbol, stored, source, lists)


def with_formats(source: SourceSettings, files: Files) -> SourceSettings:
    """The request's formats take the place of the source's own."""
    date_format, columns = files.date_format or source.date_format, files.columns or source.columns
    return replace(source, date_format=date_format, columns=columns)
