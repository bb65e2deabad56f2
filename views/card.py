"""The card: where the market is on the map on one day, and that day's forecasts."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from kohmap.data.instruments import is_simulated
from kohmap.features.settings import MAX_WINDOW, REGIMES
from kohmap.model.evaluation.record import TrackRecord, measure_record
from kohmap.record import ChainRecord, Day

from .basket import BasketDay, basket_day
from .cell import Cells
from .past import DayOutcome, Followed, outcome_of
from .summary import Summary, summarise, week_before
from .track_record import forecasts_of

TRAIL_DAYS = 20
_SNAPSHOTS = MAX_WINDOW
"""How many a card looks back on: forty years, like the map."""
_TRAITS = 4


@dataclass(frozen=True)
class Visit:
    date: date
    row: int
    col: int


@dataclass(frozen=True)
class Trait:
    """A feature that sets the cell apart: the first of its profile."""

    name: str
    title: str
    unit: str
    cell: float
    """The mean of the cell's days."""
    today: float
    usual: float
    """The median of the training days."""


@dataclass(frozen=True)
class Analogue(DayOutcome):
    """A similar day, and what followed it."""

    date: date
    weight: float


@dataclass(frozen=True)
class LastWeek:
    """The snapshot of the last trading day that is at least a week older than the card."""

    date: date
    zone: str | None
    regime: str
    p_calm: float
    p_normal: float
    p_stress: float
    volatility: float | None
    causes: dict[str, float]
    """By how much each part of the model has since changed the expected volatility, as a
    logarithm. They sum to the whole change."""


@dataclass(frozen=True)
class Card(Summary):
    label: str | None
    label_probabilities: dict[str, float]
    simulated: bool
    previous_date: date
    day_change: float
    """Of the price, since `previous_date`."""
    last_week: LastWeek | None
    margin: float | None
    """The lead in probability that changes the regime. None where costs decide it."""
    record: TrackRecord | None
    """None until a day has matured."""
    after_such_calls: Followed
    """Of the earlier stored days with the same regime forecast."""
    after_this_cell: Followed
    traits: tuple[Trait, ...]
    analogues: tuple[Analogue, ...]
    trail: tuple[Visit, ...]
    """The last days' cells on this day's map, oldest first."""
    grid: tuple[str, ...] = field(repr=False)
    """A string for each row of the map: the initial of each cell's shade, or a space."""
    levels: tuple[float | None, ...] = field(repr=False)
    """Each cell's risk level, row by row."""
    basket: BasketDay | None
    """None for any other symbol."""


def make_card(chain: ChainRecord, cells: Cells | None = None) -> Card:
    """The card of the chain's last day. `cells` saves reading that day's map again."""
    if len(chain.by_day) > _SNAPSHOTS:  # a copy would share nothing that has been worked out
        chain = replace(chain, by_day=chain.by_day.part(-_SNAPSHOTS))
    day, cells = chain.day(), cells or Cells(chain)
    cell = cells.of_day[-1]
    forecasts = forecasts_of(chain)
    same_regime = forecasts.days[forecasts.regimes == forecasts.regimes[-1]]
    similar = zip(day.analogue_rows, day.analogue_weights, strict=True)
    trail = zip(cells.dates[-TRAIL_DAYS:].tolist(), cells.of_day[-TRAIL_DAYS:], strict=True)
    initials = np.array([*(name[0] for name in REGIMES), " "])[cells.shades]
    return Card(
        **vars(summarise(chain)),
        label=day.label,
        label_probabilities=dict(
            zip(day.label_names or (), day.label_probabilities or (), strict=True)
        ),
        simulated=is_simulated(chain.symbol),
        previous_date=chain.dates.item(-2),
        day_change=chain.day_change,
        last_week=_last_week(chain, day, week_before(chain.dates)),
        margin=None if chain.settings.costs else chain.settings.margin,
        record=measure_record(forecasts),
        after_such_calls=Followed.count(chain, same_regime),
        after_this_cell=cells.after_days(cells.days_in(cell)),
        traits=tuple(
            Trait(x.name, x.title, x.unit, x.mean, chain.by_bar[x.name].item(-1), x.usual)
            for x in cells.profiles.of(cell)[:_TRAITS]
        ),
        analogues=tuple(
            Analogue(chain.dates.item(bar), weight, **vars(outcome_of(chain, bar)))
            for bar, weight in similar
        ),
        trail=tuple(Visit(when, *cells.place(where)) for when, where in trail),
        grid=tuple(map("".join, initials.reshape(chain.shape).tolist())),
        levels=tuple(None if x != x else x for x in cells.levels.round(3).tolist()),
        basket=basket_day(chain.basket, day) if chain.basket else None,
    )


def _last_week(chain: ChainRecord, day: Day, bar: int) -> LastWeek | None:
    found = np.flatnonzero(chain.by_day["bar"] == bar)
    if not len(found):
        return None
    parts = {name: x for name, x in vars(day).items() if name.startswith("part_") and x is not None}
    stored = [name for name in LastWeek.__dataclass_fields__ if name != "causes"]
    then = chain.by_day.row(int(found[0]), [*stored, *parts])
    causes = {name.removeprefix("part_"): part - then.pop(name) for name, part in parts.items()}
    return LastWeek(**then, causes=causes)
