"""Downloads a run's symbols from the exchange: many shares together, and the rest one by one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property

import pandas as pd

from kohmap.data.board_days import OVERLAP_BARS
from kohmap.data.exchange import Download, download_bars, download_together
from kohmap.data.exchange_lists import ExchangeLists
from kohmap.data.instruments import UNNAMED, is_simulated
from kohmap.data.source import SourceSettings
from kohmap.data.store.bars import fingerprint_bars, load_bars
from kohmap.data.store.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import InputError, StoreError

from ..settings import Settings
from . import Request
from .declare import Declared
from .ingest import Plan, Stored, plan_merge


def store_download(
    declared: Declared, download: Download, store: Callable[[Plan], Stored]
) -> Stored:
    pending = plan_merge(declared, download.read(), download.splits)
    stored = store(lambda: pending)
    if download.checkpoint and declared.files.mode != "append":  # which leaves revisions out
        write_checkpoint(declared.series, download.checkpoint, fingerprint_bars(pending.merge.bars))
    return stored


class Downloader:
    def __init__(self, request: Request, settings: Settings, all_series: Sequence[SeriesStore]):
        self._request, self._settings, self._all_series = request, settings, all_series
        self._lists = ExchangeLists()
        self._asks_again = request.rebuild or request.files.mode == "replace"

    def download(self, series: SeriesStore) -> Download:
        """Several threads may call it, once a first call has returned."""
        if together := self._together.pop(series.symbol, None):
            return together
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
        stored, start = load_bars(series, series.state()), self._request.start
        if self._asks_again:
            stored = stored[stored.index < pd.Timestamp(start)] if start else stored[:0]
        source = self._settings.source_of(series.symbol)
        return download_bars(series.symbol, stored, source, self._lists)

    @cached_property
    def _together(self) -> dict[str, Download]:
        shares: dict[SourceSettings, dict[str, Checkpoint]] = defaultdict(dict)
        days: list[date] = []
        for series in () if self._asks_again else self._all_series:
            with suppress(StoreError):  # its own download will report it
                if checkpoint := read_checkpoint(series):
                    dates = series.table(series.state().bars, ["date"])["date"]
                    days += dates[-OVERLAP_BARS:].to_pylist()
                    shares[self._settings.source_of(series.symbol)][series.symbol] = checkpoint
        found = (
            download_together(own, days, source, self._lists) for source, own in shares.items()
        )
        return {symbol: download for some in found for symbol, download in some.items()}
