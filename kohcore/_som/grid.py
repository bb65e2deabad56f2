"""Where a map's cells lie, and how strongly each pulls on the others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit import Bools, Floats64, Ints32, Ints64

NEIGHBOURHOODS = ("gaussian", "cut_gaussian", "bubble", "cosine", "mexican_hat")

# The product of two smaller pulls would be subnormal, which is slow and has lost its digits.
_LEAST_PULL = 1e-140
# Distances on a hexagonal grid are rounded, and a cell at exactly the radius must count as inside.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Grid:
    """Cells numbered row by row, a unit apart. Odd hexagonal rows lie half a cell to the right.

    What depends on the distance from cell a to cell b is kept in a table over the steps between
    them, at `origins[a] + positions[b]`. That takes 8 values per cell, not one per pair of cells.
    """

    rows: int
    cols: int
    hexagonal: bool = False
    toroidal: bool = False
    chebyshev: bool = False

    @property
    def cells(self) -> int:
        return self.rows * self.cols

    @cached_property
    def positions(self) -> Ints64:
        row, col = np.divmod(np.arange(self.cells), self.cols)
        positions: Ints64 = row * (2 * self.cols - 1) + col
        return positions

    @cached_property
    def origins(self) -> Ints64:
        odd = np.arange(self.cells) // self.cols % 2
        origins: Ints64 = odd * (2 * self.rows - 1) * (2 * self.cols - 1) - self.positions
        return origins + int(self.positions[-1])

    @cached_property
    def distances(self) -> Floats64:
        """The table of grid distances: from even rows, then from odd rows."""
        odd, down, across = np.ogrid[:2, 1 - self.rows : self.rows, 1 - self.cols : self.cols]
        shift = (0.5 - odd) * (down % 2) * self.hexagonal
        y = self._shortest(down, self.rows) * (np.sqrt(0.75) if self.hexagonal else 1.0)
        x = self._shortest(across + shift, self.cols)
        distances: Floats64 = np.maximum(x, y) if self.chebyshev else np.sqrt(x * x + y * y)
        return distances.ravel()

    @cached_property
    def touching(self) -> Bools:
        """The table of which cells touch: a cell itself, and the eight or six around it."""
        return self.distances < 1.5

    def touch(self, a: Ints32 | Ints64, b: Ints32 | Ints64) -> Bools:
        return self.touching.take(self.origins[a] + self.positions[b])

    def touching_pairs(self) -> tuple[Ints64, Ints64]:
        """Every pair of different cells that touch, in both orders."""
        row, col = np.divmod(np.arange(self.cells)[:, None], self.cols)
        down, across = np.divmod(np.arange(9), 3)
        around = (row + down - 1) % self.rows * self.cols + (col + across - 1) % self.cols
        a, b = np.divmod(
            np.unique(np.arange(self.cells)[:, None] * self.cells + around), self.cells
        )
        keep = (a != b) & self.touch(a, b)
        return a[keep], b[keep]

    def pulls(self, neighbourhood: str, radius: float) -> Floats64:
        """The table of the neighbourhood function."""
        return _pull(neighbourhood, self.distances / radius)

    def gaussian_factors(self, radius: float) -> tuple[Floats64, Floats64]:
        """Pulls between rows and between columns. On a rectangular grid, h is their product."""
        down, across = self._steps_along_axes
        pulls = _pull("gaussian", np.arange(max(self.rows, self.cols)) / radius)
        return pulls.take(down), pulls.take(across)

    def group(self, winners: Ints32) -> Ints64:
        """An order of the samples that keeps those of the same and nearby cells together."""
        return np.argsort(self._turns[winners], kind="stable")

    @cached_property
    def _turns(self) -> NDArray[np.uint16]:
        """Each cell's turn on a winding path, along which cells that follow closely lie close."""
        row, col = np.divmod(np.arange(self.cells), self.cols)
        band = row // 3
        path = np.lexsort((np.where(col % 2, -row, row), np.where(band % 2, -col, col), band))
        # NumPy sorts 16-bit keys in linear time. Past that many cells, neighbours share a turn.
        return (np.argsort(path) // (1 + self.cells // 2**16)).astype(np.uint16)

    @cached_property
    def _steps_along_axes(self) -> list[Ints64]:
        lines = [np.arange(side) for side in (self.rows, self.cols)]
        return [self._shortest(line[:, None] - line, len(line)) for line in lines]

    def _shortest(self, steps: NDArray[Any], side: int) -> NDArray[Any]:
        length: NDArray[Any] = np.abs(steps)
        return np.minimum(length, side - length) if self.toroidal else length


def _pull(neighbourhood: str, z: Floats64) -> Floats64:
    """The neighbourhood function at z = distance / σ. The Gaussians have no factor 2."""
    gaussian = np.exp(-z * z)
    gaussian[gaussian < _LEAST_PULL] = 0
    match neighbourhood:
        case "cut_gaussian":
            return np.where(z <= 2 + _ROUNDING, gaussian, 0)
        case "bubble":
            return np.where(z <= 1 + _ROUNDING, 1.0, 0)
        case "cosine":
            return np.where(z < 1 - _ROUNDING, np.cos(np.pi / 2 * z), 0)
        case "mexican_hat":
            return (1 - z * z) * gaussian
    return gaussian


def falling_radii(grid: Grid, start: float | None, final: float, steps: int) -> Floats64:
    """Radii falling geometrically to the final one, by default from a third of the longer side."""
    if start is None:
        start = max(max(grid.rows, grid.cols) / 3, final)
    return final * (start / final) ** (np.arange(steps - 1, -1, -1) / max(1, steps - 1))
