"""The whole model, for any range of days. A day's results are the same in whichever range."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from kohmap.features.build import Features
from kohmap.features.labels import Labels

from .labels import LabelDays, forecast_labels
from .map import MapFigures, MapState, MapWalk, walk_cells
from .regime import RegimeDays, RegimeModel, RegimeState, VolatilityParts
from .risk import RiskDays, RiskModel
from .settings import ModelSettings
from .sizes import day_sizes
from .trend import TrendDays, TrendModel

_FEW_DAYS = 32


class _SameThread(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def helper_for(days: int) -> Executor:
    """A second thread, unless so few days would lose more by waking it than they gain."""
    return ThreadPoolExecutor(1) if days > _FEW_DAYS else _SameThread()


class ForecastState(RegimeState, Protocol):
    @property
    def label_state(self) -> list[float] | None: ...


@dataclass(frozen=True)
class ModelState:
    """All that is needed to go on from a day."""

    bar: int
    forecasts: ForecastState
    map: MapState


@dataclass(frozen=True)
class ModelDays:
    maps: MapWalk
    parts: tuple[MapFigures | RegimeDays | RiskDays | VolatilityParts | TrendDays | LabelDays, ...]
    """Each field of each part has a row for each day, and is named as its stored column."""

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: values for part in self.parts for name, values in vars(part).items()}


class Model:
    def __init__(self, features: Features, labels: Labels | None, settings: ModelSettings) -> None:
        self._features, self._labels, self._settings = features, labels, settings
        sizes = day_sizes(features.prices)
        self.regime = RegimeModel(features, sizes, settings.regime)
        self._risk = RiskModel(features.prices, sizes, settings.regime.horizon)
        self._trend = TrendModel(features.prices, features.window)

    def advance(self, state: ModelState | None, stop: int) -> ModelDays:
        """The days after `state`, or from the first, up to the row `stop`."""
        features, settings = self._features, self._settings
        start = state.bar + 1 if state else features.first_day
        previous = state.forecasts if state else None
        # The map and the forecasts do not depend on each other, and their kernels release the GIL.
        with helper_for(stop - start) as beside:
            last = state.map if state else None
            training = beside.submit(walk_cells, features, settings.map, start, stop, last)
            regimes, parts = self.regime.forecast(start, stop, previous)
            risk = self._risk.forecast(start, stop, regimes.volatility)
            trends, own = self._trend.forecast(start, stop), []
            if self._labels is not None:
                days, losses = range(start, stop), previous.label_state if previous else None
                own = [forecast_labels(self._labels, features, settings.regime, days, losses)]
            maps = training.result()
        return ModelDays(maps, (maps.figures, regimes, parts, risk, trends, *own))
