"""A snapshot as two tables."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.data.store.maps import Snapshot
from kohmap.features.scaling import Scaler


def scaler_of(chain: ChainView, snapshot: Snapshot) -> Scaler:
    """The scale of a snapshot's own day."""
    weights = np.array([feature.weight for feature in chain.features])
    asinh = np.array([feature.asinh for feature in chain.features])
    unit = chain.settings.scaling == "unit"
    return Scaler(snapshot.center, snapshot.spread, weights, asinh, chain.settings.clip, unit)


def raw_prototypes(chain: ChainView, snapshot: Snapshot) -> NDArray[np.float64]:
    return scaler_of(chain, snapshot).unscale(snapshot.prototypes[:, : len(chain.features)])


def prototype_frame(chain: ChainView) -> pd.DataFrame:
    """By row and column: the prototypes in raw units."""
    grid = pd.MultiIndex.from_product(list(map(range, chain.shape)), names=["row", "col"])
    names = [feature.name for feature in chain.features]
    return pd.DataFrame(raw_prototypes(chain, chain.snapshot()), grid, names)


def assignment_frame(chain: ChainView) -> pd.DataFrame:
    """By date: the cell of each training day."""
    snapshot = chain.snapshot()
    row, col = np.divmod(snapshot.cells, chain.shape[1])
    dates = pd.DatetimeIndex(to_numpy(chain.inputs["date"])[snapshot.bars], name="date")
    return pd.DataFrame({"row": row, "col": col}, dates)
