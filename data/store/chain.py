"""A stored chain as it stood on some day: what every view starts from. Needs pyarrow only."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.errors import InputError, NoSnapshotError

from ..breaks import LONGEST_CLOSURE, BreakKind
from .arrays import to_numpy
from .layout import SeriesStore
from .manifest import Feature, State
from .maps import Snapshot, read_snapshots
from .schema import ChainSettings, Day

DEFAULT_CHAIN = "default"


@dataclass(frozen=True)
class Break:
    """A bar whose move from the bar before the model does not see as it was traded."""

    bar: int
    kind: BreakKind
    ratio: float
    """What the model multiplies prices by from this bar on."""


@dataclass(frozen=True)
class ChainView:
    """Holds nothing that was unknown on the day of its last snapshot."""

    series: SeriesStore
    name: str
    settings: ChainSettings
    stale_after_days: int
    features: tuple[Feature, ...]
    days: pa.Table
    """A `Day` for each snapshot."""
    inputs: pa.Table
    """A row per bar: the bar, its raw features, and as `outcome` the volatility that followed."""
    unsaved: Snapshot | None = None
    """The map of a last day that is only supposed."""

    @property
    def symbol(self) -> str:
        return self.series.symbol

    @property
    def shape(self) -> tuple[int, int]:
        return self.settings.rows, self.settings.cols

    @property
    def horizon(self) -> int:
        return self.settings.horizon

    @property
    def thresholds(self) -> NDArray[np.float64]:
        """Those in force on each snapshot, shape (snapshots, 2)."""
        return _thresholds(self.days)

    @property
    def thresholds_by_bar(self) -> NDArray[np.float64]:
        """Those that each bar is judged by, shape (bars, 2)."""
        if "cut_low" in self.inputs.column_names:
            return _thresholds(self.inputs)
        # Format 1 has them for snapshots only, so a bar without one takes the next one's.
        return self.thresholds[to_numpy(self.days["bar"]).searchsorted(range(len(self.inputs)))]

    @property
    def prices(self) -> NDArray[np.float64]:
        """Each bar's close, as the model sees it: carried across every break."""
        closes, present = to_numpy(self.inputs["close"]), self.inputs.column_names
        return closes * to_numpy(self.inputs["adjustment"]) if "adjustment" in present else closes

    @property
    def split_adjusted(self) -> NDArray[np.float64]:
        """Each bar's close as traded, but for splits: what people are shown changes of."""
        closes = to_numpy(self.inputs["close"]).copy()
        for found in self.breaks:
            if found.kind in ("split", "assumed split"):
                closes[found.bar :] *= found.ratio
        return closes

    @property
    def breaks(self) -> list[Break]:
        inputs = self.inputs
        if "adjustment" not in inputs.column_names:
            return []
        adjustment, dates = to_numpy(inputs["adjustment"]), to_numpy(inputs["date"])
        found = []
        for bar in (np.flatnonzero(adjustment[1:] != adjustment[:-1]) + 1).tolist():
            if "break_kind" in inputs.column_names:
                kind = inputs["break_kind"][bar].as_py()
            else:  # format 2 knew no other kinds
                kind = (
                    "hole"
                    if (dates[bar] - dates[bar - 1]).item().days > LONGEST_CLOSURE
                    else "split"
                )
            found.append(Break(bar, kind, float(adjustment[bar] / adjustment[bar - 1])))
        return found

    def day(self, index: int = -1) -> Day:
        return Day.of(self.days, index)

    def snapshot(self, index: int = -1) -> Snapshot:
        if self.unsaved and self.days["date"][index].as_py() == self.unsaved.date:
            return self.unsaved
        return next(self.snapshots([index]))

    def snapshots(self, indices: Iterable[int], prototypes: bool = True) -> Iterator[Snapshot]:
        files, rows, bases = (self.days[name] for name in ("maps", "maps_row", "maps_base"))
        cells = self.settings.rows * self.settings.cols
        for place, group in groupby(indices, lambda at: (files[at].as_py(), bases[at].as_py())):
            wanted = [rows[index].as_py() for index in group]
            yield from read_snapshots(self.series, *place, wanted, cells, prototypes)

    def feature_values(self) -> NDArray[np.float64]:
        """Raw; a row per bar and a column per feature."""
        return np.column_stack([to_numpy(self.inputs[feature.name]) for feature in self.features])

    def as_of(self, day: date | None) -> Self:
        """The chain up to its latest snapshot on or before `day`."""
        count = count_up_to(self.symbol, self.days, day)
        bars = self.days["bar"][count - 1].as_py() + 1
        matured = max(0, bars - self.horizon)
        inputs = self.inputs.slice(0, bars)
        if "past_volatility" in inputs.column_names:
            known = inputs["past_volatility"].slice(bars - matured)
        else:
            known = inputs["outcome"].slice(0, matured)
        outcomes = pa.chunked_array([*known.chunks, pa.nulls(bars - matured, pa.float64())])
        inputs = inputs.select([name for name in inputs.column_names if name != "outcome"])
        return replace(
            self, days=self.days.slice(0, count), inputs=inputs.append_column("outcome", outcomes)
        )


def ends_provisional(bars: pa.Table) -> bool:
    """Whether the last bar is not final. Format 1 has no such mark."""
    return "provisional" in bars.column_names and bool(bars["provisional"][-1].as_py())


def _thresholds(table: pa.Table) -> NDArray[np.float64]:
    return np.column_stack([to_numpy(table[name]) for name in ("cut_low", "cut_high")])


def count_up_to(symbol: str, days: pa.Table, day: date | None) -> int:
    """How many snapshots are of that day or earlier. Never none."""
    dates = to_numpy(days["date"])
    count = len(dates) if day is None else int(dates.searchsorted(np.datetime64(day), "right"))
    if count == 0:
        raise NoSnapshotError(
            f"{symbol} has no snapshot on or before {day}: the first is of {dates[0]}. "
            "Choose a later date, or backfill earlier history."
        )
    return count


def chain_name(config: str | PathLike[str] | None) -> str:
    """The chain that a settings file, a preset or a chain's own name stands for."""
    if config is None:
        return DEFAULT_CHAIN
    path = Path(config)
    return path.stem if path.suffix.lower() == ".toml" else path.name


def choose_chain(symbol: str, names: Sequence[str], config: str | Path | None) -> str:
    name = chain_name(config)
    if name in names:
        return name
    if not names:
        raise InputError(f"{symbol} has bars but no snapshots yet. Run `kohmap backfill`.")
    if config is None and len(names) == 1:
        return names[0]
    raise InputError(
        f"{symbol} has no chain named {name!r}. Choose one with --config: {', '.join(names)}."
    )


def open_chain(
    series: SeriesStore,
    state: State,
    config: str | Path | None,
    columns: tuple[list[str], list[str]] | None = None,
) -> ChainView:
    """`columns` are the only ones to read, of `days` and of `inputs`; a file may lack some."""
    name = choose_chain(series.symbol, sorted(state.chains), config)
    chain = state.chains[name]
    days, inputs = map(series.table, (chain.days, chain.inputs), columns or (None, None))
    days = days if columns else Day.conform(days)
    settings = ChainSettings.of(chain.settings), chain.stale_after_days
    return ChainView(series, name, *settings, chain.features, days, inputs).as_of(None)
