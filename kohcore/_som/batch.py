"""Batch training: each epoch moves every prototype to the mean of the samples that pull on it."""

import numpy as np

from ..jit import Floats32, Floats64, Ints32
from ..threads import parallel_for, thread_count
from .anchors import Anchors, add_anchors, pin_axes, widened
from .averaging import move_to_means, new_sums, smooth_along, smooth_by_table, sum_by_cell
from .grid import Grid

# The values that a thread must add up to be worth waking.
_WORK_PER_THREAD = 1_000_000
# A Gaussian factor holds a value for each pair of rows, which is too many on a very long line.
_LONGEST_FACTOR = 1000


class BatchUpdate:
    """The update of a batch epoch, for one set of samples."""

    def __init__(
        self, samples: Floats32, weights: Floats64, grid: Grid, neighbourhood: str = "gaussian",
        has_gaps: bool = False, anchors: Anchors | None = None, resolution: float = 0.0,
    ) -> None:  # fmt: skip
        if has_gaps:
            # Each feature then has a weight of its own: that of the samples which have it.
            samples = np.hstack([np.nan_to_num(samples), ~np.isnan(samples)], dtype=np.float32)
        self._terms, self._weights, self._has_gaps = samples, weights, has_gaps
        self._grid, self._neighbourhood = grid, neighbourhood
        self._sums = new_sums(grid.cells, samples.shape[1])
        self._spare = new_sums(grid.cells, samples.shape[1])
        self._anchors = widened(anchors, samples.shape[1]) if anchors and has_gaps else anchors
        self._resolution = resolution
        self._every_row, self._every_col = np.ones(grid.rows, bool), np.ones(grid.cols, bool)

    def __call__(self, prototypes: Floats32, winners: Ints32, radius: float) -> None:
        """Moves the prototypes, in place."""
        terms, weights, sums = self._terms, self._weights, self._sums
        threads = min(thread_count(), 1 + terms.size // _WORK_PER_THREAD)
        parallel_for(
            lambda start, stop: sum_by_cell(terms, weights, winners, sums, start, stop),
            len(sums),
            -(-len(sums) // threads),
        )
        smoothed = self._smoothed(radius)
        if self._anchors:
            add_anchors(self._anchors, smoothed)
        move_to_means(smoothed, prototypes, self._has_gaps, self._resolution)
        if self._anchors:
            pin_axes(self._anchors.points, prototypes)

    def _smoothed(self, radius: float) -> Floats64:
        grid, sums, spare = self._grid, self._sums, self._spare
        separable = self._neighbourhood == "gaussian" and not (grid.hexagonal or grid.chebyshev)
        if separable and max(grid.rows, grid.cols) <= _LONGEST_FACTOR:
            down, across = grid.gaussian_factors(radius)
            smooth_along(down, sums, spare, grid.cols, self._every_col)
            smooth_along(across, spare, sums, 1, self._every_row)
            return sums
        tables = grid.pulls(self._neighbourhood, radius), grid.origins, grid.positions
        parallel_for(
            lambda start, stop: smooth_by_table(*tables, sums, spare, start, stop),
            grid.cells,
            1 + _WORK_PER_THREAD // sums.size,
        )
        return spare
