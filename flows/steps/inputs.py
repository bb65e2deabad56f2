"""What a chain is computed from."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kohmap.data.breaks.adjust import AdjustedBars
from kohmap.data.instruments import ReferenceData
from kohmap.features.labels import Labels

if TYPE_CHECKING:
    from kohmap.features.build import Features


@dataclass(frozen=True)
class Inputs:
    bars: AdjustedBars
    features: "Features"
    labels: Labels | None
    bars_fingerprint: str
    reference: ReferenceData
    fingerprints: NDArray[np.int64]
    """For each bar, a hash of all that was known by then. A snapshot lasts while this does."""
    notes: tuple[str, ...]

    @cached_property
    def dates(self) -> NDArray[np.datetime64]:
        return self.bars.prices.index.to_numpy().astype("datetime64[D]")

    def rows_between(self, start: date | None, end: date | None) -> range:
        """The bars of a span that can have a snapshot."""
        dates = self.dates
        first = dates.searchsorted(np.datetime64(start)) if start else 0
        stop = dates.searchsorted(np.datetime64(end), "right") if end else len(dates)
        return range(max(int(first), self.features.first_day), int(stop))
