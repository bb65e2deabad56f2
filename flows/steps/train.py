"""Runs the model over the days that a chain lacks. Only a run with work to do imports it."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from kohmap.data.bars import COLUMNS
from kohmap.data.store.draft import first_rows
from kohmap.data.store.maps import Maps, read_snapshots
from kohmap.data.store.schema import Day, InputBar
from kohmap.model.chain import Model, ModelState, helper_for
from kohmap.model.map import MapState

from ..runtime.progress import announcing_compilation, progress_bar
from . import Job
from .inputs import Inputs
from .plan import Plan
from .save import Segment, Writer

_SEGMENT_BYTES = 2**26
_SEGMENT_DAYS = 2048


def train_chain(job: Job, plan: Plan) -> int | None:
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
        with helper_for(total) as beside:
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
        self._job, self._inputs, self._on_days = job, inputs, on_days
        self._model = Model(inputs.features, inputs.labels, job.model)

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
            "past_volatility": features.prices.volatility(self._job.model.regime.horizon),
            "untraded_gap": bars.prices["untraded_gap"].to_numpy(),
        }
        table = InputBar.table({name: values[start:] for name, values in columns.items()})
        for name, values in zip(features.names, features.values[start:].T, strict=True):
            table = table.append_column(name, pa.array(values, from_pandas=True))
        return table

    def segments(self, day: Day | None, wanted: range) -> Iterator[Segment]:
        """The wanted rows. Those between `day` (or the first day) and them are computed too."""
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
                scale = scaler.center, scaler.spread
                yield Segment(
                    days, Maps(dates, maps.prototypes, *scale, maps.moves, maps.resolution)
                )
            state, row = ModelState(stop - 1, Day.of(days), results.maps.end), stop
