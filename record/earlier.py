"""Gives the chains of earlier releases today's columns, once, when they are opened."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from kohmap.data.breaks import LONGEST_CLOSURE
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.schema import Day, InputBar
from kohmap.features.regimes import recent_frequencies
from kohmap.features.settings import REGIMES


def adapt(days: pa.Table, inputs: pa.Table, horizon: int) -> tuple[pa.Table, pa.Table]:
    """What cannot be worked out is null: format 1 has no zones, risk or usual volatility."""
    days = Day.conform(days)
    if "outcome" in inputs.column_names:
        days, inputs = _from_format_1(days, inputs, horizon)
    if "break_kind" not in inputs.column_names:
        inputs = _from_format_2(inputs)
    return days, _with(
        InputBar.conform(inputs), dict(zip(inputs.column_names, inputs, strict=True))
    )


def _from_format_1(days: pa.Table, inputs: pa.Table, horizon: int) -> tuple[pa.Table, pa.Table]:
    outcomes, bars, count = to_numpy(inputs["outcome"]), to_numpy(days["bar"]), len(inputs)
    thresholds = np.column_stack([to_numpy(days[name]) for name in ("cut_low", "cut_high")])
    # It has thresholds for snapshots only, so a bar without one takes the next one's.
    low, high = thresholds[bars.searchsorted(range(count)).clip(max=len(bars) - 1)].T
    added = {
        "adjustment": np.ones(count),
        "provisional": np.zeros(count, bool),
        "cut_low": low,
        "cut_high": high,
        "past_volatility": np.r_[np.full(horizon, np.nan), outcomes[:-horizon]],
    }
    # It stored the frequencies of all history, which are too easy to beat.
    frequencies = recent_frequencies(outcomes, bars.astype(np.int64), thresholds, horizon)
    bases = {f"base_{name}": column for name, column in zip(REGIMES, frequencies.T, strict=True)}
    return _with(days, bases), _with(inputs.drop_columns("outcome"), added)


def _from_format_2(inputs: pa.Table) -> pa.Table:
    """It knew two kinds of break."""
    holes = np.diff(to_numpy(inputs["date"])).astype(int) > LONGEST_CLOSURE
    kinds = np.where(holes, "hole", "split").astype(object)
    kinds[np.diff(to_numpy(inputs["adjustment"])) == 0] = None
    return _with(inputs, {"break_kind": pa.array([None, *kinds], pa.string())})


def _with(table: pa.Table, columns: Mapping[str, object]) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table, strict=True)) | dict(columns))
