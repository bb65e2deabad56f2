"""A snapshot as two tables."""

import numpy as np
import pandas as pd

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView


def prototype_frame(chain: ChainView) -> pd.DataFrame:
    """By row and column: the prototypes in raw units."""
    grid = pd.MultiIndex.from_product(list(map(range, chain.shape)), names=["row", "col"])
    names = [feature.name for feature in chain.features]
    return pd.DataFrame(chain.snapshot().raw_prototypes, grid, names)


def assignment_frame(chain: ChainView) -> pd.DataFrame:
    """By date: the cell of each training day."""
    snapshot = chain.snapshot()
    row, col = np.divmod(snapshot.cells, chain.shape[1])
    dates = pd.DatetimeIndex(to_numpy(chain.inputs["date"])[snapshot.bars], name="date")
    return pd.DataFrame({"row": row, "col": col}, dates)
