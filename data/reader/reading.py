"""What the reader is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class ReadOptions:
    symbol: str | None = None
    """Picks among several instruments, and names the series where there is only one."""
    date_format: str | None = None
    """Such as `%d/%m/%Y` or `DD/MM/YYYY`."""
    columns: str | None = None
    """Such as `date=Day,close=Px`: names, or positions counted from 1."""
    must_match: bool = False
    """Take only rows whose ticker or, for lack of one, whose file's name is the symbol."""
    files: tuple[Path, ...] = ()
    """Of a folder that serves many symbols: those that are worth opening for this one."""


@dataclass(frozen=True)
class Dropped:
    """Rows that were left out for one reason."""

    reason: str
    rows: int
    where: str
    """The first such row."""

    def __str__(self) -> str:
        return f"dropped {self.rows:,} row(s): {self.reason} ({self.where})"


@dataclass(frozen=True)
class Reading:
    """One instrument's daily bars, and what is known of them."""

    symbol: str | None
    """The one given, else a ticker, else a guess from the name of a file such as sber.csv."""
    bars: pd.DataFrame
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    ticker: str | None = None
    """The ticker inside the file, whatever symbol was given."""
    file_ticker: str | None = None
    """The ticker that the file is named after, as in SBER_2024.csv, whatever symbol was given."""
    unfinished: tuple[date, ...] = ()
    """The days whose bars cover only a part of the session."""


@dataclass
class Remarks:
    """Collects what the user should be told while one series is read."""

    dropped: dict[str, Dropped] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def drop(self, reason: str, rows: int, where: str) -> None:
        earlier = self.dropped.get(reason, Dropped(reason, 0, where))
        self.dropped[reason] = Dropped(reason, earlier.rows + rows, earlier.where)

    def drop_where(self, reason: str, rows: NDArray[np.bool_], place: Callable[[int], str]) -> None:
        if rows.any():
            self.drop(reason, int(rows.sum()), place(int(rows.argmax())))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def list_some(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
