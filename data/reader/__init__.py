"""Reads market data as people have it.

A file becomes tables (`paths`, `files`, `text`, `records`), a table's columns get roles (`names`,
`layout`), its cells become dated rows (`dates`, `stamps`, `numbers`, `rows`), and the rows of one
instrument (`tickers`, `series`) become daily bars (`daily`, `unfinished`).
"""

from .dividends import SymbolDividends, read_dividends
from .labels import read_labels
from .reading import Dropped, Reading, ReadOptions
from .series import read_bars, read_frame, read_symbols

__all__ = [
    "Dropped",
    "ReadOptions",
    "Reading",
    "SymbolDividends",
    "read_bars",
    "read_dividends",
    "read_frame",
    "read_labels",
    "read_symbols",
]
