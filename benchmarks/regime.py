"""Backfills real series and scores the stored forecasts beside the standard models.

    python benchmarks/regime.py [SYMBOL ...] [--peers] [--store DIR]

--peers adds GJR-GARCH, a hidden Markov model and a jump model: see requirements-regime.txt.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import best_time, print_table
from samples import (
    FIVE,
    GROUPS,
    LIQUID,
    PERIODS,
    SERIES,
    backfilled,
    grown_up,
    print_targets,
)

from kohmap.features.settings import YEAR
from kohmap.views.scorecard import score_chain

FIXED = "IMOEX 16/28"
RELEASED = dict(zip(FIVE, (0.984, 0.982, 0.941, 0.963, 0.954), strict=True))
"""The Brier scores over the best HAR's of the model on squared returns, which ours must match."""


def by_name(models):
    return {model.name: model for model in models}


def skills(models):
    return {model.name: round(model.skill, 3) for model in models if model.name != "frequencies"}


def lead_over(model):
    interval = " ({:+.3f} to {:+.3f})".format(*model.lead_interval) if model.lead_interval else ""
    return f"{model.lead:+.3f}{interval}"


def best_har(card):
    return min((m for m in card.models if m.name.startswith("har")), key=lambda m: m.brier)


def brier_ratio(card):
    return card.models[0].brier / best_har(card).brier


def regime_row(name, card):
    return {
        "series": name,
        "days": card.days,
        **skills(card.models),
        "Brier": card.models[0].brier,
        "over best HAR's": brier_ratio(card),
        "lead over it (95%)": lead_over(best_har(card)),
        "over equal weights (95%)": lead_over(by_name(card.models)["equal_weights"]),
        "calibration": round(card.models[0].calibration_error, 3),
        "80% range": card.risk.volatility_coverage,
        "switches a year": round(card.switches_per_year, 1),
    }


def trend_row(name, trend):
    models = by_name(trend.models)
    return {
        "series": name,
        "days": trend.days,
        **skills(trend.models),
        "lead over the average (95%)": lead_over(models["average_200"]),
        "lead over a random walk (95%)": lead_over(models["random_walk"]),
    }


def group_row(name, cards):
    equal = [by_name(card.models)["equal_weights"].brier / card.models[0].brier for card in cards]
    return {
        "group": name,
        "Brier over best HAR's": np.mean([*map(brier_ratio, cards)]),
        "with equal weights over ours": np.mean(equal),
        "80% range": np.mean([card.risk.volatility_coverage for card in cards]),
    }


def targets(chains):
    """(what, figure, least, most) for each target that the symbols cover."""
    cards = {name: score_chain(chain, PERIODS["from 2005"][0]) for name, chain in chains.items()}
    for name in (name for name in FIVE if name in cards):
        yield f"{name}: Brier over the best HAR's", brier_ratio(cards[name]), 0, RELEASED[name]
    if set(LIQUID) <= set(cards):
        mean = np.mean([brier_ratio(cards[name]) for name in LIQUID])
        yield "the same, mean of the liquid shares, from their first snapshots", mean, 0, 0.945


def report(chains, peers):
    for period, (start, end) in PERIODS.items():
        cards = {
            name: score_chain(chain, first, end)
            for name, chain in chains.items()
            if (first := grown_up(chain, start)) < end
        }
        cards = {name: card for name, card in cards.items() if card.days >= YEAR}
        series = {name: card for name, card in cards.items() if name not in LIQUID} or cards
        print_table(f"Regime, Brier skill, {period}", [regime_row(*at) for at in series.items()])
        groups = {
            group: [cards[name] for name in names if name in cards]
            for group, names in GROUPS.items()
            if set(names) <= set(chains)
        }
        print_table(f"Regime, means, {period}", [group_row(*at) for at in groups.items()])
        if peers:
            rows = []
            for name in (name for name in series if name in peers):
                models = peers[name].compare(start, end)
                best = max(models[2:], key=lambda model: model.skill)
                rows.append({"series": name, **skills(models), "lead (95%)": lead_over(best)})
            print_table(f"Regime beside other packages, Brier skill, {period}", rows)
        trends = [trend_row(name, card.trend) for name, card in series.items() if card.trend]
        print_table(f"Trend, Brier skill, {period}", trends)
    print_targets(targets(chains))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("symbols", nargs="*", default=(*SERIES, *LIQUID))
    parser.add_argument("--peers", action="store_true", help="add models of other packages")
    parser.add_argument("--store", help="keep the backfills here, for the next run to reuse")
    arguments = parser.parse_args()
    if arguments.peers:
        from regime_peers import Peers

    with TemporaryDirectory() as folder:
        store, chains = arguments.store or Path(folder, "store"), {}
        if "IMOEX" in arguments.symbols:
            config = Path(folder, "fixed.toml")
            config.write_text("[regime]\ncuts = [0.16, 0.28]\n")
            chains[FIXED] = backfilled(store, "IMOEX", config)
        chains |= {symbol: backfilled(store, symbol) for symbol in arguments.symbols}
        series = (name for name in chains if arguments.peers and name not in LIQUID)
        report(chains, {name: Peers(chains[name]) for name in series})
        name, chain = next(iter(chains.items()))
        seconds, card = best_time(lambda: score_chain(chain))
        print(f"\nThe scorecard of {name}, {card.days:,} days, takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
