"""The scale on which days are compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .settings import FeatureSettings


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps raw features to (raw - center) / spread, then clips them or sets their length to 1."""

    center: NDArray[np.float64]
    spread: NDArray[np.float64]
    clip: float = np.inf
    unit_length: bool = False

    def scale(self, raw: NDArray[np.float64]) -> NDArray[np.float32]:
        scaled = raw - self.center
        scaled /= self.spread
        if self.unit_length:
            length = np.sqrt(np.square(scaled, order="C").sum(axis=-1, keepdims=True))
            scaled /= np.where(length > 0, length, 1)
        return scaled.clip(-self.clip, self.clip, out=scaled).astype(np.float32, order="C")

    def carry(self, prototypes: NDArray[np.float32], previous: "Scaler") -> NDArray[np.float32]:
        """The same prototypes in raw units, moved from the previous scale to this one."""
        if self.unit_length:
            return prototypes.astype(np.float32)
        return self.scale(prototypes * previous.spread + previous.center)


def fit_scaler(rows: NDArray[np.float64], settings: FeatureSettings) -> Scaler:
    """The median and IQR / 1.349 of each column, which is σ for a normal one."""
    if settings.scaling == "unit":
        return Scaler(np.zeros(rows.shape[1]), np.ones(rows.shape[1]), unit_length=True)
    # One vectorised sort is several times faster than np.quantile's selections.
    ordered = np.array(rows.T, order="C")
    ordered.sort()
    below, share = np.divmod(np.array([0.01, 0.25, 0.5, 0.75, 0.99]) * (len(rows) - 1), 1)
    lower, upper = ordered[:, below.astype(int)], ordered[:, below.astype(int) + 1]
    least, first, center, third, most = (lower + share * (upper - lower)).T
    # A column that is mostly constant has no IQR, so its tails set the scale; one that is constant
    # but for rounding has no scale at all.
    spread = np.maximum((third - first) / 1.349, (most - least) / 50)
    size = np.abs(center)
    spread = np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1))
    return Scaler(center.copy(), spread, settings.clip)
