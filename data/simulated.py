"""A seeded simulated market whose regimes are known, for the demo and for tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .bars import make_bars

# By regime (calm, normal, stress): yearly volatility, yearly drift, and tomorrow's regime.
_VOLATILITY = np.array([0.11, 0.21, 0.46])
_DRIFT = np.array([0.20, 0.02, -0.50])
_TRANSITIONS = np.array([[0.990, 0.009, 0.001], [0.010, 0.983, 0.007], [0.001, 0.019, 0.980]])
_MOVES_A_DAY = 26


@dataclass(frozen=True)
class SimulatedMarket:
    bars: pd.DataFrame
    regimes: NDArray[np.int64]
    """The true regime of each bar: 0 calm, 1 normal, 2 stress."""


def simulate_market(days: int, seed: int = 0, start: str = "2010-01-04") -> SimulatedMarket:
    """Weekday bars from a Markov chain of regimes. A longer market extends a shorter one."""
    switches, moves, turnover = np.random.default_rng(seed).spawn(3)
    thresholds = _TRANSITIONS.cumsum(axis=1)[:, :-1]
    regimes = np.empty(days, dtype=np.int64)
    regime = 1
    for day, draw in enumerate(switches.random(days)):
        regimes[day] = regime = int(thresholds[regime].searchsorted(draw))

    step = 1 / (252 * _MOVES_A_DAY)
    shocks = moves.standard_normal((days, _MOVES_A_DAY)) * np.sqrt(step)
    changes = _DRIFT[regimes, None] * step + _VOLATILITY[regimes, None] * shocks
    prices = 1000 * np.exp(changes.cumsum().reshape(days, _MOVES_A_DAY))
    values = {
        "open": prices[:, 0],
        "high": prices.max(axis=1),
        "low": prices.min(axis=1),
        "close": prices[:, -1],
        "volume": (1e9 * _VOLATILITY[regimes] * turnover.lognormal(0, 0.3, days)).round(),
    }
    dates = np.busday_offset(start, np.arange(days), roll="forward")
    return SimulatedMarket(make_bars(dates, values).round(4), regimes)
