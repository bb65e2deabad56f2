"""Small results that are dear to compute, and the same from one day to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from numpy.typing import NDArray

from kohmap.version import VERSION


@dataclass(frozen=True)
class Memo:
    """Each is filed under a digest of what it was computed from, so none can be out of date."""

    earlier: dict[str, bytes] = field(default_factory=dict)
    used: dict[str, bytes] = field(default_factory=dict)
    """What to give the next day's as `earlier`."""

    def recall(self, sources: Sequence[NDArray[Any]], compute: Callable[[], NDArray[Any]]) -> bytes:
        content = b"".join([VERSION.encode(), *(source.tobytes() for source in sources)])
        key = sha256(content).hexdigest()[:16]
        self.used[key] = self.earlier.get(key) or compute().tobytes()
        return self.used[key]
