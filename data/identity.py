"""Decides which symbol new bars belong to. A name is never invented."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.errors import InputError, StoreError

from .merge import MAX_REVISIONS, MergeMode
from .reader import Reading
from .reader.reading import list_some
from .reader.tickers import canonical, is_code, title_guess, title_words
from .store.archive import DEFAULT_SYMBOL, SIMULATED, UNNAMED, Archive, Store
from .store.bars import load_marked_bars

# The median difference of shared closes, in log terms: between vendors, and in a correction.
_SAME, _CORRECTED = 0.01, 0.1
_HOLIDAY = pd.Timedelta(days=14)
_RECENT = 20
# The step from one series to the other may be this many recent daily moves, within these bounds.
_STEP_MOVES, _STEP_BOUNDS = 4, (0.03, 0.15)
_VOLUMES_APART = 10


def identify(
    store: Store, reading: Reading, paths: Sequence[Path], listed: Sequence[str], mode: MergeMode
) -> str:
    """The symbol given, else the ticker, else the series that the bars continue, else the name of
    their file. `listed` are the symbols in the settings."""
    if reading.symbol and reading.named_by != "file name":
        return reading.symbol
    bars, stored = reading.bars, [symbol for symbol in store.symbols() if symbol != SIMULATED]
    name = reading.symbol or (" ".join(title_words(paths[0].stem)) if len(paths) == 1 else "")
    if name.upper() in (*stored, *listed):
        return name.upper()

    # Levels alone can meet by chance, so they count only for the series that commands default to,
    # and never against the name of a file that holds a history.
    usual = listed[0] if len(listed) == 1 else stored[0] if len(stored) == 1 else DEFAULT_SYMBOL
    is_update = mode != "merge" or len(bars) <= MAX_REVISIONS
    continued = []
    for symbol in stored:
        archive = store.archive(symbol)
        try:
            series = load_marked_bars(archive, archive.state())
        except StoreError:  # replacing them is the way to rebuild damaged bars
            continued += [symbol] * (symbol == usual and mode == "replace")
            continue
        series = series[~series["provisional"]]
        if _agree(series, bars, symbol == usual, mode) or (
            symbol == usual and (is_update or not name) and _adjoin(series, bars)
        ):
            continued.append(symbol)
    if len(continued) == 1:
        return continued[0]
    if name and not (stored and is_update):
        return name.upper()
    if len(listed) == 1 and usual not in stored:
        return usual
    if not stored:
        return UNNAMED
    span = " to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in bars.index[[0, -1]]))
    raise InputError(
        f"Nothing says which instrument the bars of {span} belong to, and they do not plainly "
        f"continue one stored series ({list_some(stored)}). Nothing was stored. Name them with "
        "--symbol."
    )


def check_source(reading: Reading, archive: Archive, path: Path) -> None:
    """Refuses a scheduled source that says it is another instrument."""
    symbol = archive.symbol
    ticker = reading.ticker if reading.ticker and is_code(reading.ticker) else reading.file_ticker
    if not ticker and path.is_dir() and not archive.has_bars():
        # Nobody chose this file, and no stored bar can vouch for it, so gmkn.csv counts as GMKN.
        word = title_guess(file.stem for file in path.iterdir())
        ticker = word if word and re.fullmatch("[A-Z]{4}P?", word) else None
    if ticker and canonical(ticker) != canonical(symbol):
        raise InputError(
            f"The source holds {ticker}, not {symbol}, so nothing was stored. Point source.path "
            f"at a file of {symbol}, or name {ticker} in the settings' `symbols`."
        )


def _agree(series: pd.DataFrame, bars: pd.DataFrame, is_usual: bool, mode: MergeMode) -> bool:
    """Whether the days that both have show the same prices."""
    gaps = np.abs(np.log(series["close"].reindex(bars.index) / bars["close"])).dropna()
    if gaps.empty:
        return False
    if not is_usual:  # among many series, one may share a few closes by chance
        return bool(gaps.median() < _SAME * min(1, len(gaps) / 10))
    # A correction brings no new day, and many revisions are refused unless the user chose them.
    may_differ = mode != "merge" or len(gaps) == len(bars) or len(gaps) > MAX_REVISIONS
    return bool(gaps.median() < (_CORRECTED if may_differ else _SAME))


def _adjoin(series: pd.DataFrame, bars: pd.DataFrame) -> bool:
    """Whether they share no day, and meet with an ordinary day's move and like volumes."""
    if bars.index.isin(series.index).any():
        return False
    joined = pd.concat([series, bars], keys=["old", "new"], names=["side"]).sort_index(level="date")
    sides, days = (joined.index.get_level_values(level) for level in ("side", "date"))
    joins = np.flatnonzero(sides[1:] != sides[:-1])
    joins = joins[days[joins + 1] - days[joins] <= _HOLIDAY]
    moves = np.abs(np.diff(np.log(joined["close"].to_numpy())))
    for join in joins.tolist():
        near = slice(max(0, join - _RECENT), join + _RECENT + 1)
        others = np.delete(moves[near], join - near.start)
        usual = np.sqrt(np.mean(others**2)) if len(others) else 0
        volumes = joined["volume"].iloc[near].groupby("side").median()
        step = np.clip(_STEP_MOVES * usual, *_STEP_BOUNDS)
        if moves[join] > step or volumes.max() > _VOLUMES_APART * volumes.min():
            return False
    return len(joins) > 0
