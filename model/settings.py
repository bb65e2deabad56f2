"""The settings of one model, and the version of its numbers. It imports little."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from kohcore.map_settings import MapSettings
from kohmap.features.settings import FeatureSettings

MODEL = 5
"""Raise it when a release changes the numbers: stored chains are then computed again."""

_LEAST_MATURED = 10


@dataclass(frozen=True)
class RegimeSettings:
    """How the forecasts are made. `docs/regime.md` explains each setting."""

    horizon: int = 20
    cuts: tuple[float, float] | None = None
    priors: tuple[float, float, float] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    """`costs[outcome][forecast]`, in the order of `REGIMES`. Without it every miss costs 1."""
    margin: float = 0.10
    sigma: float | None = None
    """If set, the regime comes from one plain PNN of this bandwidth on the map's features."""
    labels: str | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.horizon <= 252:
            raise ValueError(f"horizon must be 2 to 252 trading days, not {self.horizon}")
        if self.cuts is not None and not (
            len(self.cuts) == 2 and 0 < self.cuts[0] < self.cuts[1] <= 5
        ):
            raise ValueError(
                f"cuts must be two rising yearly volatilities as fractions, such as [0.16, 0.28] "
                f"for 16% and 28%, not {list(self.cuts)}"
            )
        if self.priors is not None and not (
            len(self.priors) == 3 and all(0 < prior < math.inf for prior in self.priors)
        ):
            raise ValueError(
                f"priors must be three positive numbers (calm, normal, stress), "
                f"not {list(self.priors)}"
            )
        if self.costs is not None and not (
            [len(row) for row in self.costs] == [3, 3, 3]
            and all(0 <= cost < math.inf for row in self.costs for cost in row)
            and all(row[k] == min(row) for k, row in enumerate(self.costs))
            and any(max(row) > min(row) for row in self.costs)
        ):
            raise ValueError(
                "costs must be three rows (outcomes) of three numbers (forecasts), none negative, "
                "in which the right one is the cheapest, such as [[0, 1, 1], [1, 0, 1], [4, 2, 0]]"
            )
        if not 0 <= self.margin < 1:
            raise ValueError(f"margin must be at least 0 and below 1, not {self.margin}")
        if self.sigma is not None and not 1e-6 <= self.sigma <= 1e6:
            raise ValueError(f"sigma must be between 1e-6 and 1e6, not {self.sigma}")


@dataclass(frozen=True)
class ModelSettings:
    """Everything that a chain's numbers depend on, besides its inputs."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    features: FeatureSettings = field(default_factory=FeatureSettings)
    map: MapSettings = field(default_factory=MapSettings)
    regime: RegimeSettings = field(default_factory=RegimeSettings)

    def __post_init__(self) -> None:
        # The first snapshot needs some days whose horizon has passed.
        least, features = self.regime.horizon + _LEAST_MATURED, self.features
        if features.window < least:
            raise ValueError(
                f"A horizon of {self.regime.horizon} days leaves too few matured days. Set window "
                f"in [features] to {least} or more."
            )
        if features.min_rows < least:
            object.__setattr__(self, "features", replace(features, min_rows=least))

    def stored(self) -> dict[str, Any]:
        """As a run records it. Where the labels file lies changes no number, so it is left out."""
        labels = self.regime.labels and Path(self.regime.labels).name
        model = replace(self, regime=replace(self.regime, labels=labels))
        return dict(json.loads(json.dumps(asdict(model))))
