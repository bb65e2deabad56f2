"""The cells of one day's map as a table."""

import pandas as pd

from kohmap.features.settings import REGIMES

from .cell import Cells


def atlas_frame(cells: Cells) -> pd.DataFrame:
    """A row per cell. The features are means, as in a cell's profile."""
    chain = cells.chain
    grid = pd.MultiIndex.from_product(list(map(range, chain.shape)), names=["row", "col"])
    columns = {
        "days": cells.hits,
        "regime": list(map(cells.regime, range(len(grid)))),
        **dict(zip(REGIMES, cells.followed.T, strict=True)),
        "u_matrix": cells.gaps,
        **{one.name: means for one, means in zip(chain.features, cells.means, strict=True)},
        "zone": cells.zones,
        "level": cells.levels,
    }
    return pd.DataFrame(columns, grid)
