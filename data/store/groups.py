"""The store's groups: named sets of symbols, each as it was last given."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from kohmap.errors import InputError, StoreError

from ..instruments import spell_name
from .draft import replace_file
from .layout import Store, file_name


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[str, ...]
    weights: tuple[float, ...] | None = None
    """A fraction of the whole for each member. A short position's is negative."""
    whole: str | None = None
    """The symbol of the index or the basket that the members make up."""

    @property
    def symbols(self) -> tuple[str, ...]:
        return (self.whole, *self.members) if self.whole else self.members


def group_names(store: Store) -> list[str]:
    return sorted(unquote(path.stem) for path in store.root.glob("groups/*.json"))


def read_group(store: Store, name: str) -> Group:
    name = spell_name(name)
    path = _existing_path(store, name)
    try:
        stored = json.loads(path.read_bytes())
        weights = stored["weights"] and tuple(stored["weights"])
        return Group(name, tuple(stored["members"]), weights, stored["whole"])
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged. Delete it; the next run writes it again.") from error


def delete_group(store: Store, name: str) -> None:
    _path(store, name).unlink(missing_ok=True)


def write_group(store: Store, group: Group) -> None:
    """Writes nothing if the group is stored as it is."""
    path = _path(store, group.name)
    content = json.dumps(asdict(group), indent=1).encode()
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


@dataclass(frozen=True)
class GroupRemoval:
    """What `remove --group` would delete."""

    name: str
    path: Path

    def __str__(self) -> str:
        return (
            f"The group {self.name} will be deleted, and its symbols will stay. A run whose "
            "settings or --members call for it stores it again."
        )

    @classmethod
    def plan(cls, store: Store, name: str) -> Self:
        name = spell_name(name)
        return cls(name, _existing_path(store, name))

    def carry_out(self) -> None:
        self.path.unlink(missing_ok=True)


def find_damaged_groups(store: Store) -> dict[str, str]:
    """What is wrong with each."""
    problems = {}
    for name in group_names(store):
        try:
            read_group(store, name)
        except InputError as error:
            problems[name] = str(error)
    return problems


def _path(store: Store, name: str) -> Path:
    return store.root / "groups" / f"{file_name(name)}.json"


def _existing_path(store: Store, name: str) -> Path:
    if not (path := _path(store, name)).exists():
        known = ", ".join(group_names(store)) or "none"
        raise InputError(f"The store {store.root} has no group {name}. Its groups: {known}.")
    return path
