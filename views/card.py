"""The card: where the market is on the map on one day, and that day's forecasts."""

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

from .followed import Followed, followed_by_cell, shades_of
from .profile import Profiles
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
    """A past day that weighed much in the forecast, and what followed it."""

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
    """Of the earlier stored days with the same forecast, each by its own thresholds."""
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
    day, snapshot, thresholds = chain.day(), chain.snapshot(), chain.thresholds
    outcomes = to_numpy(chain.inputs["outcome"])
    same_regime = np.array(chain.days["regime"].to_pylist()) == day.regime
    alike = to_numpy(chain.days["bar"])[same_regime]
    in_cell = snapshot.cells == snapshot.cells[-1]
    own = zip(day.label_names or (), day.label_probabilities or (), strict=True)
    return Card(
        **summary_fields(chain.symbol, chain.name, vars(day)),
        label=day.label,
        label_probabilities=dict(own),
        simulated=chain.symbol == SIMULATED,
        close=chain.inputs["close"][-1].as_py(),
        horizon=chain.horizon,
        after_such_calls=Followed.count(outcomes[alike], thresholds[same_regime]),
        after_this_cell=Followed.count(outcomes[snapshot.bars][in_cell], thresholds[-1]),
        traits=_traits(chain, snapshot),
        analogues=_analogues(chain, day, outcomes, thresholds[-1]),
        trail=_trail(chain, snapshot),
        notices=tuple(notices),
        grid=_grid(chain, snapshot, thresholds[-1]),
    )


def _traits(chain: ChainView, snapshot: Snapshot) -> tuple[Trait, ...]:
    profiles = Profiles(chain.features, chain.feature_values()[snapshot.bars])
    levels = profiles.of(np.flatnonzero(snapshot.cells == snapshot.cells[-1]), _TRAITS)
    return tuple(
        Trait(x.name, x.title, x.unit, x.mean, chain.inputs[x.name][-1].as_py(), x.usual)
        for x in levels
    )


def _analogues(
    chain: ChainView, day: Day, outcomes: NDArray[np.float64], thresholds: NDArray[np.float64]
) -> tuple[Analogue, ...]:
    closes, regimes = to_numpy(chain.inputs["close"]), regime_of(outcomes, thresholds)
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


def _grid(chain: ChainView, snapshot: Snapshot, thresholds: NDArray[np.float64]) -> tuple[str, ...]:
    shades = shades_of(snapshot, followed_by_cell(snapshot, chain, thresholds)).reshape(chain.shape)
    initials = {shade: name[0] for shade, name in enumerate(REGIMES)}
    return tuple("".join(initials.get(shade, " ") for shade in row) for row in shades.tolist())
