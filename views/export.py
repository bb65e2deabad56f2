"""One day's map as tables."""

import numpy as np
import pandas as pd

from kohmap.features.settings import REGIMES

from .cell import Cells


def prototype_frame(cells: Cells) -> pd.DataFrame:
    """By row and column: the prototypes in raw units."""
    names = [feature.name for feature in cells.chain.features]
    return pd.DataFrame(cells.raw_prototypes, _grid(cells), names)


def assignment_frame(cells: Cells) -> pd.DataFrame:
    """By date: the cell of each training day."""
    row, col = np.divmod(cells.snapshot.cells, cells.chain.shape[1])
    return pd.DataFrame({"row": row, "col": col}, pd.DatetimeIndex(cells.dates, name="date"))


def atlas_frame(cells: Cells) -> pd.DataFrame:
    """By row and column. The features are means, as in a cell's profile."""
    columns = {
        "days": cells.hits,
        "regime": list(map(cells.regime, range(len(cells.hits)))),
        **dict(zip(REGIMES, cells.followed.T, strict=True)),
        "u_matrix": cells.gaps,
        **{one.name: means for one, means in zip(cells.chain.features, cells.means, strict=True)},
        "zone": cells.zones,
        "level": cells.levels,
    }
    return pd.DataFrame(columns, _grid(cells))


def _grid(cells: Cells) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(list(map(range, cells.chain.shape)), names=["row", "col"])
