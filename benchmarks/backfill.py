"""The whole IMOEX backfill, beside what a peer would take to make a map for each of its days."""

import tempfile
from pathlib import Path

import numpy as np
from harness import KOHMAP, best_time, print_table, real_series, time_command
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from xpysom import XPySom

import kohmap
from kohcore.walk import MapSettings
from kohmap.data.simulated import simulate_market
from kohmap.features.build import build_features
from kohmap.features.settings import FeatureSettings
from kohmap.model.map import map_inputs

SAMPLED_DAYS = 12


def from_scratch(samples):
    XPySom(20, 20, samples.shape[1], sigma=10, sigmaN=2, random_seed=0).train(samples, 20)


def warm_started(samples, prototypes, regimes):
    """One epoch from yesterday's map, every day's cell, and a plain PNN's forecast."""
    som = XPySom(20, 20, samples.shape[1], sigma=2, sigmaN=2)
    som._weights = prototypes.reshape(20, 20, -1).copy()
    som.train(samples, 1)
    som.winner(samples)
    logs = -cdist(samples[-1:], samples[: len(regimes)], "sqeuclidean")[0] / 1.3**2
    return [logsumexp(logs[regimes == regime]) for regime in np.unique(regimes)]


def measure_day(features, chain):
    snapshot = chain.snapshot()
    samples = map_inputs(features, MapSettings(), snapshot.bars)
    regimes = chain.regimes[snapshot.bars][: -chain.horizon]
    return (
        best_time(lambda: from_scratch(samples), 2)[0],
        best_time(lambda: warm_started(samples, snapshot.prototypes, regimes))[0],
    )


def main():
    series = real_series("IMOEX")
    with tempfile.TemporaryDirectory() as folder:
        stores = [Path(folder, str(turn)) for turn in range(4)]
        runs = [time_command(*KOHMAP, "backfill", series, "--direct", "--store", s) for s in stores]
        seconds, memory = min(runs)
        size = sum(path.stat().st_size for path in stores[0].rglob("*")) / 1e6
        market = kohmap.open(stores[0])
        history = market.history()
        middles = (np.arange(SAMPLED_DAYS) + 0.5) / SAMPLED_DAYS * len(history)
        features = build_features(market.bars(), {}, FeatureSettings())
        chains = (market.chain(history.index[int(row)]) for row in middles)
        days = np.array([measure_day(features, chain) for chain in chains])

    scratch, warm = days.mean(axis=0) * len(history)
    estimate = f"estimated from {SAMPLED_DAYS} days"
    print_table(
        f"IMOEX, {len(history):,} snapshots",
        [
            {"who": name, "seconds": time, "times ours": time / seconds, "note": note}
            for name, time, note in [
                (
                    "kohmap backfill --direct",
                    seconds,
                    f"{memory:.0f} MB peak, {size:.0f} MB stored",
                ),
                ("XPySom from scratch, 20 epochs a day", scratch, estimate),
                ("XPySom warm, 1 epoch a day, scipy PNN", warm, estimate),
            ]
        ],
    )
    print_growth()


def print_growth():
    """Past the training window of 10,000 days, a day's cost should stay the same."""
    rows = []
    for count in (7_200, 18_000, 36_000, 72_000):
        with tempfile.TemporaryDirectory() as folder:
            simulate_market(count, start="1750-01-01").bars.to_parquet(Path(folder, "bars.parquet"))
            command = (*KOHMAP, "backfill", "bars.parquet", "--direct")
            seconds, memory = time_command(*command, cwd=folder)
        rows.append({"bars": count, "seconds": seconds, "peak MB": memory})
    print_table("Simulated histories", rows)


if __name__ == "__main__":
    main()
