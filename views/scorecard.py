"""The scorecard of a stored chain."""

from datetime import date

import numpy as np
import pandas as pd

from kohmap.data.bars import COLUMNS
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.baselines import Past, StoredForecasts
from kohmap.model.evaluation.scorecard import Scorecard, score


def score_chain(chain: ChainView, start: date | None = None, end: date | None = None) -> Scorecard:
    return score(chain.symbol, chain.name, past_of(chain), forecasts_of(chain), start, end)


def past_of(chain: ChainView) -> Past:
    first_row = int(np.isnan(chain.feature_values()).any(axis=1).sum())
    return Past(
        pd.DataFrame({name: to_numpy(chain.inputs[name]) for name in COLUMNS}),
        to_numpy(chain.inputs["outcome"]),
        first_row,
        first_row + chain.settings.min_rows - 1,
        chain.settings.window,
        chain.horizon,
    )


def forecasts_of(chain: ChainView) -> StoredForecasts:
    days = chain.days
    probabilities, frequencies, counts = (
        np.column_stack([to_numpy(days[f"{prefix}_{name}"]) for name in REGIMES]).astype(float)
        for prefix in ("p", "base", "cell")
    )
    return StoredForecasts(
        to_numpy(days["date"]),
        to_numpy(days["bar"]).astype(np.int64),
        chain.thresholds,
        np.array([*map(REGIMES.index, days["regime"].to_pylist())]),
        probabilities,
        frequencies,
        counts,
        to_numpy(days["p_bull"]),
    )
