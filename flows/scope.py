"""Which symbols, groups and baskets a run is of, by its request, its settings and its store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kohmap.data.groups import GroupSettings
from kohmap.data.instruments import DEFAULT_SYMBOL, SIMULATED, default_symbol, foremost, spell_name
from kohmap.data.store.layout import Store

from .settings import Settings
from .steps import Files, Request


@dataclass(frozen=True)
class Scope:
    request: Request
    settings: Settings

    @cached_property
    def store(self) -> Store:
        return Store.at(self.request.store)

    def is_basket(self, symbol: str) -> bool:
        return symbol in self.settings.baskets or self.store.series(symbol).is_basket()

    @cached_property
    def symbols(self) -> list[str]:
        """Those that are named, or else the default ones. Members and files bring in others."""
        request, settings = self.request, self.settings
        if request.symbol:
            return [spell_name(request.symbol)]
        if self._settings_name_any:
            return list(settings.symbols)
        if request.kind == "daily":
            return [default_symbol(self._real)]
        second = settings.other_symbols
        return [s for s in self._real if s not in second] or self._stored or [DEFAULT_SYMBOL]

    @cached_property
    def groups(self) -> dict[str, GroupSettings]:
        """Those of the settings. With a symbol, only an index's members, if they are wanted."""
        if not self.request.symbol:
            return self.settings.groups
        (name,) = self.symbols
        own = self.settings.groups.get(name, GroupSettings(index=name))
        return {name: own} if self.request.members and not self.baskets else {}

    @cached_property
    def baskets(self) -> list[str]:
        """Those of the settings, and the stored ones among the symbols that the run is of."""
        request, settings = self.request, self.settings
        if request.symbol:
            # A file under a basket's name is refused where bars are merged.
            return [] if request.files.paths else [*filter(self.is_basket, self.symbols)]
        named = [*settings.baskets, *settings.symbols]
        if request.kind == "backfill" and not (named or request.files.paths):
            named = foremost(self.store.symbols())
        return [*filter(self.is_basket, dict.fromkeys(named))]

    @cached_property
    def files(self) -> Files | None:
        """The request's. If nothing else names a symbol, those of the source do."""
        files, settings, source = self.request.files, self.settings, self.settings.source
        if files.paths:
            return files
        is_named = self.request.symbol or self._settings_name_any or settings.other_symbols
        if not source.path or is_named or len(self._real) == 1:
            return None
        date_format, columns = (
            files.date_format or source.date_format,
            files.columns or source.columns,
        )
        return replace(files, paths=(Path(source.path),), date_format=date_format, columns=columns)

    @property
    def _settings_name_any(self) -> bool:
        return bool(self.settings.symbols or self.settings.groups or self.settings.baskets)

    @cached_property
    def _stored(self) -> list[str]:
        """Without the baskets, which have no source, and the demo's market beside real ones."""
        return [symbol for symbol in foremost(self.store.symbols()) if not self.is_basket(symbol)]

    @property
    def _real(self) -> list[str]:
        return [symbol for symbol in self._stored if symbol != SIMULATED]
