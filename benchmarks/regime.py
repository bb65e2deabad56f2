"""Backfills real series and scores the stored calls beside the standard models.

    python benchmarks/regime.py [SYMBOL ...] [--peers] [--store DIR]

--peers adds a hidden Markov model, GJR-GARCH and a jump model: see requirements-regime.txt.
"""

import argparse
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import best_time, print_table, real_series

import kohmap
from kohmap.views.scorecard import score_chain

LONG = ("IMOEX", "RTSI", "RGBI", "USDRUB")
SYMBOLS = (*LONG, "MOEXOG", "MOEXFN", "MOEXMM", "RVI")
FIXED = "IMOEX 16/28"
PERIODS = {
    "from 2005": (date(2005, 1, 1), None),
    "2005 to 2017": (date(2005, 1, 1), date(2017, 12, 31)),
    "from 2018": (date(2018, 1, 1), None),
}


def backfilled(store, symbol, config=None):
    kohmap.backfill(real_series(symbol), store=store, symbol=symbol, config=config, direct=True)
    return kohmap.open(store, symbol=symbol, config=config).chain()


def by_name(models):
    return {model.name: model for model in models}


def skills(models):
    return {model.name: round(model.skill, 3) for model in models if model.name != "frequencies"}


def lead_over(model):
    interval = " ({:+.3f} to {:+.3f})".format(*model.lead_interval) if model.lead_interval else ""
    return f"{model.lead:+.3f}{interval}"


def regime_row(name, card):
    return {
        "series": name,
        "days": card.days,
        **skills(card.models),
        "lead over HAR (95%)": lead_over(by_name(card.models)["har"]),
        "calibration": round(card.models[0].calibration_error, 3),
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


def targets(cards):
    """(what, figure, bound, whether the bound is a floor) for each target that `cards` cover."""
    leads = {name: by_name(card.models)["har"].lead for name, card in cards.items()}
    if FIXED in cards:
        yield f"{FIXED}: lead over HAR", leads.pop(FIXED), 0.015, True
        yield f"{FIXED}: calibration error", cards[FIXED].models[0].calibration_error, 0.03, False
        yield f"{FIXED}: switches a year", cards[FIXED].switches_per_year, 10, False
    if set(LONG) <= set(leads):
        yield "mean lead over HAR, four long series", np.mean([leads[s] for s in LONG]), 0, True
    if leads:
        worst = min(leads, key=leads.get)
        yield f"least lead over HAR of {len(leads)} series ({worst})", leads[worst], -0.03, True
    for name in ("IMOEX", "RTSI"):
        if name in cards:
            lead = by_name(cards[name].trend.models)["average_200"].lead
            yield f"{name}: trend's lead over the 200-day average", lead, 0, True


def report(chains, peers):
    for period, (start, end) in PERIODS.items():
        cards = {name: score_chain(chain, start, end) for name, chain in chains.items()}
        cards = {name: card for name, card in cards.items() if card.days > 1}
        if not cards:
            continue
        print_table(f"Regime, Brier skill, {period}", [regime_row(*at) for at in cards.items()])
        trends = [
            trend_row(n, card.trend) for n, card in cards.items() if card.trend and n != FIXED
        ]
        print_table(f"Trend, Brier skill, {period}", trends)
        if peers:
            rows = []
            for name in cards:
                models = peers[name].compare(start, end)
                best = max(models[2:], key=lambda model: model.skill)
                rows.append({"series": name, **skills(models), "lead (95%)": lead_over(best)})
            print_table(f"Regime beside other packages, Brier skill, {period}", rows)
        rows = [
            {
                "target": what,
                "figure": figure,
                "bound": f"{'≥' if floor else '≤'} {bound}",
                "met": "yes" if (figure >= bound if floor else figure <= bound) else "NO",
            }
            for what, figure, bound, floor in targets(cards)
        ]
        print_table(f"Targets (set for the whole period from 2005), {period}", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("symbols", nargs="*", default=SYMBOLS, help="default: all eight")
    parser.add_argument("--peers", action="store_true", help="add models of other packages")
    parser.add_argument("--store", help="keep the backfills here, for the next run to reuse")
    arguments = parser.parse_args()
    if arguments.peers:
        from regime_peers import Peers

    with TemporaryDirectory() as folder:
        store, chains = arguments.store or Path(folder, "store"), {}
        if "IMOEX" in arguments.symbols:
            config = Path(folder, "fixed-cuts.toml")
            config.write_text("[regime]\ncuts = [0.16, 0.28]\n")
            chains[FIXED] = backfilled(store, "IMOEX", config)
        chains |= {symbol: backfilled(store, symbol) for symbol in arguments.symbols}
        report(chains, arguments.peers and {name: Peers(chain) for name, chain in chains.items()})
        name, chain = next(iter(chains.items()))
        seconds, card = best_time(lambda: score_chain(chain))
        print(f"\nThe scorecard of {name}, {card.days:,} days, takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
