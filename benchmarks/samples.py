"""The real series and shares on which forecasts are measured, and which of them were fitted on."""

from datetime import date

from harness import print_table, real_file, real_series

import kohmap

FIVE = ("IMOEX", "RTSI", "RGBI", "USDRUB", "MOEXOG")
SERIES = (*FIVE, "MOEXFN", "MOEXMM", "RVI")
LIQUID = (
    "SBER", "GAZP", "LKOH", "GMKN", "ROSN", "MGNT", "VTBR", "SBERP", "ALRS", "MOEX", "NVTK", "CHMF",
    "SNGS", "MTSS", "TATN", "SNGSP", "NLMK", "MAGN", "TRNFP", "IRAO", "RUAL", "PLZL", "RTKM",
    "AFKS", "FEES", "MTLR", "AFLT", "PHOR", "CBOM", "RASP", "BANEP", "MTLRP", "OGKB", "MSNG",
    "TRMK", "TATNP", "RNFT", "SFIN", "AKRN", "NMTP",
)  # fmt: skip
"""The 40 shares of the highest median turnover among those with 2,000 bars, highest first."""
GROUPS = {
    "five main series": FIVE,
    "liquid shares": LIQUID,
    "  the half fitted on": LIQUID[::2],
    "  the other half": LIQUID[1::2],
}
PERIODS = {
    "from 2005": (date(2005, 1, 1), date.max),
    "2005 to 2017, fitted on": (date(2005, 1, 1), date(2017, 12, 31)),
    "from 2018": (date(2018, 1, 1), date.max),
}


def backfilled(store, symbol, config=None, reinvested=True):
    place = {"store": store, "symbol": symbol, "config": config}
    if symbol in SERIES:
        kohmap.backfill(real_series(symbol), **place, direct=True)
    else:
        dividends = real_file("market/dividends.csv") if reinvested else None
        prices = real_file(f"market/prices/{symbol}.csv.gz")
        kohmap.backfill(prices, **place, dividends=dividends, direct=True)
    return kohmap.open(**place).chain()


def grown_up(chain, start):
    """A share counts from its 500th bar, since a reference fitted on fewer would flatter us."""
    return start if chain.symbol in SERIES else max(start, chain.dates[:501].item(-1))


def print_targets(targets):
    rows = [
        {
            "target": what,
            "figure": figure,
            "bounds": f"{least} to {most}",
            "met": "yes" if least <= round(figure, 3) <= most else "NO",
        }
        for what, figure, least, most in targets
    ]
    print_table("Targets", rows)
