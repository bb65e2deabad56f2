"""Gives each symbol the dividends, the splits and the kind that the user declares in this run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from kohmap.data.instruments import ReferenceData
from kohmap.data.reader import SymbolDividends, read_dividends
from kohmap.data.reader.reading import Remarks, list_some
from kohmap.data.reader.tickers import canonical
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import InputError

from ..settings import Settings
from . import NO_DIVIDENDS, Files


@dataclass(frozen=True)
class Declared:
    """Of one symbol. It goes to a worker with each, so it holds nothing of the others."""

    series: SeriesStore
    files: Files
    """The options, with the splits of the settings too, and no paths."""
    dividends: SymbolDividends | None
    tickers: str
    """Some of those that the list has."""
    is_basket: bool

    @property
    def is_empty(self) -> bool:
        return not (self.files.splits or self.files.kind or self.files.dividends or self.dividends)

    def apply(self, stored: ReferenceData, remarks: Remarks) -> ReferenceData:
        """A list replaces the stored one from its own first date on, or as the merge mode says."""
        files, own, old = self.files, self.dividends, stored.dividends
        if files.kind not in (None, stored.kind):
            stored = replace(stored, kind=files.kind)
            remarks.note(f"its kind is now {files.kind}")
        if files.dividends == NO_DIVIDENDS:
            remarks.note(f"{len(old):,} stored dividend(s) are dropped")
            return replace(stored, dividends=())
        if own is None:
            if files.dividends:
                symbol = self.series.symbol
                remarks.note(f"the list has no dividends of {symbol}, only of {self.tickers}")
            return stored
        new = own.dividends
        if files.mode == "append":
            days = {one.day for one in old}
            new = [*old, *(one for one in new if one.day not in days)]
        elif files.mode == "merge":
            new = [*(one for one in old if one.day < own.first), *new]
        reference = replace(stored, dividends=tuple(sorted(new)))
        if files.dividends or reference != stored:  # a schedule does not repeat it every day
            remarks.dropped |= own.remarks.dropped
        if gone := [str(one) for one in old if one not in new]:
            remarks.note(f"dividends that the new list changes or lacks: {list_some(gone)}")
        return reference


@dataclass(frozen=True)
class Declarations:
    """Of all the run's symbols."""

    files: Files
    settings: Settings
    listed: Mapping[str, SymbolDividends]
    """By ticker. Under "" are those of the run's only symbol."""

    @classmethod
    def read(cls, files: Files, settings: Settings) -> Self:
        """The option's list takes the place of the settings'."""
        path = files.dividends or settings.dividends
        if not path or path == NO_DIVIDENDS:
            return cls(files, settings, {})
        listed = read_dividends(Path(path), files.date_format)
        if "" in listed and not files.dividends and len(settings.symbols) == 1:
            listed[canonical(settings.symbols[0])] = listed.pop("")
        return cls(files, settings, listed)

    def among(self, symbols: int) -> Self:
        """Refuses what can be only one symbol's, if the run has several."""
        if symbols > 1 and self.files.splits:
            raise InputError(
                "A split is one instrument's, and there are several. Add --symbol, or declare it "
                "under [splits.NAME] in the settings."
            )
        if symbols > 1 and (self.files.kind or self.files.dividends == NO_DIVIDENDS):
            raise InputError("--kind and `--dividends none` are for one symbol. Add --symbol.")
        if symbols > 1 and "" in self.listed:
            raise InputError(
                "The list of dividends has no tickers, and there are several symbols. Add a column "
                "of tickers, name the file after its share (SBER_dividends.csv), or add --symbol."
            )
        return self

    def for_second_series(self) -> Self:
        """Only what the list says under a ticker."""
        files = replace(self.files, dividends=None, kind=None)
        listed = {name: own for name, own in self.listed.items() if name}
        return replace(self, files=files, listed=listed)

    def of(self, series: SeriesStore) -> Declared:
        symbol, settings = series.symbol, self.settings
        splits = {**settings.splits.get(symbol, {}), **self.files.splits}
        files, is_basket = replace(self.files, paths=(), splits=splits), symbol in settings.baskets
        return Declared(series, files, self.listed_for(symbol), self.tickers, is_basket)

    @cached_property
    def tickers(self) -> str:
        return list_some(sorted(self.listed), 5)

    def listed_for(self, symbol: str) -> SymbolDividends | None:
        return self.listed.get(canonical(symbol), self.listed.get(""))
