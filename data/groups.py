"""Groups as the settings define them. Readers use it too, so it imports little."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kohmap.arguments import expand_home
from kohmap.errors import InputError

from .instruments import guess_kind, spell_name
from .store.groups import Group, read_group
from .store.layout import Store, file_name


@dataclass(frozen=True)
class GroupSettings:
    """`[groups.NAME]`."""

    symbols: tuple[str, ...] = ()
    index: str | None = None
    """Its members come from the file if there is one, and else from the exchange."""
    file: Path | None = None

    @property
    def is_downloaded(self) -> bool:
        return not (self.symbols or self.file)


def parse_groups(tables: Any, where: str) -> dict[str, GroupSettings]:
    """The table `groups` of the settings file `where`, from which paths count."""
    if not isinstance(tables, dict) or not all(isinstance(one, dict) for one in tables.values()):
        raise InputError(f"{where}: a group is a table, such as [groups.BANKS].")
    groups = {}
    for name, table in tables.items():
        try:
            if _spell(name) in groups:
                raise InputError("another group has this name, in other letter case.")
            groups[_spell(name)] = _parse_group(table, Path(where).parent)
        except InputError as error:
            raise InputError(f"{where}, [groups.{name}]: {error}") from error
    return groups


def make_group(name: str, members: Mapping[str, float | None], index: str | None = None) -> Group:
    """A group that is named like an index among its symbols has that index as its whole."""
    weights = {_spell(symbol): weight for symbol, weight in members.items()}
    whole = index or (name if name in weights and guess_kind(name) == "index" else None)
    weights.pop(whole or "", None)
    if not weights:
        raise InputError(f"The group {name} has no members beside its index. List some.")
    known = tuple(weight for weight in weights.values() if weight is not None)
    return Group(name, tuple(weights), known if len(known) == len(weights) else None, whole)


def load_group(name: str, settings: GroupSettings) -> Group:
    """One that is not downloaded."""
    if settings.file is None:
        return make_group(name, dict.fromkeys(settings.symbols))
    from .reader.members import read_members  # which imports pandas

    lists = read_members(settings.file)
    if list(lists) == [""]:
        return make_group(name, lists[""], settings.index)
    index = settings.index or (next(iter(lists)) if len(lists) == 1 else name)
    if index not in lists:
        raise InputError(
            f"{settings.file} lists the members of {', '.join(lists)}, but not of "
            f"{index}. Name the group after one of them, or choose one with `index` under "
            f"[groups.{name}]."
        )
    return make_group(name, lists[index], index)


def find_group(store: Store, name: str, config: str | None) -> Group:
    """As a settings file defines it now; for lack of that, as the last run stored it."""
    path, name = expand_home(config or ""), _spell(name)
    if path.is_file():
        from .decoding import decode  # which is slow to import

        try:
            tables = tomllib.loads(decode(path.read_bytes(), str(path)))
        except tomllib.TOMLDecodeError:  # every card warns of a file that is broken
            tables = {}
        defined = parse_groups(tables.get("groups", {}), str(path)).get(name)
        if defined and not defined.is_downloaded:
            return load_group(name, defined)
    return read_group(store, name)


def _parse_group(table: dict[str, Any], folder: Path) -> GroupSettings:
    if unknown := table.keys() - {"symbols", "index", "file"}:
        raise InputError(f"unknown setting {min(unknown)!r}. Known here: symbols, index, file.")
    if not table or ("symbols" in table and len(table) > 1):
        raise InputError("give either `symbols`, or an `index`, or a `file` of members.")
    symbols = table.get("symbols", [])
    if "symbols" in table and not (isinstance(symbols, list) and symbols):
        raise InputError('`symbols` is a list of some, such as ["SBER", "VTBR"].')
    for value in symbols or table.values():
        if not isinstance(value, str) or not value.strip():
            raise InputError(f"a symbol or a file is named by text in quotes, not by {value!r}.")
    index, file = table.get("index"), table.get("file")
    path = folder / expand_home(file) if file else None
    return GroupSettings(tuple(map(_spell, symbols)), index and _spell(index), path)


def _spell(name: str) -> str:
    """As the store does. A name that it cannot hold is refused."""
    file_name(name := spell_name(name))
    return name
