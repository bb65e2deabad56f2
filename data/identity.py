"""Decides which symbol new bars belong to. A name is never invented."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.errors import InputError, StoreError

from .instruments import UNNAMED, default_symbol, is_simulated
from .merge import MAX_REVISIONS, MergeMode
from .reader import Reading
from .reader.reading import list_some
from .reader.tickers import canonical, is_code, title_name
from .store.bars import load_marked_bars
from .store.layout import SeriesStore, Store

# In log terms: how far apart two vendors' closes of one day lie, and a day's move or a correction.
_SAME, _NEAR = 0.01, 0.1
_HOLIDAY = pd.Timedelta(days=14)


@dataclass(frozen=True)
class SymbolChooser:
    """For the readings of one run, before any of them is stored."""

    store: Store
    listed: Sequence[str]
    """The symbols in the settings."""
    mode: MergeMode

    @cached_property
    def stored(self) -> list[str]:
        real = (symbol for symbol in self.store.symbols() if not is_simulated(symbol))
        return [symbol for symbol in real if not self.store.series(symbol).is_basket()]

    def knows(self, name: str) -> bool:
        """Then a file's name is its symbol, whatever it holds."""
        return name in self.stored or name in self.listed

    def choose(self, reading: Reading) -> str:
        """For bars without a ticker: their file's name, else the default symbol."""
        name, bars, stored, listed = reading.symbol, reading.bars, self.stored, self.listed
        # A file such as fix.csv or vendor.csv that amends a series is not a new instrument.
        amends = stored and (self.mode != "merge" or len(bars) <= MAX_REVISIONS)
        if name and (self.knows(name) or not amends):
            return name
        if len(listed) == 1 and listed[0] not in stored:
            return listed[0]
        if not stored:
            return UNNAMED
        default = default_symbol(listed if len(listed) == 1 else stored)
        if default in stored and self._continues(self.store.series(default), bars):
            return default
        span = " to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in bars.index[[0, -1]]))
        raise InputError(
            f"Nothing says which instrument the bars of {span} belong to, and they do not plainly "
            f"continue the default one (the store has {list_some(stored)}). Nothing was stored. "
            "Name them with --symbol."
        )

    def _continues(self, series: SeriesStore, bars: pd.DataFrame) -> bool:
        """Whether the closes agree on the days that both have, or else where they meet."""
        try:
            stored = load_marked_bars(series, series.state())
        except StoreError:  # replacing them is the way to rebuild damaged bars
            return self.mode == "replace"
        close = stored["close"][~stored["provisional"]]
        nearest = close.index.get_indexer(bars.index, "nearest", tolerance=_HOLIDAY)
        if (nearest < 0).all():
            return False
        apart = np.abs(close.index.to_numpy()[nearest] - bars.index.to_numpy())
        gaps = np.abs(np.log(close.to_numpy()[nearest] / bars["close"]))[apart == apart.min()]
        shared = bars.index.isin(close.index)
        extends = shared.any() and not shared.all() and self.mode == "merge"
        return bool(np.median(gaps) < (_SAME if extends else _NEAR))


def check_source(reading: Reading, series: SeriesStore, path: Path) -> None:
    """Refuses a scheduled source that says it is another instrument."""
    symbol = series.symbol
    ticker = reading.ticker if reading.ticker and is_code(reading.ticker) else reading.file_ticker
    if not ticker and path.is_dir() and not series.has_bars():
        # Nobody chose this file, and no stored bar can vouch for it, so gmkn.csv counts as GMKN.
        names = " ".join({title_name(file.stem) for file in path.iterdir()} - {""})
        ticker = names if re.fullmatch("[A-Z]{4}P?", names) else None
    if ticker and canonical(ticker) != canonical(symbol):
        raise InputError(
            f"The source holds {ticker}, not {symbol}, so nothing was stored. Point source.path "
            f"at a file of {symbol}, or name {ticker} in the settings' `symbols`."
        )
