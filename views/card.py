"""The card: where the market is on the map on one day, and that day's calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.archive import SIMULATED
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.data.store.maps import Snapshot
from kohmap.data.store.schema import Day
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES

from .followed import Followed, followed_by_cell, zones_of
from .summary import Summary, summary_fields

TRAIL_DAYS = 20
_TRAITS = 4


@dataclass(frozen=True)
class Visit:
    date: date
    row: int
    col: int


@dataclass(frozen=True)
class Trait:
    """A feature that sets the cell apart, in raw units."""

    name: str
    title: str
    unit: str
    cell: float
    """The mean of the cell's days."""
    today: float
    usual: float
    """The median of the training days."""


@dataclass(frozen=True)
class Analogue:
    """A past day that weighed much in the call, and what followed it."""

    date: date
    weight: float
    volatility: float
    regime: str
    change: float
    """Of the close, over the horizon."""


@dataclass(frozen=True)
class Card(Summary):
    label: str | None
    label_probabilities: dict[str, float]
    simulated: bool
    close: float
    horizon: int
    after_such_calls: Followed
    """Of the earlier stored days with the same call, each by its own cuts."""
    after_this_cell: Followed
    traits: tuple[Trait, ...]
    analogues: tuple[Analogue, ...]
    trail: tuple[Visit, ...]
    """The last days' cells on this day's map, oldest first."""
    grid: tuple[str, ...] = field(repr=False)
    """A string for each row of the map: the initial of the regime that most often followed each
    cell's days, or a space where no day has matured."""


def make_card(chain: ChainView, notices: Sequence[str] = ()) -> Card:
    """The card of the chain's last day."""
    day, snapshot, cuts = chain.day(), chain.snapshot(), chain.thresholds
    outcomes = to_numpy(chain.inputs["outcome"])
    same_call = np.array(chain.days["regime"].to_pylist()) == day.regime
    called = to_numpy(chain.days["bar"])[same_call]
    in_cell = snapshot.cells == snapshot.cells[-1]
    own = zip(day.label_names or (), day.label_probabilities or (), strict=True)
    return Card(
        **summary_fields(chain.symbol, chain.name, vars(day)),
        label=day.label,
        label_probabilities=dict(own),
        simulated=chain.symbol == SIMULATED,
        close=chain.inputs["close"][-1].as_py(),
        horizon=chain.horizon,
        after_such_calls=Followed.count(outcomes[called], cuts[same_call]),
        after_this_cell=Followed.count(outcomes[snapshot.bars][in_cell], cuts[-1]),
        traits=_traits(chain, snapshot),
        analogues=_analogues(chain, day, outcomes, cuts[-1]),
        trail=_trail(chain, snapshot),
        notices=tuple(notices),
        grid=_grid(chain, snapshot, cuts[-1]),
    )


def _traits(chain: ChainView, snapshot: Snapshot) -> tuple[Trait, ...]:
    cell, values = snapshot.cells[-1], chain.feature_values()[snapshot.bars]
    # Against the other cells rather than zero, since unit-length inputs are not centred.
    occupied = snapshot.prototypes[snapshot.cells]
    apart = np.abs(occupied[-1] - occupied.mean(axis=0)) / (occupied.std(axis=0) + 1e-12)
    traits = []
    for column in np.argsort(-apart, kind="stable")[:_TRAITS]:
        feature, series = chain.features[column], values[:, column]
        mean, usual = series[snapshot.cells == cell].mean(), np.sort(series)[len(series) // 2]
        numbers = map(float, (mean, series[-1], usual))
        traits.append(Trait(feature.name, feature.title, feature.unit, *numbers))
    return tuple(traits)


def _analogues(
    chain: ChainView, day: Day, outcomes: NDArray[np.float64], cuts: NDArray[np.float64]
) -> tuple[Analogue, ...]:
    closes, regimes = to_numpy(chain.inputs["close"]), regime_of(outcomes, cuts)
    return tuple(
        Analogue(
            chain.inputs["date"][row].as_py(),
            weight,
            float(outcomes[row]),
            REGIMES[regimes[row]],
            float(closes[row + chain.horizon] / closes[row] - 1),
        )
        for row, weight in zip(day.analogue_rows, day.analogue_weights, strict=True)
    )


def _trail(chain: ChainView, snapshot: Snapshot) -> tuple[Visit, ...]:
    cells = snapshot.cells[-TRAIL_DAYS:].tolist()
    dates = to_numpy(chain.inputs["date"])[-len(cells) :].tolist()
    return tuple(
        Visit(d, *divmod(cell, chain.shape[1])) for d, cell in zip(dates, cells, strict=True)
    )


def _grid(chain: ChainView, snapshot: Snapshot, cuts: NDArray[np.float64]) -> tuple[str, ...]:
    zones = zones_of(snapshot, followed_by_cell(snapshot, chain, cuts)).reshape(chain.shape)
    initials = {zone: name[0] for zone, name in enumerate(REGIMES)}
    return tuple("".join(initials.get(zone, " ") for zone in row) for row in zones.tolist())
