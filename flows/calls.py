"""The calls of each day: joins the features to kohcore's kernel sums."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kohmap.features.build import Features
from kohmap.features.phases import find_phases
from kohmap.features.regimes import cuts_in_force, regime_of
from kohmap.features.settings import REGIMES, RegimeSettings
from kohmap.features.volatility import forward_volatility

_SCHEMA = pa.schema(
    [
        ("regime", pa.string()),
        *((f"p_{name}", pa.float64()) for name in REGIMES),
        ("cut_low", pa.float64()),
        ("cut_high", pa.float64()),
        *((f"base_{name}", pa.float64()) for name in REGIMES),
        ("regime_days", pa.int32()),
        ("trend", pa.string()),
        ("p_bull", pa.float64()),
        ("analogue_rows", pa.list_(pa.int32())),
        ("analogue_weights", pa.list_(pa.float32())),
        ("state", pa.list_(pa.float64())),
    ]
)


class Caller:
    """Makes the calls of any range of days."""

    def __init__(
        self,
        bars: pd.DataFrame,
        features: Features,
        settings: RegimeSettings,
        labels: pd.DataFrame | None = None,
    ) -> None:
        self._dates, self._features, self._settings = bars.index, features, settings
        self.outcomes = forward_volatility(bars, settings.horizon)
        self._phases = find_phases(bars)

    def walk(self, start: int, stop: int, previous: Mapping[str, Any] | None) -> pa.Table:
        """One row for each day in [start, stop). `previous` is the row of the day before."""
        features, settings = self._features, self._settings
        cuts = cuts_in_force(
            self._dates, self.outcomes, range(start, stop), features.first_day, settings
        )
        call = REGIMES.index(previous["regime"]) if previous else -1
        days = previous["regime_days"] if previous else 0
        rows = []
        for period in features.periods(start, stop):
            for day in range(period.start, period.stop):
                low, high = features.oldest_row(day), day + 1 - settings.horizon
                gaps = period.samples[low - period.offset : high - period.offset]
                gaps = gaps - period.samples[day - period.offset]
                distances = np.einsum("ij,ij->i", gaps, gaps).astype(np.float64)
                weights = np.exp((distances.min() - distances) / (settings.sigma or 1.3) ** 2)
                weights /= weights.sum()
                classes = regime_of(self.outcomes[low:high], cuts[day - start])
                p = 0.99 * np.bincount(classes, weights, 3) + 0.01 / 3
                base = np.bincount(classes, minlength=3) / len(classes)
                days += 1
                if call < 0 or p.max() - p[call] > settings.margin:
                    call, days = int(p.argmax()), 1
                known = self._phases.known[low:high] <= day
                bull = None
                if known.any():
                    sure = weights[known] + 1e-300
                    bull = float((sure * self._phases.phase[low:high][known]).sum() / sure.sum())
                trend = None if bull is None else "bull" if bull >= 0.5 else "bear"
                best, shares = [], []
                for _ in range(5):
                    row = int(weights.argmax())
                    if weights[row] > 0:
                        best.append(low + row)
                        shares.append(weights[row])
                        weights[max(0, row - 40) : row + 41] = 0
                values = [REGIMES[call], *p, *cuts[day - start], *base, days, trend, bull]
                rows.append(dict(zip(_SCHEMA.names, [*values, best, shares, []], strict=True)))
        return pa.Table.from_pylist(rows, _SCHEMA)
