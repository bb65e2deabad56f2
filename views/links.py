"""The links between a store's pages.

A page names each link's target in `data-to`, and the link gets its `href` only while that file
exists. So pages can come and go in any order, and none has to be drawn again for it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

_LINK = re.compile(rb'<a data-to="([^"]+)"(?: href="[^"]+")?')
_STORE_ONLY = re.compile(rb'<nav class="site">.*?</nav>\n|<!--.*?-->\n', re.S)
_WHOLE_LINK = re.compile(rb"<a data-to=[^>]+>(.*?)</a>")


@dataclass(frozen=True)
class Links:
    """Where one page leads, as relative addresses. That of the page itself is empty."""

    market: str
    groups: Mapping[str, str]
    """The groups that the page leads to, by name."""
    notes: Mapping[str, str]
    """By symbol, as are `reports`."""
    reports: Mapping[str, str]
    library: str
    """The chart library's script."""


def with_live_links(page: bytes, exists: Callable[[str], bool]) -> bytes:
    """`exists` is given each target as a relative path."""

    def link(found: re.Match[bytes]) -> bytes:
        href = b' href="%s"' % found[1] if exists(unquote(found[1])) else b""
        return b'<a data-to="%s"%s' % (found[1], href)

    return _LINK.sub(link, page)


def without_links(page: bytes) -> bytes:
    """A store's note as it would be drawn to stand alone."""
    return _WHOLE_LINK.sub(rb"\1", _STORE_ONLY.sub(b"", page))


@cache
def chart_library() -> bytes:
    """Importing plotly to ask it for its script would take longer than reading the script."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return (Path(plotly.origin).with_name("package_data") / "plotly.min.js").read_bytes()
