"""How many of a desk's symbols stood in a turbulent zone, day by day."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.model.zones import ZONES

from .timeline import Dates

_TURBULENT = frozenset(ZONES[-3:])


def turbulent_days(chain: ChainView, first: int) -> NDArray[np.bool_]:
    """For each snapshot from the `first` on."""
    zones = chain.days["zone"].slice(first).to_pylist()
    return np.array([zone in _TURBULENT for zone in zones], bool)


@dataclass(frozen=True)
class Turbulence:
    dates: Dates
    """Those on which any of the symbols has a snapshot."""
    turbulent: NDArray[np.int64]
    counted: NDArray[np.int64]
    """A symbol counts from its first snapshot, and by its latest until that is stale."""

    @classmethod
    def of(cls, chains: Sequence[ChainView], start: np.datetime64) -> Self:
        """Of anchored chains, from `start` on."""
        calendars = [to_numpy(chain.days["date"]) for chain in chains]
        dates = np.unique(np.concatenate([own[own >= start] for own in calendars]))
        turbulent, counted = np.zeros((2, len(dates)), np.int64)
        for chain, own in zip(chains, calendars, strict=True):
            latest = own.searchsorted(dates, "right") - 1
            fresh = (latest >= 0) & ((dates - own[latest]).astype(int) <= chain.stale_after_days)
            first = max(0, int(latest[0]))
            turbulent[fresh] += turbulent_days(chain, first)[latest[fresh] - first]
            counted += fresh
        return cls(dates, turbulent, counted)
