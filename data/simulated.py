"""A seeded simulated market whose regimes are known, for the demo and for tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .bars import make_bars
from .dividends import Dividend
from .instruments import SIMULATED_PREFIX, Kind

# By regime (calm, normal, stress): yearly volatility, yearly drift, and tomorrow's regime.
_VOLATILITY = np.array([0.11, 0.21, 0.46])
_DRIFT = np.array([0.20, 0.02, -0.50])
_TRANSITIONS = np.array([[0.990, 0.009, 0.001], [0.010, 0.983, 0.007], [0.001, 0.019, 0.980]])
_MOVES_A_DAY = 26
_STEP = 1 / (252 * _MOVES_A_DAY)
# The weight in the index, the beta to it, the own yearly volatility, and the dividend yield.
_ASSETS = {
    "OIL": (0.17, 1.0, 0.18, 0.07),
    "BANK": (0.15, 1.3, 0.16, 0.06),
    "GAS": (0.13, 1.0, 0.20, 0.08),
    "METAL": (0.10, 1.1, 0.24, 0.09),
    "TECH": (0.09, 1.4, 0.32, 0.01),
    "RETAIL": (0.08, 0.8, 0.22, 0.04),
    "GOLD": (0.07, 0.3, 0.30, 0.03),
    "PHONE": (0.06, 0.6, 0.16, 0.10),
    "POWER": (0.05, 0.8, 0.20, 0.05),
    "FARM": (0.04, 0.7, 0.26, 0.05),
    "BUILD": (0.03, 1.3, 0.30, 0.04),
    "AIR": (0.03, 1.4, 0.30, 0.02),
    "BONDS": (0, 0.15, 0.04, 0),
    "FX": (0, -0.4, 0.10, 0),
}


@dataclass(frozen=True)
class SimulatedMarket:
    bars: pd.DataFrame
    regimes: NDArray[np.int64]
    """The true regime of each bar: 0 calm, 1 normal, 2 stress."""
    changes: NDArray[np.float64]
    """Of the log price within each day: (days, moves)."""


@dataclass(frozen=True)
class SimulatedAsset:
    symbol: str
    kind: Kind
    weight: float
    """In the index; 0 for the bonds and the currency."""
    bars: pd.DataFrame
    dividends: tuple[Dividend, ...]


def simulate_market(days: int, seed: int = 0, start: str = "2010-01-04") -> SimulatedMarket:
    """Weekday bars from a Markov chain of regimes. A longer market extends a shorter one."""
    switches, moves, turnover = np.random.default_rng(seed).spawn(3)
    thresholds = _TRANSITIONS.cumsum(axis=1)[:, :-1]
    regimes = np.empty(days, dtype=np.int64)
    regime = 1
    for day, draw in enumerate(switches.random(days)):
        regimes[day] = regime = int(thresholds[regime].searchsorted(draw))

    shocks = moves.standard_normal((days, _MOVES_A_DAY)) * np.sqrt(_STEP)
    changes = _DRIFT[regimes, None] * _STEP + _VOLATILITY[regimes, None] * shocks
    volume = (1e9 * _VOLATILITY[regimes] * turnover.lognormal(0, 0.3, days)).round()
    dates = np.busday_offset(start, np.arange(days), roll="forward")
    return SimulatedMarket(_bars(dates, 1000, changes, volume), regimes, changes)


def simulate_assets(index: SimulatedMarket, days: int, seed: int = 0) -> list[SimulatedAsset]:
    """Over the index's last days: the shares that make it up, then bonds and a currency."""
    weights, betas, volatilities, yields = np.array([*_ASSETS.values()]).T
    shocks = np.random.default_rng(seed).standard_normal((len(_ASSETS), days, _MOVES_A_DAY))
    changes = np.multiply.outer(betas, index.changes[-days:])
    changes += volatilities[:, None, None] * np.sqrt(_STEP) * shocks
    # The shares' weighted moves are the index's.
    changes[weights > 0] += index.changes[-days:] - np.tensordot(weights, changes, 1)
    dates, volume, assets = index.bars.index[-days:], index.bars["volume"].to_numpy()[-days:], []
    for k, name in enumerate(_ASSETS):
        # Each share pays once a year, and the last of them did so lately.
        ex_days = np.arange(days - 10 - 20 * k, 0, -252)[::-1] if yields[k] else np.arange(0)
        changes[k, ex_days, 0] += np.log1p(-yields[k])
        bars = _bars(dates, 100, changes[k], volume)
        amounts = (yields[k] * bars["close"].iloc[ex_days - 1]).round(2).tolist()
        paid = zip(dates[ex_days], amounts, strict=True)
        dividends = tuple(Dividend(day.date(), amount, is_ex_day=True) for day, amount in paid)
        kind: Kind = "share" if weights[k] else "other"
        assets.append(
            SimulatedAsset(SIMULATED_PREFIX + name, kind, weights.item(k), bars, dividends)
        )
    return assets


def _bars(
    dates: ArrayLike, first: float, changes: NDArray[np.float64], volume: ArrayLike
) -> pd.DataFrame:
    prices = first * np.exp(changes.cumsum().reshape(changes.shape))
    values = {
        "open": prices[:, 0],
        "high": prices.max(axis=1),
        "low": prices.min(axis=1),
        "close": prices[:, -1],
        "volume": volume,
    }
    return make_bars(dates, values).round(4)
