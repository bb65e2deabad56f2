"""Builds seeded random baskets of liquid shares, and scores their VaR beside GJR-GARCH's.

    python benchmarks/baskets.py [--store DIR]

It needs arch: see requirements-regime.txt. The shares have their dividends reinvested.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import print_table, real_file
from risk import score_periods
from samples import LIQUID, print_targets

import kohmap

LONG, WITH_SHORTS, MEMBERS, SHORTS = 10, 3, 10, 4
SHOWN = {
    "long 1, %": "broken, %",
    "long 1, 99%: loss / GARCH's": "loss: one day, 99%",
    "long 1: loss / GARCH's": "one day, all levels",
    "long: loss / GARCH's": "all spans and levels",
}


def random_weights(seed):
    """Their sizes sum to 1."""
    random = np.random.default_rng(seed)
    members = random.choice(LIQUID, MEMBERS, replace=False)
    weights = random.dirichlet(np.full(MEMBERS, 4.0))
    weights[: SHORTS * (seed >= LONG)] *= -1
    return dict(zip(members.tolist(), weights.tolist(), strict=True))


def backfilled(store, folder, seed):
    name, config = f"BASKET{seed}", folder / "baskets.toml"
    weights = ", ".join(f"{symbol} = {weight}" for symbol, weight in random_weights(seed).items())
    config.write_text(f"[baskets.{name}]\nweights = {{{weights}}}\n")
    kohmap.backfill(store=store, symbol=name, config=config)
    return kohmap.open(store, symbol=name, config=config).chain()


def report(scores):
    for period in ("from 2005", "from 2018"):
        rows = scores[scores["period"] == period].set_index("symbol")[[*SHOWN]]
        means = {"mean, long": rows[:LONG].mean(), "mean, with shorts": rows[LONG:].mean()}
        table = pd.concat([rows, pd.DataFrame(means).T]).rename(columns=SHOWN)
        title = f"Breaches of the one-day 99% VaR, and quantile loss over GARCH's, {period}"
        print_table(title, table.reset_index(names=""))
    long = scores[scores["period"] == "from 2005"][:LONG].rename(columns=SHOWN)
    broken = long["broken, %"]
    print_targets([
        *((f"one day broken, %: {end}", broken.agg(end), 0.7, 1.4) for end in ("min", "max")),
        ("one-day loss / GARCH's, at 99%", long["loss: one day, 99%"].mean(), 0, 0.95),
        ("the same at 99, 97.5 and 95%", long["one day, all levels"].mean(), 0, 0.95),
    ])  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", help="keep the backfills here, for the next run to reuse")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        store = Path(arguments.store or folder)
        prices = [real_file(f"market/prices/{symbol}.csv.gz") for symbol in LIQUID]
        kohmap.ingest(prices, store=store, dividends=real_file("market/dividends.csv"))
        chains = (backfilled(store, Path(folder), seed) for seed in range(LONG + WITH_SHORTS))
        report(pd.DataFrame(row for chain in chains for row in score_periods(chain)))


if __name__ == "__main__":
    main()
