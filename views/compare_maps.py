"""How two maps of one grid and the same features differ, and how the market moved across them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.chain import ChainView

from .cell import Cells
from .export import raw_prototypes, scaler_of

_LISTED_CELLS = 5


@dataclass(frozen=True)
class FeatureMove:
    """One feature on the two days, in raw units."""

    name: str
    title: str
    unit: str
    before: float
    after: float
    share: float
    """Of the squared distance between the two days, as the later map measures it."""


@dataclass(frozen=True)
class PrototypeMove:
    row: int
    col: int
    distance: float
    feature: FeatureMove
    """The one in which the prototype moved most."""


@dataclass(frozen=True)
class MapChange:
    """Distances between prototypes are in the scaled units of the second map."""

    steps: int
    """From the first day's cell to the second's. A diagonal step counts as one."""
    features: tuple[FeatureMove, ...]
    """The largest share first."""
    mean_shift: float
    neighbour_gap: float
    """The mean distance between touching cells, as a yardstick for the shifts."""
    moved_most: tuple[PrototypeMove, ...]
    shared_days: int
    """Those that both maps were trained on."""
    changed_share: float | None
    """Of the shared days, those whose cell differs."""
    far_share: float | None
    """Those whose two cells do not even touch."""
    shifts: tuple[tuple[float, ...], ...] = field(repr=False)
    """How far each prototype moved, by row and column."""


def obstacle(before: ChainView, after: ChainView) -> str | None:
    """Why two maps cannot be compared cell by cell, if they cannot."""
    if before.shape != after.shape:
        return "one has {} × {} cells and the other {} × {}".format(*before.shape, *after.shape)
    if before.features != after.features:
        return "they describe a day by different features"
    if before.settings.scaling != after.settings.scaling:
        return "they scale the features differently"
    return None


def map_change(before: Cells, after: Cells) -> MapChange:
    chain, scaler = after.chain, scaler_of(after.chain, after.snapshot)
    days = np.array([cells.chain.feature_values()[-1] for cells in (before, after)])
    raw = np.array([raw_prototypes(side.chain, side.snapshot) for side in (before, after)])
    width = len(chain.features)
    moves = (
        after.snapshot.prototypes[:, :width].astype(float) - before.snapshot.prototypes[:, :width]
    )
    shifts = np.linalg.norm(moves, axis=1)
    farthest = [
        PrototypeMove(
            *after.place(cell), float(shifts[cell]), _moves(chain, raw[:, cell], moves[cell])[0]
        )
        for cell in np.argsort(-shifts, kind="stable")[:_LISTED_CELLS]
        if shifts[cell] > 0
    ]
    # By date, since bars are numbered anew when older history arrives.
    _, early, late = np.intersect1d(before.dates, after.dates, True, return_indices=True)
    steps = _steps(before.of_day[early], after.of_day[late], chain)
    return MapChange(
        steps=int(_steps(before.of_day[-1:], after.of_day[-1:], chain)[0]),
        features=_moves(chain, days, np.diff(scaler.scale(days), axis=0)[0]),
        mean_shift=float(shifts.mean()),
        neighbour_gap=float(after.gaps.mean()),
        moved_most=tuple(farthest),
        shared_days=len(steps),
        changed_share=float((steps > 0).mean()) if len(steps) else None,
        far_share=float((steps > 1).mean()) if len(steps) else None,
        shifts=tuple(map(tuple, shifts.reshape(chain.shape).tolist())),
    )


def _moves(
    chain: ChainView, raw: NDArray[np.float64], scaled_move: NDArray[np.floating]
) -> tuple[FeatureMove, ...]:
    squares = np.square(scaled_move, dtype=np.float64)
    shares = (squares / (squares.sum() or 1)).tolist()
    moves = (
        FeatureMove(feature.name, feature.title, feature.unit, *numbers)
        for feature, *numbers in zip(chain.features, *raw.tolist(), shares, strict=True)
    )
    return tuple(sorted(moves, key=lambda move: -move.share))


def _steps(
    first: NDArray[np.int64], second: NDArray[np.int64], chain: ChainView
) -> NDArray[np.int64]:
    apart = np.subtract(np.divmod(first, chain.shape[1]), np.divmod(second, chain.shape[1]))
    return np.asarray(np.abs(apart).max(axis=0))
