"""Chains for the tests of the evaluation, made by the real pipeline on a small map."""

import numpy as np

import kohmap
from kohmap.data.bars import make_bars


def backfill(folder, bars, settings="", **span):
    config = folder / "small.toml"
    config.write_text(f"[map]\nrows = 5\ncols = 5\n{settings}")
    choice = {"store": folder / "store", "symbol": "SIMULATED", "config": config}
    kohmap.backfill(bars, **choice, **span)
    return kohmap.open(**choice).chain()


def bars_of(returns):
    dates = np.busday_offset("2000-01-03", np.arange(len(returns)))
    return make_bars(dates, {"close": 100 * np.exp(np.cumsum(returns))})
