"""How the processes that kohmap starts behave. It is imported first, so it imports little."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor

SERVE_PID = "KOHMAP_SERVE_PID"
"""The variable by which `serve` tells its runs whom not to outlive."""


def set_up_process() -> None:
    """For a process that is kohmap's own: a command, a worker or the server."""
    # Imports make most of a short process's objects. Searching those for garbage, as they come
    # and again at exit, would take a sixth of a daily run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # as under pythonw.exe, which opens no console
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115


@contextmanager
def quick_exit() -> Iterator[None]:
    """Threads, exit handlers and output finish as usual. Python would then take its modules apart,
    which takes a twentieth of a short command's time."""
    codes: list[int] = []

    @atexit.register  # before any other, so it runs last
    def leave() -> None:
        for code in codes:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    try:
        yield
    except SystemExit as end:
        codes += [end.code] if isinstance(end.code, int) else []
        raise


@contextmanager
def worker_pool(workers: int) -> Iterator["Executor"]:
    """loky's workers, unlike multiprocessing's, never run the user's script again."""
    # It would take a backfill's working memory for a leak, and restart the worker.
    os.environ.setdefault("LOKY_MAX_MEMORY_LEAK_SIZE", "4e9")
    import multiprocessing

    from loky import ProcessPoolExecutor

    # A fork spares each worker a second of imports, but is safe only with no other thread.
    # A forked worker also dies at once if standard error has been replaced by something else.
    is_plain = threading.active_count() == 1 and sys.stderr is sys.__stderr__
    forks = sys.platform == "linux" and is_plain
    context = multiprocessing.get_context("fork") if forks else None
    pool = ProcessPoolExecutor(
        workers, context=context, initializer=_start_worker, initargs=(os.getpid(),)
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    serve_parent(parent)
    set_up_process()


def serve_parent(parent: int) -> None:
    """Leaves Ctrl-C to the parent process, and ends this one when the parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(parent)


def exit_with(parent: int) -> None:
    threading.Thread(target=_outlast, args=(parent,), daemon=True).start()


def _outlast(parent: int) -> None:
    try:
        if sys.platform == "win32":
            # A virtual environment's launcher stands between the two, and no parent id changes.
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(0.2)
    finally:
        os._exit(1)
