"""Small results that are dear to compute, and the same from one day to the next."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self

from numpy.typing import NDArray

from kohmap.version import VERSION

_COMMENT = re.compile(rb"<!-- (\w{16}):(\S++) -->")


@dataclass(frozen=True)
class Memo:
    """Each is filed under a digest of what it was computed from, so none can be out of date."""

    earlier: dict[str, bytes] = field(default_factory=dict)
    used: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def from_page(cls, page: bytes) -> Self:
        found = _COMMENT.findall(page.rpartition(b"</html>")[2])
        return cls({key.decode(): b64decode(value) for key, value in found})

    def to_comments(self) -> bytes:
        """What was used, for the end of an HTML page."""
        pairs = ((key.encode(), b64encode(value)) for key, value in self.used.items())
        return b"".join(b"<!-- %s:%s -->\n" % pair for pair in pairs)

    def recall(self, sources: Sequence[NDArray[Any]], compute: Callable[[], NDArray[Any]]) -> bytes:
        content = b"".join([VERSION.encode(), *(source.tobytes() for source in sources)])
        key = sha256(content).hexdigest()[:16]
        self.used[key] = self.earlier.get(key) or compute().tobytes()
        return self.used[key]
