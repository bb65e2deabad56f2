"""A Kohonen map of the market and a regime forecast, point in time. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, KohmapError
from .version import VERSION

if TYPE_CHECKING:
    from .api import (
        backfill,
        demo,
        ingest,
        open,
        plan_pruning,
        plan_removal,
        remove,
        run,
        serve,
        verify,
    )

__version__ = VERSION
__all__ = [
    "InputError",
    "KohmapError",
    "backfill",
    "demo",
    "ingest",
    "open",
    "plan_pruning",
    "plan_removal",
    "remove",
    "run",
    "serve",
    "verify",
]


def __getattr__(name: str) -> Any:
    # Every part imports this package first, so it must not import them in turn.
    if name in __all__:
        return getattr(import_module("kohmap.api"), name)
    raise AttributeError(f"module 'kohmap' has no attribute {name!r}")
