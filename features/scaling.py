"""The scale on which days are compared. It imports numpy only."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps raw features to weight · clip(f((raw − center) / spread)), f being asinh or nothing.

    `center` and `spread` are those of one day, or have a row for each day.
    """

    center: NDArray[np.float64]
    spread: NDArray[np.float64]
    weight: NDArray[np.float64] | float = 1.0
    asinh: NDArray[np.bool_] | bool = False
    clip: float = np.inf
    unit_length: bool = False

    def scale(self, raw: NDArray[np.float64]) -> NDArray[np.float32]:
        # Feature by feature in memory, so that asinh runs over long stretches.
        scaled = np.subtract(raw, self.center, order="F") / self.spread
        np.arcsinh(scaled, out=scaled, where=self.asinh)
        if self.unit_length:
            length = np.sqrt(np.square(scaled, order="C").sum(axis=-1, keepdims=True))
            scaled /= np.where(length > 0, length, 1)
        return np.asarray(scaled.clip(-self.clip, self.clip) * self.weight, np.float32, order="C")

    def unscale(self, scaled: NDArray[np.float32]) -> NDArray[np.float64]:
        """Back to raw units. What clipping or unit length took away stays lost."""
        plain = scaled.astype(np.float64) / self.weight
        np.sinh(plain, out=plain, where=self.asinh)
        return plain * self.spread + self.center
