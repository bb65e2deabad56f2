"""Where `flows` finds `thread_count`, whose home is `kohcore.threads`."""

from ..threads import thread_count

__all__ = ["thread_count"]
