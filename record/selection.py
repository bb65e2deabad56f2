"""Which of a store's symbols and chains a reader means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from kohmap.data.groups import find_group
from kohmap.data.instruments import DEFAULT_SYMBOL, foremost
from kohmap.data.store.groups import Group, group_names, read_group
from kohmap.data.store.layout import SeriesStore, Store, chain_name
from kohmap.data.store.manifest import State, count_rows
from kohmap.errors import InputError, NoSnapshotError, StoreError

from .chain import ChainRecord

T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    """Each call reads the store as it is then."""

    store: Store
    symbol: str | None = None
    config: str | None = None
    """A settings file, a preset or a chain's own name."""
    run: int | None = None
    among: tuple[str, ...] = field(default=(), kw_only=True)
    """The symbols to read in place of all, in their order. `symbol` narrows them to one."""
    group: Group | None = field(default=None, kw_only=True)
    """The group that `among` stands for, if any."""

    @property
    def chosen(self) -> tuple[str, ...]:
        """Empty for the whole store."""
        return (self.symbol,) if self.symbol else self.among

    @property
    def missing(self) -> list[str]:
        """The group's symbols of which the store has no bars."""
        return [name for name in self.group.symbols if name not in self.among] if self.group else []

    def choose(self, symbols: str | Sequence[str]) -> Self:
        """The same, of these symbols only, in any spelling."""
        names = [symbols] if isinstance(symbols, str) else symbols
        among = tuple(dict.fromkeys(self.store.series(name).symbol for name in names))
        if not among:
            raise InputError("The list of symbols is empty. Name some, or leave it out for all.")
        if len(among) == 1:
            return replace(self, symbol=among[0], among=(), group=None)
        return replace(self, symbol=None, among=among, group=None)

    def choose_group(self, name: str) -> Self:
        """The same, of a group's index or basket and its members, as far as they are stored."""
        group = find_group(self.store, name, self.config)
        among = tuple(symbol for symbol in group.symbols if self.store.series(symbol).has_bars())
        if not among:
            raise InputError(f"The store {self.store.root} has no bars of the group {group.name}.")
        return replace(self, symbol=None, among=among, group=group)

    def members(self) -> Self:
        """The same, without the group's index or basket; of a whole store, without any group's.
        An index or a basket that is alone stands for its group."""
        if self.among and not self.group:
            return self
        wholes = {self.group.whole: self.group.name} if self.group else self.wholes()
        symbols = self.symbols()
        if not self.group and len(symbols) == 1 and symbols[0] in wholes:
            return self.choose_group(wholes[symbols[0]]).members()
        among = tuple(symbol for symbol in symbols if symbol not in wholes)
        if symbols and not among:
            raise InputError(
                f"{', '.join(symbols)} is an index or a basket, and none of its members is here. "
                "Choose them with --group, once `kohmap run` has stored them."
            )
        return replace(self, among=among, group=self.group and replace(self.group, whole=None))

    def wholes(self, skip_damaged: bool = False) -> dict[str | None, str]:
        """The name of each stored group, by its index or basket."""
        found = {}
        for name in group_names(self.store):
            try:
                found[read_group(self.store, name).whole] = name
            except StoreError:
                if not skip_damaged:
                    raise
        return found

    def covers(self, name: str) -> bool:
        """Whether any symbol of that group has the chain that is meant."""
        for symbol in find_group(self.store, name, self.config).symbols:
            try:
                self._choose_chain(symbol, self.store.series(symbol).state())
            except StoreError:  # reading it will say so
                return True
            except InputError:
                continue
            return True
        return False

    def all_series(self) -> list[SeriesStore]:
        """The chosen symbols' parts of the store, or all parts. Never none."""
        chosen = {symbol: self.store.series(symbol) for symbol in self.chosen}
        found = [*chosen.values()] or self.store.all_series()
        missing = [symbol for symbol, series in chosen.items() if not series.steps()]
        if found and not missing:
            return found
        if symbols := ", ".join(self.store.symbols()):
            raise InputError(
                f"The store {self.store.root} has no {', '.join(missing)}. "
                f"Choose one with --symbol: {symbols}."
            )
        raise InputError(
            f"The store {self.store.root} is empty. Fill it with `kohmap run FILE`, or choose "
            "another with --store; `kohmap demo` shows what it would hold."
        )

    def symbols(self) -> list[str]:
        """The chosen ones, else those that have this chain. A run is of one symbol."""
        if self.symbol or self.run is not None:
            return [self.locate()[0].symbol]
        found = self.all_series()
        return [*self.among] or self._with_chain(found)

    def locate(self) -> tuple[SeriesStore, State]:
        """The one symbol that is meant: the only one with this chain, else IMOEX."""
        if len(self.chosen) > 1:
            taker = "This" if self.run is None else "--run"
            raise InputError(f"{taker} takes one symbol, not {', '.join(self.chosen)}. Choose one.")
        series, *others = found = self.all_series()
        if others:
            # If no symbol has the chain, any one's error names the chains that it does have.
            symbols = self._with_chain(found) or self.store.symbols()[:1]
            return replace(
                self, symbol=symbols[0] if len(symbols) == 1 else DEFAULT_SYMBOL
            ).locate()
        state = series.state(self.run)
        if not state.bars:
            raise InputError(
                f"{series.symbol} was removed. Its earlier runs stay readable with --run "
                "until `kohmap prune`."
            )
        return series, state

    def open(self) -> ChainRecord:
        series, state = self.locate()
        return ChainRecord.open(series, state, self._choose_chain(series.symbol, state))

    def open_variants(self, chain: ChainRecord) -> list[ChainRecord]:
        series, state = self.locate()
        names = (name for name in sorted(state.chains) if name.startswith(f"{chain.name}."))
        return [ChainRecord.open(series, state, name) for name in names]

    def read_each(self, read: Callable[[ChainRecord], T]) -> tuple[list[T], dict[str, InputError]]:
        """Of each of `symbols` that can be read, and why the others cannot. Raises if none can."""
        found, errors = [], {}
        for symbol in self.symbols() or [self.locate()[0].symbol]:
            try:
                found.append(read(replace(self, symbol=symbol).open()))
            except InputError as error:
                errors[symbol] = error
        if not found:
            raise next(iter(errors.values()))
        return found, errors

    def _with_chain(self, all_series: Sequence[SeriesStore]) -> list[str]:
        """Mere second series are left out, and so is the demo's market beside real ones."""
        name, found = chain_name(self.config), []
        for series in all_series:
            try:
                chains = series.state().chains
            except StoreError:  # reading it will say so, without hiding the other symbols
                found.append(series.symbol)
                continue
            if name in chains or (chains and self.config is None):
                found.append(series.symbol)
        return foremost(found)

    def _choose_chain(self, symbol: str, state: State) -> str:
        name, names = chain_name(self.config), sorted(state.chains)
        if name in names:
            return name
        if not names:
            count = count_rows(state.bars)
            raise NoSnapshotError(
                f"{symbol} has {count:,} bars but no snapshots yet. Run `kohmap backfill`, which "
                "needs 120 bars under default settings."
            )
        if self.config is None and len(names) == 1:
            return names[0]
        raise InputError(
            f"{symbol} has no chain named {name!r}. Choose one with --config: {', '.join(names)}."
        )
