"""Batch training: each epoch moves every prototype to the mean of the samples that pull on it."""

from kohcore._averaging import move_to_means, new_sums, smooth_along, sum_by_cell
from kohcore._grid import Grid
from kohcore._jit import Floats32, Floats64, Ints32


class BatchUpdate:
    """The update of a batch epoch, for one set of samples."""

    def __init__(self, samples: Floats32, weights: Floats64, grid: Grid) -> None:
        self._terms, self._weights, self._grid = samples, weights, grid
        self._sums = new_sums(grid.cells, samples.shape[1])
        self._spare = new_sums(grid.cells, samples.shape[1])

    def __call__(self, prototypes: Floats32, winners: Ints32, radius: float) -> None:
        grid, sums, spare = self._grid, self._sums, self._spare
        sum_by_cell(self._terms, self._weights, winners, sums, 0, grid.cells)
        down, across = grid.gaussian_factors(radius)
        smooth_along(down, sums, spare, grid.cols)
        smooth_along(across, spare, sums, 1)
        move_to_means(sums, prototypes, False)
