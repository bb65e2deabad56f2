"""Backfills real series and shares, and scores the stored risk figures beside GJR-GARCH's.

    python benchmarks/risk.py [SYMBOL ...] [--store DIR]

It needs arch: see requirements-regime.txt. Shares have their dividends reinvested.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from garch import garch_var
from harness import print_table
from samples import FIVE, GROUPS, LIQUID, PERIODS, SERIES, backfilled, grown_up, print_targets

from kohmap.features.build import build_features
from kohmap.features.settings import YEAR
from kohmap.model.chain import Model
from kohmap.model.evaluation.backtest import quantile_losses
from kohmap.model.settings import ModelSettings
from kohmap.views.scorecard import past_of
from kohmap.views.track_record import forecasts_of

CRASHES = ("2014-03-03", "2018-04-09", "2020-03-10", "2022-02-24", "2022-06-30")


def score_periods(chain):
    stored = forecasts_of(chain).between(grown_up(chain, PERIODS["from 2005"][0]), None).matured()
    garch = garch_var(stored)
    for period, (start, end) in PERIODS.items():
        part = np.isin(stored.dates, stored.between(start, end).dates)
        if part.sum() < YEAR:
            continue
        row = {"period": period, "symbol": chain.symbol}
        for side, theirs in garch.items():
            gains, ours = (values[part] for values in stored.position(side))
            losses = [quantile_losses(gains, var).sum(axis=0) for var in (ours, theirs[part])]
            row[f"{side}: loss / GARCH's"] = (losses[0] / losses[1]).mean()
            if side == "long":
                row["long 1: loss / GARCH's"] = (losses[0] / losses[1])[0].mean()
                row["long 1, 99%: loss / GARCH's"] = (losses[0] / losses[1])[0, 0]
            for k, span in enumerate(stored.spans[:2]):
                row[f"{side} {span}, %"] = 100 * (gains[:, k] < -ours[:, k, 0]).mean()
        yield row


def proportions(chain):
    """In logarithms: the ten-day VaR over the one-day, and each in deviations of the forecast."""
    days = chain.by_day
    one = np.r_[-np.log1p(-days["var_1"]), np.log1p(days["var_1_short"])]
    ten = np.r_[-np.log1p(-days["var_10"]), np.log1p(days["var_10_short"])]
    deviation = np.tile(days["volatility"], 2) / np.sqrt(YEAR)
    return pd.DataFrame({
        "ten days over one": ten / one,
        "one day, deviations": one / deviation,
        "ten days, deviations": ten / deviation / np.sqrt(10),
    })  # fmt: skip


def after_dividends(listed, unlisted):
    """The ten days from each dividend of over 5%: without the list, against with it."""
    ex_days = [one.bar for one in listed.breaks if one.kind == "dividend" and one.ratio > 1 / 0.95]
    near = np.isin(listed.by_day["bar"], np.add.outer(ex_days, range(10)))
    right, ours = listed.by_day, unlisted.by_day
    ratios = {name: ours[name] / right[name] for name in ("var_1", "var_10", "es_1", "volatility")}
    ratios["same regime"] = ours["regime"] == right["regime"]
    ratios["rows apart"] = np.abs(ours["row"] - right["row"])
    return pd.DataFrame(ratios, dtype=float)[near]


def on_crashes(chain):
    """Each crash's figures against those of a model that counts every gap."""
    bars, settings = past_of(chain).bars.assign(untraded_gap=0.0), ModelSettings()
    bars = bars.reindex(columns=[*bars, "open", "volume"])
    model = Model(build_features(bars, {}, settings.features), None, settings)
    counted, days = model.advance(None, len(bars)).columns, chain.by_day
    for row in np.flatnonzero(np.isin(days["date"], np.array(CRASHES, "datetime64[D]"))):
        yield {
            "day": str(days["date"][row]),
            "symbol": chain.symbol,
            "ratio": days["var_1"][row] / counted["var_1"][row],
            "lost stress": counted["regime"][row] == "stress" != days["regime"][row],
        }


def report_dividends(chains, store):
    unlisted = [backfilled(store, chain.symbol, reinvested=False) for chain in chains]
    days = pd.concat(map(after_dividends, chains, unlisted))
    summary = days.describe(percentiles=[0.1, 0.5, 0.9]).loc[["mean", "10%", "50%", "90%"]]
    title = f"The {len(days):,} days after large dividends: without a list, over with one"
    print_table(title, summary.reset_index(names=""))
    crashes = pd.DataFrame(row for chain in unlisted for row in on_crashes(chain))
    crashes = crashes.query("day != '2022-06-30' or symbol == 'GAZP'").groupby("day")
    summary = crashes["ratio"].describe(percentiles=[0.1, 0.5])[["count", "min", "10%", "50%"]]
    summary["lost stress"] = crashes["lost stress"].sum()
    print_table("True crashes: the one-day VaR over that with all gaps", summary.reset_index())
    return days["var_1"].median()


def report(chains, store):
    scores = pd.DataFrame(row for chain in chains.values() for row in score_periods(chain))
    groups = {name: symbols for name, symbols in GROUPS.items() if set(symbols) <= set(chains)}
    shown = {name: [name] for name in chains if name in SERIES or not groups} | groups
    tables = {}
    for period, rows in scores.groupby("period", sort=False):
        rows = rows.drop(columns="period").set_index("symbol")
        means = {name: rows.reindex(symbols).mean() for name, symbols in shown.items()}
        tables[period] = pd.DataFrame(means).T.dropna()
        title = f"Quantile loss, and breaches of the 99% VaR over 1 and 10 days, {period}"
        print_table(title, tables[period].reset_index(names=""))
    ratios = pd.concat(map(proportions, chains.values()))
    print_table("Both sides, all days", ratios.quantile([0, 0.05, 0.5, 0.95, 1]).reset_index())

    whole, growth = tables["from 2005"], ratios["ten days over one"]
    loss = whole["long: loss / GARCH's"]
    targets = [(f"{name}: loss / GARCH's", loss[name], 0, 1) for name in FIVE if name in loss]
    for name in (name for name in ("five main series", "liquid shares") if name in groups):
        targets.append((f"{name}: loss / GARCH's", loss[name], 0, 0.96))
        targets.append((f"{name}: one day broken, %", whole.loc[name, "long 1, %"], 0.8, 1.3))
        targets.append((f"{name}: ten days broken, %", whole.loc[name, "long 10, %"], 0, 1.5))
    targets += [(f"ten days over one, {end}", growth.agg(end), 1.5, 5) for end in ("min", "max")]
    if "liquid shares" in groups:
        median = report_dividends([chains[name] for name in LIQUID], store / "unlisted")
        targets.append(("median VaR after a dividend, unlisted over listed", median, 0.9, 1.1))
    print_targets(targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("symbols", nargs="*", default=(*SERIES, *LIQUID))
    parser.add_argument("--store", help="keep the backfills here, for the next run to reuse")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        store = Path(arguments.store or folder)
        report({symbol: backfilled(store, symbol) for symbol in arguments.symbols}, store)


if __name__ == "__main__":
    main()
