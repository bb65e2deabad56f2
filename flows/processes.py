"""How the processes that kohmap starts behave. It is imported first, so it imports little."""

import atexit
import gc
import os
import signal
import threading
import time
from importlib import import_module


def collect_garbage_rarely() -> None:
    """Imports make most of a short process's objects. Searching those for garbage, as they come
    and again at exit, would take a sixth of a daily run."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def start_worker(parent: int) -> None:
    serve_parent(parent)
    collect_garbage_rarely()
    import_module("kohmap.flows.fill")


def serve_parent(parent: int) -> None:
    """Leaves Ctrl-C to the parent process, and ends this one when the parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
