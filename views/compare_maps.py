"""How two maps of one grid and the same features differ, and how the market moved across them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kohmap.model.axes import with_axes
from kohmap.record import Floats, Ints

from .cell import Cells
from .names import feature_titles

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
    """Of the squared distance between the two days' features, scaled and weighted."""


@dataclass(frozen=True)
class PrototypeMove:
    row: int
    col: int
    distance: float
    feature: FeatureMove
    """The one in which the prototype moved most."""


@dataclass(frozen=True)
class MapChange:
    cells: tuple[tuple[int, int], ...]
    """The row and column of the first day and of the second, both on the later map."""
    steps: int
    """Between those cells. A diagonal step counts as one."""
    features: tuple[FeatureMove, ...]
    """The largest share first."""
    mean_shift: float
    """Of the prototypes' features, in the later map's scaled units."""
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


def map_change(before: Cells, after: Cells, later: Cells) -> MapChange:
    """`later` is one of the other two."""
    sides, width = (before, after), len(later.chain.features)
    raw_days = np.array([side.chain.feature_values()[-1] for side in sides])
    own_time = later.chain.usual is not None
    if own_time:
        days = np.array([side.scaler.scale(x) for side, x in zip(sides, raw_days, strict=True)])
        maps = np.array([side.snapshot.prototypes[:, :width] for side in sides], np.float64)
    else:  # each map has a scale of its own, for all its days
        days = later.scaler.scale(raw_days)
        maps = (np.array([side.raw_prototypes for side in sides]) - later.scaler.center) / (
            later.scaler.spread
        )
    cells = np.array([_place(side, day, later) for side, day in zip(sides, days, strict=True)])
    shifts = np.linalg.norm(maps[1] - maps[0], axis=1)
    raw_maps = later.unscale(maps.astype(np.float32))
    farthest = [
        PrototypeMove(
            *later.place(k), float(shifts[k]), _moves(later, raw_maps[:, k], maps[:, k])[0]
        )
        for k in np.argsort(-shifts, kind="stable")[:_LISTED_CELLS]
        if shifts[k] > 0
    ]
    # By date, since bars are numbered anew when older history arrives.
    early, late = np.intersect1d(before.dates, after.dates, True, return_indices=True)[1:]
    steps = _steps(before.of_day[early], after.of_day[late], later)
    return MapChange(
        cells=tuple(map(later.place, cells)),
        steps=int(_steps(cells[:1], cells[1:], later)[0]),
        features=_moves(later, raw_days, days),
        mean_shift=float(shifts.mean()),
        neighbour_gap=float(later.gaps.mean()),
        moved_most=tuple(farthest),
        shared_days=len(steps),
        changed_share=float((steps > 0).mean()) if len(steps) else None,
        far_share=float((steps > 1).mean()) if len(steps) else None,
        shifts=tuple(map(tuple, shifts.reshape(later.chain.shape).tolist())),
    )


def _place(side: Cells, scaled: NDArray[np.float32], later: Cells) -> int:
    """The cell of one side's own day on the later map, which may never have trained on it."""
    if side is later:
        return int(later.of_day[-1])
    if later.anchored:
        axes = [side.chain.by_bar[name].item(-1) for name in ("volatility_axis", "trend_axis")]
        scaled = with_axes(scaled, np.array(axes), np.asarray(later.scaler.weight))
    return int(np.square(later.snapshot.prototypes - scaled, dtype=np.float64).sum(axis=1).argmin())


def _moves(cells: Cells, raw: Floats, scaled: NDArray[np.floating]) -> tuple[FeatureMove, ...]:
    squares = np.square(scaled[1] - scaled[0], dtype=np.float64)
    shares, titles = (squares / (squares.sum() or 1)).tolist(), feature_titles(cells.chain)
    moves = (
        FeatureMove(feature.name, titles[feature.name], feature.unit, *numbers)
        for feature, *numbers in zip(cells.chain.features, *raw.tolist(), shares, strict=True)
    )
    return tuple(sorted(moves, key=lambda move: -move.share))


def _steps(first: Ints, second: Ints, cells: Cells) -> Ints:
    cols = cells.chain.shape[1]
    return np.asarray(np.abs(np.subtract(np.divmod(first, cols), np.divmod(second, cols))).max(0))
