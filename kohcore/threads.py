"""Spreads GIL-free kernels over the cores.

Plain threads stand in for numba's `prange`, whose default thread pools abort the process when two
Python threads enter at once or after a fork, and which triples the time to compile.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from queue import Empty, SimpleQueue

from threadpoolctl import ThreadpoolController

__all__ = ["one_blas_thread", "parallel_for", "thread_count"]

_blas_lock = threading.Lock()
_loaded_libraries = cache(ThreadpoolController)
"""Finding them takes milliseconds."""


def thread_count() -> int:
    """The cores that this process may run on, or NUMBA_NUM_THREADS where that is set."""
    if asked := os.environ.get("NUMBA_NUM_THREADS"):
        return max(1, int(asked))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_for(task: Callable[[int, int], object], count: int, chunk: int) -> None:
    """Calls `task(start, stop)` for each chunk of `range(count)`, and returns when all are done.

    The chunks are the same for any number of threads, so results are too, provided that each
    chunk writes only to its own part of the output. A chunk should take 50 µs or more.
    """
    if 0 < count <= chunk:
        task(0, count)
        return
    starts: SimpleQueue[int] = SimpleQueue()
    for start in range(0, count, chunk):
        starts.put(start)

    def take() -> int | None:
        try:
            return starts.get_nowait()
        except Empty:
            return None

    def work() -> None:
        for start in iter(take, None):
            task(start, min(start + chunk, count))

    helpers = []
    # Once the main thread has ended the pool takes no work, and the caller does it all.
    with suppress(RuntimeError):
        for _ in range(min(thread_count(), starts.qsize()) - 1):
            helpers.append(_pool.submit(work))
    try:
        work()
    finally:
        # After an error or Ctrl-C, the helpers must find nothing more to do.
        for _ in iter(take, None):
            pass
        # A helper still queued behind another caller's work is not waited for: no deadlock.
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On one thread BLAS rounds the same way on any machine size, and leaves no thread spinning."""
    with _blas_lock, _loaded_libraries().limit(limits=1, user_api="blas"):
        yield


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="kohcore")


def _replace_pool() -> None:
    """A forked child inherits the pool but none of its threads."""
    global _pool
    _pool = _new_pool()


_pool = _new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)
