"""The Python calls' part of commands.py, which runs it in a desk's folder with each release."""

import json
import multiprocessing
import resource
import sys
import tempfile

import pandas as pd
from harness import best_time

import kohmap

BARS = pd.read_parquet("all.parquet")
DESK = {"symbol": "SIM0", "config": "desk.toml"}


def run_day(held_back):
    kohmap.run(BARS[:-held_back][-5:], report=False, **DESK)


def time_calls(held_back, earlier, last):
    market, days = kohmap.open(**DESK), iter(range(held_back - 1, 0, -1))
    readers = (
        *("today", "cards", "summaries", "what_if", "history", "histories", "bars", "snapshot"),
        *("prototypes", "assignments", "chain", "cells", "zones", "evaluate", "figures", "report"),
        *("note", "runs"),
    )
    calls = {name: getattr(market, name) for name in readers if hasattr(market, name)} | {
        "cell": lambda: market.cell(3, 4),
        "compare": lambda: market.compare(earlier, last),
        "comparison_figures": lambda: market.comparison_figures(earlier, last),
        "export": lambda: market.export("out"),
        "ingest": lambda: kohmap.ingest(BARS, store=tempfile.mkdtemp(dir="."), symbol="SIM0"),
        "run": lambda: run_day(next(days)),
    }
    return {f"{name}()": in_a_process(call) for name, call in calls.items()}


def in_a_process(call):
    """The second call's seconds, as in a notebook, and the peak MB of a process that makes both."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def measure():
        seconds = best_time(call, 2)[0]
        results.put((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))

    process = context.Process(target=measure)
    process.start()
    process.join()
    assert process.exitcode == 0
    return results.get()


if __name__ == "__main__":
    job, held_back, *rest = sys.argv[1:]
    if job == "days":
        for day in range(int(rest[0])):
            run_day(int(held_back) - 1 - day)
    print(json.dumps(time_calls(int(held_back), *rest) if job == "all" else None))
