"""The nine zones of an anchored map, and the zone of a day. It imports numpy only."""

import numpy as np
from numpy.typing import NDArray

ZONES = (
    *("quiet-fall", "quiet-range", "quiet-rise"),
    *("fall", "range", "rise"),
    *("turbulent-fall", "turbulent-range", "turbulent-rise"),
)
"""A zone's number is 3 × its band of rows + its band of columns."""
TURBULENT = ZONES[-3:]

ROW_BORDERS = (0.35, 0.70)
COLUMN_BORDERS = (0.35, 0.60)
"""As shares of the way down and across."""

Shape = tuple[int, int]
Borders = tuple[int, int]


def centres(side: int) -> NDArray[np.float64]:
    """How far along a side each cell's centre lies, from 0 to 1."""
    return (np.arange(side) + 0.5) / side


def borders(shape: Shape) -> tuple[Borders, Borders]:
    """The first ordinary and turbulent rows, and the first range and rise columns."""
    top, bottom = centres(shape[0]).searchsorted(ROW_BORDERS).tolist()
    left, right = centres(shape[1]).searchsorted(COLUMN_BORDERS).tolist()
    return (top, bottom), (left, right)


def cell_zones(shape: Shape) -> NDArray[np.int8]:
    """The zone of each cell, row by row. A side of one or two cells lacks some."""
    down, across = (
        np.searchsorted(firsts, np.arange(side), "right")
        for firsts, side in zip(borders(shape), shape, strict=True)
    )
    return (3 * down[:, None] + across).ravel().astype(np.int8)


def follow_zones(
    cells: NDArray[np.integer],
    shape: Shape,
    before: int | None = None,
    signs: NDArray[np.int8] | None = None,
) -> NDArray[np.int8]:
    """The zones of consecutive days, from their cells and the zone of the day before them.

    Along each border runs a margin, a tenth of the side wide, in which a day stays on the side
    that it came from. So a market that hovers at a border does not change zone every day.

    `signs` (days, 2) tell on which side of the usual volatility and of the average each day lies.
    No day is named against them, though under a peg stale features can place it so.
    """
    if before is None:
        before = int(cell_zones(shape)[cells[0]]) if len(cells) else 0
    (row, col), (row_borders, col_borders) = divmod(cells, shape[1]), borders(shape)
    # An odd cell of a margin goes to the middle band of rows, since the last rows lie far apart,
    # and to the outer bands of columns, since the middle one is narrow.
    row_margin, col_margin = ((side + 2) // 10 for side in shape)
    higher, above = (None, None) if signs is None else signs.T
    down = _follow_bands(row, higher, row_borders, row_margin, (row_margin + 1) // 2, before // 3)
    across = _follow_bands(col, above, col_borders, col_margin, col_margin // 2, before % 3)
    return (3 * down + across).astype(np.int8)


def days_in_zone(
    zones: NDArray[np.int8], before: int | None, days_before: int
) -> NDArray[np.int64]:
    """How many trading days each day's zone has lasted, that day included."""
    days = np.arange(len(zones))
    entered = np.diff(zones, prepend=-1 if before is None else before) != 0
    return days + 1 - np.maximum.accumulate(np.where(entered, days, -days_before))


def _follow_bands(
    places: NDArray[np.integer], signs: NDArray[np.int8] | None,
    firsts: Borders, margin: int, inner: int, before: int,
) -> NDArray[np.int64]:  # fmt: skip
    """Each day's band along one axis. `inner` cells of each margin lie in the middle band."""
    outer = margin - inner
    margins = (firsts[0] - outer, firsts[0] + inner), (firsts[1] - inner, firsts[1] + outer)
    if signs is not None:
        places = np.where(signs < 0, places, np.maximum(places, margins[0][1]))
        places = np.where(signs > 0, places, np.minimum(places, margins[1][0] - 1))
    bands, days = np.zeros(len(places), np.int64), np.arange(len(places))
    for border, (start, stop) in enumerate(margins):
        decided = np.maximum.accumulate(np.where((places < start) | (places >= stop), days, -1))
        bands += np.where(decided < 0, before > border, places[decided] >= stop)
    return bands
