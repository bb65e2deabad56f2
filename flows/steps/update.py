"""Brings a chain up to date, and says what that took."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date

from kohmap.data.store.draft import locked
from kohmap.errors import TooFewBarsError

from . import Job
from .plan import describe_unfilled, is_current, plan_chain


@dataclass(frozen=True)
class Updated:
    symbol: str
    chain: str
    snapshots: int
    """How many were computed and stored."""
    notes: tuple[str, ...]
    """Such as why earlier snapshots gave way, and where they can still be read."""
    first: date | None = None
    last: date | None = None
    run: int | None = None
    unfilled: bool = False
    """Whether some of the days asked for can have no snapshot. The notes say which."""

    def __str__(self) -> str:
        span = self.last if self.snapshots == 1 else f"{self.first} to {self.last}"
        stored = f"run {self.run} stored {self.snapshots:,} snapshot(s), {span}."
        nothing = "nothing was stored." if self.unfilled else "up to date."
        head = f"{self.symbol} ({self.chain}): {stored if self.snapshots else nothing}"
        return "\n  ".join([head, *self.notes])


@dataclass(frozen=True)
class Waiting:
    """A chain that has too few bars. Among others that run, that is no failure."""

    job: str
    reason: str

    def __str__(self) -> str:
        return f"{self.job}: waiting. {self.reason}"


def update_chain(job: Job) -> Updated | Waiting:
    # The first look takes no lock, so that a run with nothing to do writes nothing at all.
    if is_current(job, job.series.state()):
        return Updated(job.series.symbol, job.chain, 0, ())
    from .train import train_chain

    try:
        steps, plan = job.series.steps(), plan_chain(job)
    except TooFewBarsError as error:
        if job.alone:
            raise
        return Waiting(str(job), str(error))
    with locked(job.series, f"chain-{job.chain}") if plan.has_work else nullcontext():
        if job.series.steps() != steps and plan.has_work:
            plan = plan_chain(job)
        run, missing = train_chain(job, plan) if plan.has_work else None, plan.missing
    ends = [missing[0].start, missing[-1].stop - 1] if missing else []
    first, last = plan.inputs.dates[ends].tolist() or (None, None)
    count, unfilled = sum(map(len, missing)), describe_unfilled(job, plan.inputs)
    notes = (*plan.notes, *unfilled)
    return Updated(job.series.symbol, job.chain, count, notes, first, last, run, bool(unfilled))
