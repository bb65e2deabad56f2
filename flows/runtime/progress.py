"""What a run says while it works. All of it goes to standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

log = logging.getLogger("kohmap")
log.setLevel(logging.INFO)

_DAYS_FOR_A_BAR = 100
_SECONDS_BETWEEN_LINES = 10


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar puts its own stream there.
        print(self.format(record), file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_log() -> None:
    log.addHandler(_HANDLER)
    log.propagate = False


@contextmanager
def progress_bar(title: str, days: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number of days just computed."""
    if not shown or days < _DAYS_FOR_A_BAR or not sys.stderr.isatty():
        yield lambda _: None
        return
    with _bar(title, days, "days") as advance:
        yield advance


@contextmanager
def counting(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and elsewhere a line now and then. Yields a function that counts."""
    if sys.stderr.isatty():
        with _bar(title, total, "done") as advance:
            yield advance
        return
    done, said = 0, time.monotonic()

    def count(more: int) -> None:
        nonlocal done, said
        done += more
        if done < total and time.monotonic() - said >= _SECONDS_BETWEEN_LINES:
            said = time.monotonic()
            log.info("%s: %s of %s done.", title, done, total)

    yield count


@contextmanager
def _bar(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn(unit),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(title, total=total)
        yield lambda walked: progress.advance(task, walked)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explains the pause if numba has to compile, which it does not once its cache is filled."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            _say_once("Compiling the engine for this machine. This takes some seconds, once.")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@cache
def _say_once(text: str) -> None:
    log.info(text)
