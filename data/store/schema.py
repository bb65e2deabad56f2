"""Every table but the maps, declared once. A dataclass is a row, and its fields are the columns.

To store one more figure, give the model's result a field of that name and add it here. A column
that an older file lacks is read as null.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Date = Annotated[date, pa.date32()]
Flag = Annotated[bool, pa.bool_()]
Int16 = Annotated[int, pa.int16()]
Int32 = Annotated[int, pa.int32()]
Int64 = Annotated[int, pa.int64()]
Number = Annotated[float, pa.float64()]
Text = Annotated[str, pa.string()]
MaybeNumber = Annotated[float | None, pa.float64()]
MaybeSingle = Annotated[float | None, pa.float32()]
MaybeText = Annotated[str | None, pa.string()]
MaybeNumbers = Annotated[list[float] | None, pa.list_(pa.float64())]


@dataclass(frozen=True)
class Row:
    @classmethod
    def schema(cls) -> pa.Schema:
        return _schema(cls)  # type: ignore[arg-type]

    @classmethod
    def of(cls, table: pa.Table, index: int = -1) -> Self:
        return cls(*(table[name][index].as_py() for name in cls.schema().names))

    @classmethod
    def conform(cls, table: pa.Table) -> pa.Table:
        """Exactly this row's columns."""
        present = set(table.column_names)
        columns = [
            table[field.name] if field.name in present else pa.nulls(len(table), field.type)
            for field in cls.schema()
        ]
        return pa.Table.from_arrays(columns, schema=cls.schema())

    @classmethod
    def table(cls, columns: Mapping[str, NDArray[Any]], rest: pa.Table | None = None) -> pa.Table:
        """From an array for each column, and the others of `rest`.

        NaN and masked values are null, or left out of a list.
        """
        schema = cls.schema()
        arrays = {name: _array(values, schema.field(name).type) for name, values in columns.items()}
        others = dict(zip(rest.column_names, rest.columns, strict=True)) if rest else {}
        return cls.conform(pa.table(others | arrays))


@dataclass(frozen=True)
class HistoryDay(Row):
    """The columns of `kohmap history`, in order. docs/commands.md explains each."""

    date: Date
    row: Int16
    col: Int16
    regime: Text
    p_calm: Number
    p_normal: Number
    p_stress: Number
    cut_low: Number
    cut_high: Number
    quantization_error: Number
    topographic_error: Number
    trend: MaybeText
    p_bull: MaybeNumber
    unfamiliar: Flag
    regime_days: Int32
    distance: Number
    moved_share: Number
    drift: Number
    # Format 1 has none of these, and a free map has no zones.
    zone: MaybeText
    close: MaybeNumber
    usual_volatility: MaybeNumber
    volatility: MaybeNumber
    volatility_low: MaybeNumber
    volatility_high: MaybeNumber
    price_low: MaybeNumber
    price_high: MaybeNumber
    p_fall: MaybeNumber
    var_1: MaybeNumber
    var_10: MaybeNumber
    es_1: MaybeNumber
    es_10: MaybeNumber
    zone_days: Annotated[int | None, pa.int32()]
    # Nor has format 2 these.
    var_1_short: MaybeNumber
    var_10_short: MaybeNumber
    es_1_short: MaybeNumber
    es_10_short: MaybeNumber


@dataclass(frozen=True)
class ForecastDay(HistoryDay):
    """What `days` and `published` share."""

    run: Int64
    label: MaybeText
    label_names: Annotated[list[str] | None, pa.list_(pa.string())]
    label_probabilities: MaybeNumbers


@dataclass(frozen=True)
class PublishedDay(ForecastDay):
    """A row of `published`: the forecast that a day first got."""

    live: Flag
    """Added by a daily run, and so news."""


@dataclass(frozen=True)
class Day(ForecastDay):
    """A row of `days`: one snapshot, but for its map."""

    bar: Int32
    """The day's row in `inputs`."""
    base_calm: Number
    base_normal: Number
    base_stress: Number
    distance_rank: Number
    analogue_rows: Annotated[list[int], pa.list_(pa.int32())]
    analogue_weights: Annotated[list[float], pa.list_(pa.float32())]
    label_state: MaybeNumbers
    ratio_low_1: MaybeSingle
    ratio_high_1: MaybeSingle
    ratio_low_10: MaybeSingle
    ratio_high_10: MaybeSingle
    var_975_1: MaybeSingle
    var_975_10: MaybeSingle
    var_975_horizon: MaybeSingle
    var_horizon: MaybeSingle
    equal_calm: MaybeSingle
    equal_normal: MaybeSingle
    equal_stress: MaybeSingle
    part_long_run: MaybeSingle
    part_last_months: MaybeSingle
    part_last_days: MaybeSingle
    part_trend: MaybeSingle
    part_similar_days: MaybeSingle
    fingerprint: Int64
    """Of all inputs up to this day."""
    maps: Text
    maps_row: Int32
    maps_base: MaybeText
    """Only before format 5."""


@dataclass(frozen=True)
class TradedBar(Row):
    """What `bars` and `inputs` share."""

    date: Date
    open: MaybeNumber
    high: MaybeNumber
    low: MaybeNumber
    close: Number
    volume: MaybeNumber


@dataclass(frozen=True)
class StoredBar(TradedBar):
    """A row of `bars`. Format 1 has no marks."""

    split: MaybeNumber
    provisional: Flag


def member_column(figure: Literal["weight", "move", "gap", "split"], symbol: str) -> str:
    """A basket's `bars` go on with `untraded_gap`, `value`, and these for each member.

    The weight is that at the close, and null before the member's first bar. The others are null
    on a day without its trades: its return, the untraded part of that, and the ratio of a split.
    """
    return f"{figure} {symbol}"


@dataclass(frozen=True)
class InputBar(TradedBar):
    """The first columns of `inputs`; the raw features follow. None depends on a later bar.

    Bars without trades have no row.
    """

    adjustment: Number
    """What prices as traded are multiplied by, to carry them across breaks."""
    break_kind: MaybeText
    """Where the adjustment changes: "split", "assumed split", "dividend", "gap" or "hole"."""
    provisional: Flag
    usual_volatility: MaybeNumber
    volatility_axis: MaybeNumber
    trend_axis: MaybeNumber
    cut_low: MaybeNumber
    cut_high: MaybeNumber
    past_volatility: MaybeNumber
    """Of the horizon that ends with this bar. Format 1 has it as the `outcome` of its first."""
    untraded_gap: MaybeNumber
    """The part of a share's log return that no volatility counts, since it may be a dividend."""


@dataclass(frozen=True)
class ChainSettings:
    """What readers need of a chain's settings, whichever release stored them."""

    lags: int
    indicators: list[str]
    scaling: str
    clip: float
    window: int
    min_rows: int
    rows: int
    cols: int
    horizon: int
    cuts: list[float] | None
    costs: list[list[float]] | None
    margin: float
    pull: float = 0.0

    @classmethod
    def of(cls, stored: Mapping[str, Mapping[str, Any]]) -> Self:
        given = {name: value for table in stored.values() for name, value in table.items()}
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})


@cache
def _schema(row: Any) -> pa.Schema:
    annotations: dict[str, Any] = {field.name: field.type for field in fields(row)}
    return pa.schema({name: kind.__metadata__[0] for name, kind in annotations.items()})


def _array(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    if not pa.types.is_list(kind):
        return pa.array(values, kind, from_pandas=True)
    kept = ~np.ma.getmaskarray(values)
    offsets = np.concatenate([[0], kept.sum(axis=1).cumsum()]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(np.asarray(values)[kept], kind.value_type))
