"""One chain of one symbol, as it stood after some run and on some day."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.breaks import SPLIT_KINDS, BreakKind
from kohmap.data.dividends import Dividend
from kohmap.data.store.layout import SeriesStore
from kohmap.data.store.manifest import Feature, State
from kohmap.data.store.maps import Snapshot, read_snapshots
from kohmap.data.store.schema import ChainSettings, Day, InputBar, PublishedDay
from kohmap.errors import NoSnapshotError
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.record import judge_skill
from kohmap.model.evaluation.stored import History, RegimeChances
from kohmap.model.settings import MODEL
from kohmap.model.zones import ZONES

from .basket import BasketRecord
from .columns import Columns
from .earlier import adapt
from .peers import find_market_change
from .status import SettingsCheck, Status, find_ended, find_status

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
UNMATURED = -1
"""In place of a regime's number, until a horizon has passed."""
_CHANCES = {
    "days": ["bar"],
    "thresholds": ["cut_low", "cut_high"],
    "probabilities": [f"p_{name}" for name in REGIMES],
    "frequencies": [f"base_{name}" for name in REGIMES],
}


@dataclass(frozen=True)
class Break:
    """A bar whose move from the bar before the model does not see as it was traded."""

    bar: int
    kind: BreakKind
    ratio: float
    """What the model multiplies prices by from this bar on."""


@dataclass(frozen=True, eq=False)
class ChainRecord:
    """Holds nothing that was unknown on the day of its last snapshot.

    Its arrays have a row for each bar, unless they say otherwise. Each past bar is judged by its
    own time: by its own thresholds and its own usual volatility.
    """

    symbol: str
    name: str
    settings: ChainSettings
    stored_settings: dict[str, Any]
    """All of them, by table."""
    stale_after_days: int
    features: tuple[Feature, ...]
    by_day: Columns
    """The columns of `Day`, with a row for each snapshot."""
    by_bar: Columns
    """The columns of `InputBar`, and the raw features."""
    _series: SeriesStore = field(repr=False)
    _state: State = field(repr=False)
    settings_check: SettingsCheck | None = None
    asked: date | None = None
    """The day that it was opened as of, if not the latest."""
    _supposed: tuple[Snapshot, Status] | None = None

    @classmethod
    def open(cls, series: SeriesStore, state: State, name: str) -> Self:
        chain = state.chains[name]
        settings = ChainSettings.of(chain.settings)
        if chain.model < MODEL:
            tables = adapt(series.table(chain.days), series.table(chain.inputs), settings.horizon)
            days, bars = map(Columns.of, tables)
        else:
            days = Columns.stored(series, chain.days, Day.schema().names)
            names = [*InputBar.schema().names, *(feature.name for feature in chain.features)]
            bars = Columns.stored(series, chain.inputs, names)
        bars = bars.part(0, days.row(-1, ["bar"])["bar"] + 1)
        described = settings, chain.settings, chain.stale_after_days, chain.features
        return cls(series.symbol, name, *described, days, bars, series, state)

    def as_of(self, day: date | None) -> Self:
        """The chain up to its latest snapshot on or before `day`."""
        if day is None:
            return self
        dates = self.by_day["date"]
        if not (count := int(dates.searchsorted(np.datetime64(day), "right"))):
            raise NoSnapshotError(
                f"{self.symbol} has no snapshot on or before {day}: the first is of {dates[0]}. "
                "Choose a later date, or backfill earlier history."
            )
        bars = self.by_bar.part(0, self.by_day["bar"][count - 1] + 1)
        return replace(self, by_day=self.by_day.part(0, count), by_bar=bars, asked=day)

    def supposing(self, day: pa.Table, inputs: pa.Table, snapshot: Snapshot, last: date) -> Self:
        """With one more day and its bar, which are not stored. The data ends on `last`."""
        days, bars = self.by_day.followed_by(day), self.by_bar.followed_by(inputs)
        ended = find_ended(self._series, self._state.chains[self.name], snapshot.date)
        supposed = snapshot, Status(last, ended=ended)
        return replace(self, by_day=days, by_bar=bars, asked=None, _supposed=supposed)

    @cached_property
    def status(self) -> Status:
        if self._supposed:
            return self._supposed[1]
        return find_status(self._series, self._state, self.name, self.by_bar, self.asked)

    @cached_property
    def identity(self) -> str:
        """Two records with the same one have the same days and bars."""
        return repr((self._state.chains[self.name], len(self.by_day)))

    @property
    def settings_digest(self) -> str:
        return self._state.chains[self.name].settings_digest

    @property
    def dividends(self) -> tuple[Dividend, ...]:
        """As listed, so later ones too. `breaks` has those that counted."""
        return self._state.reference.dividends

    @property
    def is_share(self) -> bool:
        reference = self._state.reference
        return reference.basket is None and reference.kind_of(self.symbol) == "share"

    @cached_property
    def basket(self) -> BasketRecord | None:
        """None for any other symbol. A supposed day leaves the members as they last stood."""
        if (basket := self._state.reference.basket) is None:
            return None
        last = self.dates[-2 if self._supposed else -1]
        record = BasketRecord.open(self._series, self._state.bars, basket, last)
        return record if len(record.dates) else None

    def market_change(self, day: date) -> float | None:
        """As far as the store's other symbols tell."""
        return find_market_change(self._series, day)

    @property
    def shape(self) -> tuple[int, int]:
        return self.settings.rows, self.settings.cols

    @property
    def horizon(self) -> int:
        return self.settings.horizon

    @property
    def date(self) -> date:
        """Of the last snapshot."""
        last: date = self.dates.item(-1)
        return last

    @property
    def provisional(self) -> bool:
        """Whether the last bar is not final."""
        return bool(self.by_bar.row(-1, ["provisional"])["provisional"])

    def day(self, index: int = -1) -> Day:
        return Day(**self.by_day.row(index))

    def snapshot(self, index: int = -1) -> Snapshot:
        if self._supposed and self.by_day["date"][index] == self._supposed[0].date:
            return self._supposed[0]
        return next(self.snapshots([index]))

    def snapshots(self, indices: Iterable[int], prototypes: bool = True) -> Iterator[Snapshot]:
        places = (self.by_day.row(index, ["maps", "maps_base", "maps_row"]) for index in indices)
        cells = self.settings.rows * self.settings.cols
        for files, group in groupby(places, lambda place: (place["maps"], place["maps_base"])):
            rows = [place["maps_row"] for place in group]
            yield from read_snapshots(self._series, *files, rows, cells, prototypes)

    @cached_property
    def forecasts(self) -> Ints:
        """The number of each snapshot's regime."""
        return self.by_day.numbers("regime", REGIMES)

    @cached_property
    def zones(self) -> Ints:
        """The number of each snapshot's zone; −1 on a free map."""
        return self.by_day.numbers("zone", ZONES)

    @property
    def dates(self) -> NDArray[Any]:
        return self.by_bar["date"]

    @property
    def closes(self) -> Floats:
        """As traded."""
        return self.by_bar["close"]

    @cached_property
    def prices(self) -> Floats:
        """The closes as the model sees them: carried across every break."""
        return np.asarray(self.closes * self.by_bar["adjustment"])

    @cached_property
    def split_adjusted(self) -> Floats:
        """The closes as traded, but for splits: what people are shown changes of."""
        closes = self.closes.copy()
        for found in self.breaks:
            if found.kind in SPLIT_KINDS:
                closes[found.bar :] *= found.ratio
        return closes

    @property
    def day_change(self) -> float:
        """Of the last close, as traded but for a split."""
        return float(self.split_adjusted[-1] / self.split_adjusted[-2] - 1)

    @cached_property
    def breaks(self) -> list[Break]:
        steps = self.by_bar["adjustment"][1:] / self.by_bar["adjustment"][:-1]
        return [
            Break(bar, self.by_bar.row(bar, ["break_kind"])["break_kind"], steps.item(bar - 1))
            for bar in (np.flatnonzero(steps != 1) + 1).tolist()
        ]

    @cached_property
    def usual(self) -> Floats | None:
        """The usual volatility. A chain without it has one scale for all the days of a map."""
        usual = self.by_bar["usual_volatility"]
        return None if np.isnan(usual[-1]) else usual

    @cached_property
    def outcomes(self) -> Floats:
        """The volatility over the horizon that followed; NaN until that has passed."""
        return self._after_horizon(self.by_bar["past_volatility"][self.horizon :])

    @cached_property
    def changes(self) -> Floats:
        """Of the price, likewise."""
        return self._after_horizon(self.prices[self.horizon :] / self.prices[: -self.horizon] - 1)

    @cached_property
    def multiples(self) -> Floats | None:
        """The outcomes over the usual volatility. None where the settings fix the thresholds,
        since the outcome itself then tells the regime."""
        return None if self.usual is None or self.settings.cuts else self.outcomes / self.usual

    @cached_property
    def regimes(self) -> Ints:
        """The number of the regime that followed, or UNMATURED."""
        regimes = regime_of(self.outcomes, self.by_bar.stack("cut_low", "cut_high"))
        return np.where(np.isnan(self.outcomes), UNMATURED, regimes)

    def regime_chances(self) -> RegimeChances:
        found, gaps = self.by_day.stacks(_CHANCES), self.by_bar["untraded_gap"]
        days = found.pop("days")[:, 0].astype(np.int64)
        history = History(self.dates, self.prices, gaps, self.outcomes, self.horizon)
        return RegimeChances(history, self.dates[days], days, **found)

    @cached_property
    def has_skill(self) -> bool | None:
        """As in its track record, but from far fewer columns."""
        return judge_skill(self.regime_chances().matured())[1]

    def feature_values(self) -> Floats:
        """Raw; a column for each feature."""
        return self.by_bar.stack(*(feature.name for feature in self.features))

    @cached_property
    def days(self) -> pa.Table:
        """`by_day`, as Arrow."""
        return self.by_day.to_arrow().cast(Day.schema())

    @cached_property
    def inputs(self) -> pa.Table:
        """`by_bar` and `outcomes`, as Arrow."""
        outcomes = pa.array(self.outcomes, from_pandas=True)
        return self.by_bar.to_arrow().append_column("outcome", outcomes)

    @cached_property
    def published(self) -> pa.Table:
        """The forecast that each day first got, as a `PublishedDay`. Unlike all else, it has later
        days too, and those that have since been withdrawn."""
        return PublishedDay.conform(self._series.table(self._state.chains[self.name].published))

    def _after_horizon(self, known: Floats) -> Floats:
        return np.pad(known, (0, len(self.by_bar) - len(known)), constant_values=np.nan)
