"""Brings one symbol's bars from its source into the store."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kohmap.data.identity import check_source
from kohmap.data.reader import Reading, ReadOptions, read_bars
from kohmap.data.reader.tickers import title_ticker
from kohmap.data.source import SourceSettings
from kohmap.data.store.bars import fingerprint_bars
from kohmap.data.store.checkpoints import write_checkpoint
from kohmap.data.store.layout import SeriesStore

from ..settings import Settings
from . import Files, Request
from .declare import Declarations
from .ingest import Stored, plan_merge, store_bars

if TYPE_CHECKING:
    from .download import Downloader


def fetch_bars(
    request: Request,
    settings: Settings,
    declarations: Declarations,
    series: SeriesStore,
    downloader: Downloader | None,
    alone: bool,
) -> Stored:
    """Without a downloader, the symbol's source is a path."""
    if downloader is None:
        source = with_formats(settings.source_of(series.symbol), request.files)
        reading = _read_path(series, source, Path(source.path or ""), settings)
        plan = plan_merge(series, reading, declarations, settings)
        return store_bars(request, settings, plan, alone)
    download = downloader.download(series)
    plan = plan_merge(series, download.reading, declarations, settings, download.splits)
    stored = store_bars(request, settings, plan, alone)
    if download.checkpoint and request.files.mode != "append":  # which leaves revisions out
        write_checkpoint(series, download.checkpoint, fingerprint_bars(plan.merge.bars))
    return stored


def _read_path(
    series: SeriesStore, source: SourceSettings, path: Path, settings: Settings
) -> Reading:
    """If the path serves other symbols too, its rows or files must name this one."""
    others = {*settings.symbols, *settings.other_symbols} - {series.symbol}
    siblings = frozenset(s for s in others if settings.source_of(s).path == source.path)
    if siblings and path.is_dir():
        # A market's folder has many more shares than a group, and each member would open them all.
        named = {title_ticker(file.stem) or "" for file in path.iterdir()}
        siblings |= named if series.symbol in named else set()
    formats = (source.date_format, source.columns)
    reading = read_bars([path], ReadOptions(series.symbol, *formats, bool(siblings), siblings))
    check_source(reading, series, path)
    return reading


def with_formats(source: SourceSettings, files: Files) -> SourceSettings:
    """The request's formats take the place of the source's own."""
    date_format, columns = files.date_format or source.date_format, files.columns or source.columns
    return replace(source, date_format=date_format, columns=columns)
