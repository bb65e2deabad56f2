"""What the log says of a stage: each result as it comes or, of many, the progress and a summary."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from kohmap.data.reader.reading import Dropped, list_some

from .outcome import only
from .runtime.progress import counting, log
from .steps.ingest import Ingested, Stored
from .steps.pages import Reported
from .steps.update import Updated, Waiting

_MOST_LISTED = 10


@contextmanager
def logging_results(title: str, total: int) -> Iterator[Callable[[object], None]]:
    """Yields a function that takes each result. Failures are left to the end of the run."""
    if total <= _MOST_LISTED:
        yield _log_result
        return
    results: list[object] = []
    with counting(title, total) as advance:

        def take(result: object) -> None:
            results.append(result)
            advance(1)

        yield take
    _log_summary(results)


def _log_result(result: object) -> None:
    shown = result.ingested if isinstance(result, Stored) else result
    if isinstance(shown, Ingested | Updated | Waiting | Reported):
        log.log(_level([shown]), "%s", shown)


def _log_summary(results: Sequence[object]) -> None:
    if read := [one.ingested for one in only(Stored, results) if one.ingested]:
        added, revised = sum(one.added for one in read), sum(one.revised for one in read)
        head = f"{len(read):,} symbols: {added:,} bar(s) added, {revised:,} revised."
        remarks = {one.symbol: [*one.notes, *["bars revised"] * bool(one.revised)] for one in read}
        lines = [_with_remarks(head, remarks), *_dropped_rows(read)]
        log.log(_level(read), "%s", "\n  ".join(lines))
    if chains := only(Updated, results):
        count, last = sum(c.snapshots for c in chains), [c.last for c in chains if c.last]
        stored = f"{count:,} snapshot(s) stored, up to {max(last)}" if last else "nothing to store"
        notes = {f"{one.symbol} ({one.chain})": one.notes for one in chains}
        log.log(_level(chains), "%s", _with_remarks(f"{len(chains):,} chains: {stored}.", notes))
    for waiting in only(Waiting, results):
        _log_result(waiting)
    if reports := only(Reported, results):
        log.info("Reports: %s, each in its folder of %s", len(reports), reports[0].path.parents[1])


def _with_remarks(head: str, remarks: Mapping[str, Sequence[str]]) -> str:
    """Each remark once, after those that it concerns."""
    concerned = defaultdict(list)
    for name in sorted(remarks):
        for remark in remarks[name]:
            concerned[remark].append(name)
    lines = (f"{list_some(names, 3)}: {remark}" for remark, names in concerned.items())
    return "\n  ".join([head, *lines])


def _dropped_rows(read: Sequence[Ingested]) -> Iterator[str]:
    """A line for each reason, with the place of its first row."""
    by_reason: dict[str, dict[str, Dropped]] = defaultdict(dict)
    for one in sorted(read, key=lambda one: one.symbol):
        for dropped in one.dropped:
            by_reason[dropped.reason][one.symbol] = dropped
    for reason, found in by_reason.items():
        rows, first = sum(one.rows for one in found.values()), next(iter(found.values()))
        yield f"{list_some(list(found), 3)}: {Dropped(reason, rows, first.where)}"


def _level(results: Sequence[object]) -> int:
    """Rows that were dropped may be the very ones that were wanted, so they are a warning."""
    dropped = any(one.dropped for one in only(Ingested, results))
    unfilled = any(one.unfilled for one in only(Updated, results))
    return logging.WARNING if dropped or unfilled else logging.INFO
