"""How often a real dividend is wrongly left out, or counted again on prices that include it.

    python benchmarks/dividends.py

The rule's numbers were chosen on every second share, and the others are held out.
"""

import numpy as np
from harness import print_table, real_file

from kohmap.data.bars import COLUMNS, BarArrays
from kohmap.data.breaks.ex_days import place_dividends
from kohmap.data.breaks.jumps import find_jumps, traded_bars
from kohmap.data.reader import ReadOptions, read_bars, read_dividends

FORMS = (".17g", ".2f", ".4f", ".6f", ".5g", ".6g")


def place(frame, dividends, verdict):
    bars = traded_bars(BarArrays.of(frame))
    placed = place_dividends(bars, find_jumps(bars, "share"), dividends)
    return [one for one in placed if one.verdict == verdict]


def count_errors(bars, dividends):
    paid, factors = place(bars, dividends, "paid"), np.ones(len(bars))
    for one in paid:
        factors[: one.bar] *= 1 - one.dividend.amount * one.scale / bars["close"].iloc[one.bar - 1]
    counts = {
        "count on prices as traded": len(paid),
        "left out as included already": len(place(bars, dividends, "adjusted")),
        "the same, closes alone": len(place(bars[["close"]], dividends, "adjusted")),
    }
    adjusted = bars.mul(factors, axis=0)
    cases = {f"counted twice, {form}": (adjusted, form) for form in FORMS}
    cases["counted twice, .5g, closes alone"] = adjusted[["close"]], ".5g"
    for name, (prices, form) in cases.items():
        rounded = prices.map(lambda price, form=form: float(format(price, form)))
        can_be_written = not (rounded.drop(columns="volume", errors="ignore") == 0).any(axis=None)
        counts[name] = len(place(rounded, dividends, "paid")) if can_be_written else 0
    return counts


if __name__ == "__main__":
    lists, shares = read_dividends(real_file("market/dividends.csv")), []
    for path in sorted(real_file("market/prices").iterdir()):
        if (symbol := path.name.partition(".")[0]) in lists:
            bars = traded_bars(BarArrays.of(read_bars([path], ReadOptions()).bars))
            shares.append(count_errors(bars.to_frame()[list(COLUMNS)], lists[symbol].dividends))
    halves = {"chosen on": shares[::2], "held out": shares[1::2]}
    rows = [
        {"": name} | {half: sum(one[name] for one in found) for half, found in halves.items()}
        for name in shares[0]
    ]
    print_table(f"The dividends of {len(shares)} real shares", rows)
