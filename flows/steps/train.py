"""Brings a chain up to date: runs the model over the days that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from kohmap.data.bars import COLUMNS
from kohmap.data.store.draft import first_rows, locked
from kohmap.data.store.maps import Maps, read_snapshots
from kohmap.data.store.schema import Day, InputBar
from kohmap.errors import TooFewBarsError
from kohmap.features.volatility import trailing_volatility

from ..runtime.progress import announcing_compilation, progress_bar
from . import Job
from .inputs import Inputs
from .plan import Plan, describe_unfilled, is_current, plan_chain
from .save import Segment, Writer

_SEGMENT_BYTES = 2**26
_SEGMENT_DAYS = 2048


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
    try:
        steps, plan = job.series.steps(), plan_chain(job)
    except TooFewBarsError as error:
        if job.alone:
            raise
        return Waiting(str(job), str(error))
    with locked(job.series, f"chain-{job.chain}") if plan.has_work else nullcontext():
        if job.series.steps() != steps and plan.has_work:
            plan = plan_chain(job)
        run, missing = _carry_out(job, plan) if plan.has_work else None, plan.missing
    ends = [missing[0].start, missing[-1].stop - 1] if missing else []
    first, last = plan.inputs.dates[ends].tolist() or (None, None)
    count, unfilled = sum(map(len, missing)), describe_unfilled(job, plan.inputs)
    notes = (*plan.notes, *unfilled)
    return Updated(job.series.symbol, job.chain, count, notes, first, last, run, bool(unfilled))


def _carry_out(job: Job, plan: Plan) -> int | None:
    """Returns the run that stored the snapshots."""
    starts = [_day_before(job, plan, rows.start) for rows in plan.missing]
    total = sum(
        rows.stop - (start.bar + 1 if start else plan.inputs.features.first_day)
        for rows, start in zip(plan.missing, starts, strict=True)
    )
    with announcing_compilation(), progress_bar(str(job), total, job.alone) as advance:
        trainer = ChainTrainer(job, plan.inputs, advance)
        writer = Writer(job, plan, trainer.inputs_table(plan.valid_inputs))
        segments = (
            segment
            for start, rows in zip(starts, plan.missing, strict=True)
            for segment in trainer.segments(start, rows)
        )
        # Each segment is written while the next is computed.
        with ThreadPoolExecutor(1) as beside:
            written = beside.submit(writer.save, next(segments, None))
            for segment in segments:
                written.result()
                written = beside.submit(writer.save, segment)
            written.result()
    return writer.run


def _day_before(job: Job, plan: Plan, bar: int) -> Day | None:
    """The nearest stored snapshot before a bar, if the model may go on from it."""
    count = int(plan.valid.searchsorted(bar))
    if not (plan.chain and count) or job.request.rebuild:
        return None
    return Day.of(job.series.table(first_rows(plan.chain.days, count)[-1:]))


class ChainTrainer:
    """Runs the model from a stored day on, and gives its results the store's form."""

    def __init__(
        self, job: Job, inputs: Inputs, on_days: Callable[[int], None] = lambda _: None
    ) -> None:
        from kohmap.model.chain import Model  # only a run with work to do loads numba

        self._job, self._inputs, self._on_days = job, inputs, on_days
        self._model = Model(inputs.bars.prices, inputs.features, inputs.labels, job.model)

    def inputs_table(self, start: int) -> pa.Table:
        """For each bar from `start` on: an `InputBar`, then its raw features."""
        bars, features = self._inputs.bars, self._inputs.features
        thresholds = self._model.regime.thresholds
        columns = {
            "date": self._inputs.dates,
            **{name: bars.traded[name].to_numpy() for name in COLUMNS},
            "adjustment": bars.adjustment,
            "break_kind": bars.breaks,
            "provisional": bars.provisional,
            "usual_volatility": features.usual_volatility,
            "volatility_axis": features.axes[:, 0],
            "trend_axis": features.axes[:, 1],
            "cut_low": thresholds[:, 0],
            "cut_high": thresholds[:, 1],
            "past_volatility": trailing_volatility(bars.prices, self._job.model.regime.horizon),
            "untraded_gap": bars.prices["untraded_gap"].to_numpy(),
        }
        table = InputBar.table({name: values[start:] for name, values in columns.items()})
        for name, values in zip(features.names, features.values[start:].T, strict=True):
            table = table.append_column(name, pa.array(values, from_pandas=True))
        return table

    def segments(self, day: Day | None, wanted: range) -> Iterator[Segment]:
        """The wanted rows. Those between `day` (or the first day) and them are computed too."""
        from kohmap.model.chain import ModelState
        from kohmap.model.map import MapState

        inputs, state = self._inputs, None
        if day is not None:
            cells = self._job.model.map.cells
            (snapshot,) = read_snapshots(
                self._job.series, day.maps, day.maps_base, [day.maps_row], cells
            )
            state = ModelState(day.bar, day, MapState(snapshot.prototypes, day.zone, day.zone_days))
        row = day.bar + 1 if day else inputs.features.first_day
        day_bytes = 4 * self._job.model.map.cells * len(inputs.features.names)
        length = max(1, min(_SEGMENT_DAYS, _SEGMENT_BYTES // day_bytes))
        while row < wanted.stop:
            stop = min(row + length, wanted.start if row < wanted.start else wanted.stop)
            results, dates = self._model.advance(state, stop), inputs.dates[row:stop]
            columns, close = results.columns, inputs.bars.traded["close"].to_numpy()[row:stop]
            columns |= {name: close * columns[name] for name in ("price_low", "price_high")}
            columns |= {"date": dates, "bar": np.arange(row, stop), "close": close}
            days = Day.table(columns | {"fingerprint": inputs.fingerprints[row:stop]})
            self._on_days(stop - row)
            if row >= wanted.start:
                maps, scaler = results.maps, inputs.features.scaler_on(slice(row, stop))
                yield Segment(
                    days, Maps(dates, maps.prototypes, scaler.center, scaler.spread, maps.moves)
                )
            state, row = ModelState(stop - 1, Day.of(days), results.maps.end), stop
