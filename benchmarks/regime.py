"""Backfills real series and scores the stored forecasts beside the standard models.

    python benchmarks/regime.py [SYMBOL ...] [--peers] [--store DIR]

--peers adds GJR-GARCH, for the regime and for VaR, a hidden Markov model and a jump model: see
requirements-regime.txt.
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
RISK = (*LONG, "MOEXOG")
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
        "switches a year": round(card.switches_per_year, 1),
    }


def risk_row(name, card, relative_losses):
    ours = {t.span: t for t in card.risk.var if t.model == "call" and t.level == 0.01}
    row = {
        "series": name,
        "breached 1 day, %": 100 * ours[1].breaches / ours[1].days,
        "binomial": ours[1].binomial,
        "Christoffersen": ours[1].christoffersen,
        "10 days, %": 100 * ours[10].breaches / ours[10].days,
        "volatility range, %": 100 * card.risk.volatility_coverage,
        "price range, %": 100 * card.risk.price_coverage,
    }
    for loss in relative_losses:
        row[loss.model] = loss.ratio
        if loss.model == "gjr_garch" and loss.interval:
            row["95%"] = "{:.2f} to {:.2f}".format(*loss.interval)
    return row


def trend_row(name, trend):
    models = by_name(trend.models)
    return {
        "series": name,
        "days": trend.days,
        **skills(trend.models),
        "lead over the average (95%)": lead_over(models["average_200"]),
        "lead over a random walk (95%)": lead_over(models["random_walk"]),
    }


def targets(cards, risks):
    """(what, figure, least, most) for each target that the series cover."""
    for name in ("IMOEX", "RTSI"):
        if name in cards:
            yield f"{name}: Brier score over the best HAR's", brier_ratio(cards[name]), 0, 0.99
    if set(LONG) <= set(cards):
        mean = np.mean([brier_ratio(cards[name]) for name in LONG])
        yield "the same, mean of the four long series", mean, 0, 0.975
    rows = [risks[name] for name in RISK if name in risks]
    if len(rows) == len(RISK) and "gjr_garch" in rows[0]:
        mean = np.mean([row["gjr_garch"] for row in rows])
        yield "quantile loss over GJR-GARCH's, mean of five series", mean, 0, 0.98
    for row in rows:
        yield f"{row['series']}: one-day VaR breached, %", row["breached 1 day, %"], 0.7, 1.4
        yield f"{row['series']}: volatility in its range, %", row["volatility range, %"], 76, 84


def report(chains, peers):
    for period, (start, end) in PERIODS.items():
        cards = {name: score_chain(chain, start, end) for name, chain in chains.items()}
        cards = {name: card for name, card in cards.items() if card.days > 1}
        if not cards:
            continue
        print_table(f"Regime, Brier skill, {period}", [regime_row(*at) for at in cards.items()])
        if peers:
            rows = []
            for name in cards:
                models = peers[name].compare(start, end)
                best = max(models[2:], key=lambda model: model.skill)
                rows.append({"series": name, **skills(models), "lead (95%)": lead_over(best)})
            print_table(f"Regime beside other packages, Brier skill, {period}", rows)
        cards.pop(FIXED, None)
        trends = [trend_row(name, card.trend) for name, card in cards.items() if card.trend]
        print_table(f"Trend, Brier skill, {period}", trends)
        risks = {}
        for name, card in cards.items():
            garch = peers[name].compare_var(start, end) if peers else ()
            risks[name] = risk_row(name, card, (*card.risk.relative_losses, *garch))
        print_table(f"Risk, and our quantile loss over each model's, {period}", [*risks.values()])
        rows = [
            {
                "target": what,
                "figure": figure,
                "bounds": f"{least} to {most}",
                "met": "yes" if least <= figure <= most else "NO",
            }
            for what, figure, least, most in targets(cards, risks)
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
            config = Path(folder, "fixed.toml")
            config.write_text("[regime]\ncuts = [0.16, 0.28]\n")
            chains[FIXED] = backfilled(store, "IMOEX", config)
        chains |= {symbol: backfilled(store, symbol) for symbol in arguments.symbols}
        report(chains, arguments.peers and {name: Peers(chain) for name, chain in chains.items()})
        name, chain = next(iter(chains.items()))
        seconds, card = best_time(lambda: score_chain(chain))
        print(f"\nThe scorecard of {name}, {card.days:,} days, takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
