"""Kills runs at random moments, and fails each of their file operations in turn.

After each fault the store must open and verify, and after a rerun equal an undisturbed one.

    python -m tests.stress [KILLS] [STRIDE]

With a stride of N, only every Nth file operation is failed.
"""

import errno
import io
import logging
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from pathlib import Path
from unittest.mock import patch

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.data.store.layout import Store
from kohmap.flows.steps import train
from tests.stores import snapshots

FIXTURES = Path(__file__).parent / "fixtures"
BARS = simulate_market(220, seed=1).bars
REVISED = BARS.copy()
REVISED.iloc[125, :4] *= 1.02
PAYER = simulate_market(220, seed=2).bars
EX_DAY, DIVIDEND = PAYER.index[200].date(), PAYER["close"].iloc[199] / 10
PAYER.iloc[200:, :4] *= 0.9
DESK = """
preset = "short"
[source]
path = "prices"
[groups.BOTH]
symbols = ["A", "B"]
[baskets.FUND]
weights = {A = 1, B = -0.5}
[run]
workers = 1
"""


def prune(store):
    for plan in kohmap.plan_pruning(store=store):
        plan.carry_out()


def remove(store, **what):
    """Once it is done there is nothing left to remove, and a second try says so."""
    with suppress(kohmap.InputError):
        kohmap.remove(store=store, **what)


def withdraw_last_days(store):
    """A fault may leave the pages taken down, and the next run draws them again."""
    remove(store, start=BARS.index[-3], end=BARS.index[-1])
    run(REVISED[:-3])(store)


def upgrade(store):
    kohmap.backfill(store=store, config=FIXTURES / "format-1" / "tiny.toml")


def run(bars, **options):
    return lambda store: kohmap.run(bars, store=store, symbol="A", config="short", **options)


def run_desk(days, dividends=False):
    """Two shares, a group and a basket, in a chain of their own."""

    def act(store):
        kohmap.run(store=store, config=folder / "desk.toml", **listed)

    folder = Path(_DESKS.name, f"{days}-{dividends}")
    (folder / "prices").mkdir(parents=True)
    (folder / "desk.toml").write_text(DESK)
    (folder / "dividends.csv").write_text(f"ticker,ex_date,amount\nB,{EX_DAY},{DIVIDEND}\n")
    listed = {"dividends": folder / "dividends.csv"} if dividends else {}
    for symbol, bars in {"A": REVISED, "B": PAYER}.items():
        bars[:days].to_csv(folder / "prices" / f"{symbol}.csv")
    return act


_DESKS = tempfile.TemporaryDirectory()
# Each starts from what the one before leaves.
ACTS = {
    "first backfill": lambda store: kohmap.backfill(
        BARS[:217], store=store, symbol="A", config="short"
    ),
    "daily run": run(BARS),
    "revision": run(REVISED, report=False),
    "remove": withdraw_last_days,
    "basket": run_desk(218),
    "dividends": run_desk(220, dividends=True),
    "prune": prune,
}


def contents(store):
    kept = (path for path in store.rglob("*") if path.suffix in (".parquet", ".html"))
    found = [sorted(path.name for path in kept)]
    found += [path.read_bytes() for path in sorted(store.glob("groups/*.json"))]
    for series, chain in chains(store):
        market = kohmap.open(store, symbol=series.symbol, config=chain)
        published = market.history(as_published=True).drop(columns="run")
        days = snapshots(store, symbol=series.symbol, config=chain)
        found += [series.state().reference, market.bars().to_csv(), days, published.to_csv()]
    return found


def chains(store):
    return [(one, chain) for one in Store.at(store).all_series() for chain in one.state().chains]


class Trial:
    """One act, with the store as it is before and after it when nothing goes wrong."""

    def __init__(self, act, folder, before):
        self.act, self.before, self.store = act, before, folder / "disturbed"
        self.after = folder / "undisturbed"
        shutil.copytree(before, self.after)
        act(self.after)
        self.expected = contents(self.after)
        self.seconds = self.kill(after=None)

    def reset(self):
        shutil.rmtree(self.store, ignore_errors=True)
        shutil.copytree(self.before, self.store)

    def kill(self, after):
        """Returns how long the act took, or None if the kill came first."""
        self.reset()
        start = time.perf_counter()
        if not (child := os.fork()):
            try:
                self.act(self.store)
                os._exit(0)
            finally:
                os._exit(1)
        if after is not None:
            time.sleep(after)
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return None if code else time.perf_counter() - start

    def fail(self, turn):
        """Returns the operation that was failed, or None if the act has fewer."""
        self.reset()
        with failing(turn) as failed, suppress(OSError, kohmap.KohmapError):
            self.act(self.store)
        return failed[0] if failed else None

    def check(self):
        if Store.at(self.store).all_series():
            for verified in kohmap.verify(store=self.store, sample=1):
                assert not verified.problems, verified
        for series, chain in chains(self.store):
            kohmap.open(self.store, symbol=series.symbol, config=chain).today()
        self.act(self.store)
        assert contents(self.store) == self.expected


@contextmanager
def failing(turn):
    """The disk is full at one write (after half its bytes), sync, rename, mkdir or unlink."""
    calls, failed = iter(range(10**6)), []

    def strike(name):
        if next(calls) == turn:
            failed.append(name)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def guarded(name, real):
        return lambda *arguments, **options: strike(name) or real(*arguments, **options)

    class Writer(io.BufferedWriter):
        def write(self, content):
            half = super().write(content[: len(content) // 2])
            strike("write")
            return half + super().write(content[half:])

    def open_path(path, mode="r", *arguments, real=Path.open, **options):
        if mode == "wb":
            return Writer(io.FileIO(path, "w"))
        return real(path, mode, *arguments, **options)

    with ExitStack() as stack:
        stack.enter_context(patch.object(Path, "open", open_path))
        for name in ("fsync", "rename", "replace", "mkdir", "unlink"):
            stack.enter_context(patch.object(os, name, guarded(name, getattr(os, name))))
        yield failed


def stress(folder, kills=200, stride=1):
    trials, before = [], folder / "empty"
    before.mkdir()
    for name, act in ACTS.items():
        trials.append(Trial(act, folder / name, before))
        before = trials[-1].after
    for released in ("format-1", "format-2"):
        trials.append(Trial(upgrade, folder / released, FIXTURES / released / "store"))

    failures = Counter()
    for trial in trials:
        turn = 0
        while operation := trial.fail(turn):
            trial.check()
            failures[operation] += 1
            turn += stride

    killed, draw = 0, random.Random(0)
    while killed < kills:
        trial = draw.choice(trials)
        if trial.kill(after=draw.uniform(0, trial.seconds)) is None:
            killed += 1
        trial.check()
    return f"Survived {killed} kills and {failures.total()} failures: {dict(failures)}"


if __name__ == "__main__":
    logging.disable()
    train._SEGMENT_DAYS = 40  # so that a short backfill is published in several steps
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
        print(stress(Path(scratch), *map(int, sys.argv[1:])))
