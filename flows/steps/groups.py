"""Finds the members of a run's groups, and stores them."""

from kohmap.data.groups import GroupSettings, load_group, make_group
from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.groups import Group, group_names, read_group, write_group
from kohmap.data.store.layout import Store
from kohmap.errors import KohmapError, StoreError

from ..runtime.progress import log


def load_groups(groups: dict[str, GroupSettings]) -> list[Group]:
    """Those that are not downloaded."""
    return [load_group(name, one) for name, one in groups.items() if not one.is_downloaded]


def download_group(store: Store, name: str, index: str, source: SourceSettings) -> Group:
    """If the exchange's list cannot be had, the stored one serves."""
    from kohmap.data.exchange_lists import download_members  # which imports httpx

    try:
        return make_group(name, download_members(index, source), index)
    except KohmapError as error:
        stored = _stored(store, name)
        if stored is None or stored.whole != index:
            raise
        cause = str(error).partition(". ")[0]
        log.warning("%s. The %s stored members serve.", cause, len(stored.members))
        return stored


def store_group(store: Store, group: Group) -> None:
    """Says who has joined and who has left."""
    before = _stored(store, group.name)
    write_group(store, group)
    if before is None:
        log.info("The group %s has %s member(s).", group.name, len(group.members))
        return
    for verb, these, those in (("Joined", group, before), ("Left", before, group)):
        if names := [symbol for symbol in these.members if symbol not in those.members]:
            log.info("%s the group %s: %s.", verb, group.name, list_some(names))


def _stored(store: Store, name: str) -> Group | None:
    try:
        return read_group(store, name) if name in group_names(store) else None
    except StoreError:
        return None
