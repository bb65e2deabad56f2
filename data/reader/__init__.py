"""Reads market data as people have it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from kohmap.data.bars import make_bars


@dataclass(frozen=True)
class ReadOptions:
    symbol: str | None = None
    date_format: str | None = None
    columns: str | None = None
    must_match: bool = False


@dataclass(frozen=True)
class Dropped:
    reason: str
    rows: int
    where: str


@dataclass(frozen=True)
class Reading:
    symbol: str | None
    bars: pd.DataFrame
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Reading:
    frame = frame.reset_index().rename(columns=lambda name: str(name).strip("<>").lower())
    frame = frame.rename(columns={"tradedate": "date", "vol": "volume", "secid": "ticker"})
    text = frame["date"].astype(str)
    frame["date"] = pd.to_datetime(text, dayfirst="." in text.iloc[0])
    frame = frame.dropna(subset=["date", "close"]).groupby("date").last()
    symbol = options.symbol or (frame["ticker"].iloc[0] if "ticker" in frame else None)
    bars = make_bars(frame.index, {str(name): frame[name] for name in frame})
    return Reading(symbol, bars.where(bars > 0))


def _load(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    head = path.read_bytes()[:300]
    exchange = b"BOARDID;" in head
    return pd.read_csv(
        path,
        sep=";" if b";" in head else ",",
        decimal="," if exchange else ".",
        skiprows=2 if head.startswith(b"history") else 0,
        encoding="latin1",
        float_precision="round_trip",
    )


def read_bars(paths: Sequence[Path], options: ReadOptions) -> Reading:
    return read_frame(pd.concat([_load(path) for path in paths]), options)


def read_symbols(paths: Sequence[Path], options: ReadOptions) -> tuple[Reading, ...]:
    return (read_bars(paths, options),)


def read_labels(path: Path, date_format: str | None = None) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype=str).reindex(columns=["date", "label", "known"])
    for name in ("date", "known"):
        frame[name] = pd.to_datetime(frame[name], format=date_format).astype("datetime64[s]")
    return frame.sort_values("date", ignore_index=True)
