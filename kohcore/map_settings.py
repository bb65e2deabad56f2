"""The settings of the daily map: the TOML table [map]."""

import math
from dataclasses import dataclass

MAX_CELLS = 10_000
MAX_PULL = 1_000_000


@dataclass(frozen=True)
class MapSettings:
    """A flat rectangular map, trained in batch mode."""

    rows: int = 20
    cols: int = 20
    epochs: int = 20
    """Epochs for the first snapshot. Each later day runs one."""
    radius: float = 1.4
    """The final σ of the neighbourhood exp(−d²/σ²), in cells."""
    pull: float = 0.5
    """An anchor's weight, as a multiple of the mean weight of the rows that pull on a cell."""

    def __post_init__(self) -> None:
        for name in ("rows", "cols", "epochs"):
            if getattr(self, name) < 1:
                raise ValueError(f"map.{name} must be at least 1, not {getattr(self, name)}.")
        if not 2 <= self.cells <= MAX_CELLS:
            raise ValueError(
                f"map.rows × map.cols is {self.cells:,}, but a map has from 2 to "
                f"{MAX_CELLS:,} cells. 20 × 20 suits a few thousand days."
            )
        if not 0 < self.radius < math.inf:
            raise ValueError(f"map.radius must be a number above 0, not {self.radius}.")
        if not 0 <= self.pull <= MAX_PULL:
            raise ValueError(
                f"map.pull must be from 0 (a free map) to {MAX_PULL:,}, not {self.pull}."
            )

    @property
    def cells(self) -> int:
        return self.rows * self.cols
