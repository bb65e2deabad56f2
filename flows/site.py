"""The store's pages as a static site: which page leads to which, and how one is saved."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from kohmap.data.store.draft import replace_file
from kohmap.data.store.groups import group_names, read_group
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.errors import StoreError
from kohmap.views.links import Links, chart_library, with_live_links, without_links


def _address(target: Path, page: Path) -> str:
    """Of `target`, as seen from `page`; empty for the page itself."""
    return "" if target == page else quote(Path(os.path.relpath(target, page.parent)).as_posix())


def links_of(
    page: Path, store: Store, chain: str, groups: Collection[str], chains: Mapping[str, str]
) -> Links:
    """To the front page of `chain`, to some groups, and to the symbols whose `chains` are given."""
    own = [(store.series(symbol), name) for symbol, name in chains.items()]
    return Links(
        _address(store.note_path(chain), page),
        {name: _address(store.note_path(chain, name), page) for name in groups},
        {series.symbol: _address(series.note_path(name), page) for series, name in own},
        {series.symbol: _address(series.report_path(name), page) for series, name in own},
        _address(store.library_path, page),
    )


def symbol_links(page: Path, series: SeriesStore, chain: str) -> Links:
    """Of a symbol's note or report, which lead to the groups that it is in."""
    groups = []
    for name in group_names(series.store):
        with suppress(StoreError):  # a damaged group has no page
            groups += [name] * (series.symbol in read_group(series.store, name).symbols)
    return links_of(page, series.store, chain, groups, {series.symbol: chain})


def save_page(path: Path, page: bytes) -> None:
    """With links to the pages that are there now."""
    replace_file(path, _with_live_links(path, page))


def save_library(store: Store) -> None:
    """Two releases of it are not of the same size, so its five megabytes need not be compared."""
    path, script = store.library_path, chart_library()
    if not (path.is_file() and path.stat().st_size == len(script)):
        replace_file(path, script)


def update_links(store: Store) -> None:
    """To be called when pages have come or gone."""
    for path in store.pages():
        with suppress(FileNotFoundError):  # another writer has taken it down
            # A symbol's pages have links only in their navigation.
            links = path.read_bytes() if path.parent == store.root else _head(path)
            if _with_live_links(path, links) != links:
                save_page(path, path.read_bytes())


def _with_live_links(path: Path, page: bytes) -> bytes:
    return with_live_links(page, lambda target: (path.parent / target).is_file())


def _head(path: Path) -> bytes:
    """Up to a page's own header, which follows the navigation."""
    with path.open("rb") as file:
        head = b""
        while b"<header>" not in head and (more := file.read(2**15)):
            head += more
        return head.partition(b"<header>")[0]


def language_of(*pages: Path) -> str | None:
    """Of the first of the pages that is there."""
    for page in filter(Path.is_file, pages):
        if found := re.search(rb'<html lang="([\w-]+)"', _head(page)):
            return found[1].decode().replace("-", "_")
    return None


@contextmanager
def copy_to_send(note: Path) -> Iterator[str]:
    """The path of a temporary copy that stands alone."""
    with TemporaryDirectory() as folder:
        (copy := Path(folder, note.name)).write_bytes(without_links(note.read_bytes()))
        yield str(copy)
