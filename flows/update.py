"""The second stage of a run: a chain is brought up to date."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date

from kohmap.data.store.draft import locked
from kohmap.flows.request import Job
from kohmap.flows.survey import survey_chain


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

    def __str__(self) -> str:
        span = self.last if self.snapshots == 1 else f"{self.first} to {self.last}"
        stored = f"run {self.run} stored {self.snapshots:,} snapshot(s), {span}."
        head = f"{self.symbol} ({self.chain}): {stored if self.snapshots else 'up to date.'}"
        return "\n  ".join([head, *self.notes])


def update_chain(job: Job) -> Updated:
    # The first look takes no lock, so that a run with nothing to do writes nothing at all.
    steps, survey = job.archive.steps(), survey_chain(job)
    with locked(job.archive, f"chain-{job.chain}") if survey.has_work else nullcontext():
        if job.archive.steps() != steps and survey.has_work:
            survey = survey_chain(job)
        if not survey.has_work:
            return Updated(job.archive.symbol, job.chain, 0, survey.notes)
        from kohmap.flows.fill import fill_chain  # only a run with work to do loads numba

        run, missing = fill_chain(job, survey), survey.missing
    ends = [missing[0].start, missing[-1].stop - 1] if missing else []
    first, last = survey.inputs.dates[ends].tolist() or (None, None)
    count = sum(map(len, missing))
    return Updated(job.archive.symbol, job.chain, count, survey.notes, first, last, run)
