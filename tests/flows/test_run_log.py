import logging
from datetime import date
from threading import Barrier

from kohmap.data.reader import Dropped
from kohmap.flows.run_log import logging_results
from kohmap.flows.runtime.progress import log
from kohmap.flows.runtime.stages import as_one_task
from kohmap.flows.runtime.workers import Stage, Workers
from kohmap.flows.settings import RunSettings
from kohmap.flows.steps.ingest import Ingested, Stored


def test_many_results_give_the_progress_and_each_remark_once(monkeypatch):
    lines, today = [], date(2026, 6, 30)
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    monkeypatch.setattr(log, "handlers", [handler])
    monkeypatch.setattr("kohmap.flows.runtime.progress._SECONDS_BETWEEN_LINES", 0)
    with logging_results("Downloads", 12) as on_result:
        for name in "ABCDEFGHIJKL":
            notes = ("downloaded", "a split") if name == "E" else ("downloaded",)
            dropped = (Dropped("no close", 3, f"{name}.csv, line 2"),) * (name in "BD")
            on_result(Stored(name, Ingested(name, 2, today, today, 1, 0, 1, dropped, notes), []))
    assert lines[-2:] == [
        "Downloads: 11 of 12 done.",
        "12 symbols: 12 bar(s) added, 0 revised.\n  A, B, C and 9 more: downloaded\n  E: a split"
        "\n  B, D: dropped 6 row(s): no close (B.csv, line 2)",
    ]


def test_after_the_first_download_four_run_at_once():
    together = Barrier(4, timeout=10)
    parts = {"first": lambda: -1} | dict.fromkeys("ABCD", together.wait)
    results = as_one_task(Workers(RunSettings()), Stage("ingest", "", {}), parts, parts)
    assert sorted(results) == [-1, 0, 1, 2, 3]
