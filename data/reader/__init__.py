"""Reads market data as people have it.

A file becomes tables (`files`, `text`, `records`), a table's columns get roles (`names`,
`layout`), its cells become dated rows (`dates`, `stamps`, `numbers`, `rows`), and the rows of one
instrument (`tickers`, `series`) become daily bars (`daily`, `unfinished`).
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .reading import Dropped, Reading, ReadOptions

if TYPE_CHECKING:
    from .labels import read_labels
    from .series import read_bars, read_frame, read_symbols

__all__ = [
    "Dropped",
    "ReadOptions",
    "Reading",
    "read_bars",
    "read_frame",
    "read_labels",
    "read_symbols",
]


def __getattr__(name: str) -> object:
    # The functions need pandas, which a command that only names the types should not pay for.
    if name not in __all__:
        raise AttributeError(name)
    module = "labels" if name == "read_labels" else "series"
    return getattr(import_module(f"{__name__}.{module}"), name)
