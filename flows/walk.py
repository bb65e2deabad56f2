"""The one walk: day by day, the map's next epoch and that day's calls. It touches no file."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohcore.walk import walk_map
from kohmap.data.store.maps import Snapshot
from kohmap.features.classify import regime_of
from kohmap.features.scaling import Scaler
from kohmap.features.settings import REGIMES
from kohmap.flows.calls import Caller
from kohmap.flows.inputs import Inputs
from kohmap.flows.settings import Model
from kohmap.views.followed import cuts_of

UNFAMILIAR = 0.99
"""A day is unfamiliar if this share of the training days lie nearer to their prototypes."""

_SEGMENT_BYTES = 2**24
_SEGMENT_DAYS = 2048
_FIGURES = ("quantization_error", "topographic_error", "distance", "distance_rank", "drift")


@dataclass(frozen=True)
class Position:
    """A day that has been walked: all that is needed to go on from it."""

    day: dict[str, Any]
    snapshot: Snapshot


@dataclass(frozen=True)
class Segment:
    """Consecutive days, few enough to hold in memory and to lose to a crash."""

    days: pa.Table
    snapshots: list[Snapshot]

    @property
    def end(self) -> Position:
        return Position(self.days.slice(len(self.days) - 1).to_pylist()[0], self.snapshots[-1])


class Walk:
    def __init__(self, inputs: Inputs, model: Model, on_days: Callable[[int], None]) -> None:
        self._inputs, self._model, self._on_days = inputs, model, on_days
        self._caller = Caller(inputs.bars, inputs.features, model.regime, inputs.labels)
        self._dates = inputs.dates

    @property
    def outcomes(self) -> NDArray[np.float64]:
        return self._caller.outcomes

    def segments(self, after: Position | None, wanted: range) -> Iterator[Segment]:
        """The wanted rows. Those between `after` (or the first day) and them are walked too."""
        row = after.day["bar"] + 1 if after else self._inputs.features.first_day
        day_bytes = 4 * self._model.map.cells * len(self._inputs.features.names)
        length = max(1, min(_SEGMENT_DAYS, _SEGMENT_BYTES // day_bytes))
        while row < wanted.stop:
            stop = min(row + length, wanted.start if row < wanted.start else wanted.stop)
            segment = self._segment(after, row, stop)
            if row >= wanted.start:
                yield segment
            after, row = segment.end, stop

    def _segment(self, after: Position | None, start: int, stop: int) -> Segment:
        # The map and the calls do not depend on each other, and their kernels release the GIL.
        with ThreadPoolExecutor(1) as beside:
            pending = beside.submit(self._caller.walk, start, stop, after.day if after else None)
            snapshots, figures = self._maps(after.snapshot if after else None, start, stop)
            calls = pending.result()
        row, col = np.divmod([snapshot.cells[-1] for snapshot in snapshots], self._model.map.cols)
        columns = {
            "date": self._dates[start:stop],
            "bar": np.arange(start, stop, dtype=np.int32),
            "row": row.astype(np.int16),
            "col": col.astype(np.int16),
            **dict(zip(calls.column_names, calls.columns, strict=True)),
            **figures,
            "unfamiliar": figures["distance_rank"] >= UNFAMILIAR,
            **self._cell_outcomes(snapshots, calls),
            "fingerprint": self._inputs.fingerprints[start:stop],
        }
        return Segment(pa.table(columns), snapshots)

    def _maps(
        self, last: Snapshot | None, start: int, stop: int
    ) -> tuple[list[Snapshot], dict[str, NDArray[np.float64]]]:
        features = self._inputs.features
        snapshots, moved, figures = [], [], []
        for period in features.periods(start, stop):
            scaler, count = period.scaler, period.stop - period.start
            carried = _carry(last, scaler) if last else None
            days = walk_map(period.samples, count, features.window, carried, self._model.map)
            for index, row in enumerate(range(period.start, period.stop)):
                first = features.oldest_row(row)
                cells = days.cells[index, first - period.offset : row + 1 - period.offset]
                day, prototypes = self._dates[row].item(), days.prototypes[index]
                snapshot = Snapshot(day, prototypes, scaler.center, scaler.spread, first, cells)
                changed = np.count_nonzero(snapshot.moved_since(last)) if last else 0
                moved.append(changed / (len(cells) - 1))
                snapshots.append(last := snapshot)
            figures.append([getattr(days, name) for name in _FIGURES])
            self._on_days(count)
        columns = dict(zip(_FIGURES, np.concatenate(figures, axis=1), strict=True))
        return snapshots, columns | {"moved_share": np.array(moved)}

    def _cell_outcomes(self, snapshots: list[Snapshot], calls: pa.Table) -> dict[str, Any]:
        """For each day, the regimes that had followed the matured days of its cell."""
        cuts = cuts_of(calls)
        counts = np.empty((len(REGIMES), len(snapshots)), dtype=np.int32)
        for index, snapshot in enumerate(snapshots):
            matured = snapshot.cells[: -self._model.regime.horizon]
            mates = (matured == snapshot.cells[-1]).nonzero()[0] + snapshot.first_bar
            regimes = regime_of(self.outcomes[mates], cuts[index])
            counts[:, index] = np.bincount(regimes, minlength=len(REGIMES))
        return {f"cell_{name}": count for name, count in zip(REGIMES, counts, strict=True)}


def _carry(snapshot: Snapshot, scaler: Scaler) -> NDArray[np.float32]:
    """The prototypes on the scale now in force; untouched, to the bit, unless it was refitted."""
    before = Scaler(snapshot.center, snapshot.spread)
    if np.array_equal((before.center, before.spread), (scaler.center, scaler.spread)):
        return snapshot.prototypes
    return scaler.carry(snapshot.prototypes, before)
