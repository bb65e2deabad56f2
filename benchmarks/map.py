"""Are the map's cells places? Its stability, its steps, its zones' names, its fit and its speed.

Distances are in cells: the larger of the row step and the column step, averaged over days.
"""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from harness import print_table, real_series

from kohcore.map_settings import MAX_PULL, MapSettings
from kohmap.data.bars import make_bars
from kohmap.data.simulated import simulate_market
from kohmap.features.build import build_features
from kohmap.features.settings import YEAR, FeatureSettings
from kohmap.flows.settings import load_settings
from kohmap.model.map import map_inputs, walk_cells
from kohmap.model.zones import ZONES, follow_zones

SERIES = ("IMOEX", "RTSI", "RGBI", "USDRUB", "RVI", "MOEXOG", "MOEXFN", "MOEXMM")
CRASHES = ["2008-10-24", "2020-03-18", "2022-02-24"]
CRISES = (("2008-09", "2008-12"), ("2020-03", "2020-04"), ("2022-02", "2022-04"))
OWN_LISTS = {
    "oscillators": ("STOCH(14).slowd", "ADX(14)", "CCI(20)", "WILLR(14)", "ATR(14)/close"),
    "price levels": ("close(0)", "SMA(20)", "MACD(12,26)"),
    "one candle pattern": ("CDLDOJI",),
}


@dataclass(frozen=True)
class MappedSeries:
    """A market's maps, day by day."""

    bars: pd.DataFrame
    described: FeatureSettings = FeatureSettings()  # noqa: RUF009
    settings: MapSettings = MapSettings()  # noqa: RUF009

    @cached_property
    def features(self):
        return build_features(self.bars, {}, self.described)

    @cached_property
    def walk(self):
        return walk_cells(
            self.features, self.settings, self.features.first_day, len(self.bars), None
        )

    @cached_property
    def days(self):
        close = self.bars["close"]
        volatility = np.sqrt(YEAR * np.square(np.log(close).diff()).rolling(20).mean())
        days = pd.DataFrame(vars(self.walk.figures), self.bars.index[self.features.first_day :])
        shape = self.settings.rows, self.settings.cols
        return days.assign(
            placed=np.array(ZONES)[follow_zones(self.walk.moves.own_cells, shape)],
            distance=close / close.rolling(50).mean() - 1,
            multiple=volatility / days["usual_volatility"],
        )

    def places(self, cells):
        return pd.DataFrame(np.column_stack(np.divmod(cells, self.settings.cols)))

    def explained(self, prototypes):
        """The share of the features' weighted variance. The axes, which fit best, are left out."""
        rows = slice(self.features.oldest_row(len(self.bars) - 1), None)
        inputs = map_inputs(self.features, self.settings, rows)
        nearest = np.array([np.square(prototypes - x).sum(axis=1).argmin() for x in inputs])
        samples, fitted = self.features.samples[rows], prototypes[nearest, :-2]
        return 1 - np.square(samples - fitted).sum() / np.square(samples - samples.mean(0)).sum()


def read(symbol):
    return pd.read_csv(real_series(symbol), index_col="date", parse_dates=True)


def from_closes(dates, closes):
    return make_bars(np.asarray(dates, "datetime64[D]"), {"close": np.asarray(closes)})


def with_noise(bars):
    noise = 1 + 1e-4 * np.random.default_rng(0).standard_normal(len(bars))
    return bars.assign(close=bars["close"] * noise)


def steps(a, b):
    return (a - b).dropna().abs().max(axis=1)


def stability(imoex):
    bars = imoex.bars
    finam = pd.read_csv(real_series("IMOEX").parents[1] / "exports" / "finam-close-only-mdy.csv")
    others = {
        "closes changed by 0.01%": with_noise(bars),
        "Finam's closes": from_closes(
            pd.to_datetime(finam["<DATE>"], format="%m/%d/%y"), finam["<CLOSE>"]
        ),
        "a start in 2005": bars["2005":],
    }
    rows = []
    for name, other in others.items():
        days = MappedSeries(other).days
        apart = steps(days[["row", "col"]], imoex.days[["row", "col"]])
        same = (days["zone"] == imoex.days["zone"].reindex(days.index))[apart.index]
        rows.append(
            {
                "IMOEX against": name,
                "apart, all days": apart.mean(),
                "from 2012": apart["2012":].mean(),
                "same zone, all days": same.mean(),
            }
        )
    print_table("The same day's cell", rows)
    early = imoex.walk.moves.cells_on(len(imoex.days[:"2010"]) - 1)
    late = imoex.walk.moves.cells_on(-1)[: len(early)]
    apart = steps(imoex.places(early), imoex.places(late)).mean()
    print(f"Days up to 2010, on the map of 2010 and on the last: {apart:.2f} apart")


def behaviour(name, chain, since=None, until=None):
    days = chain.days[since:until]
    zone, places = days["placed"].str, days[["row", "col"]]
    step = steps(places, places.shift())
    noisy = replace(chain, bars=with_noise(chain.bars)).days[["row", "col"]]
    return {
        "": name,
        "noise": steps(places, noisy).mean(),
        "step": step.mean(),
        "5+": (step >= 5).mean(),
        "moved": days["moved_share"].mean(),
        "changes/year": (days["zone_days"] == 1).mean() * YEAR,
        "rise true": (days["distance"][zone.endswith("rise")] > 0).mean(),
        "fall true": (days["distance"][zone.endswith("fall")] < 0).mean(),
        "quiet true": (days["multiple"][zone.startswith("quiet")] < 1).mean(),
        "turbulent true": (days["multiple"][zone.startswith("turbulent")] > 1).mean(),
        "row~volatility": days["row"].rank().corr(days["multiple"].rank()),
        "col~trend": days["col"].rank().corr(days["distance"].rank()),
        "topographic": days["topographic_error"].mean(),
    }


def fit(imoex):
    last = len(imoex.bars) - 1
    pinned = replace(imoex.settings, pull=MAX_PULL)
    anchors = walk_cells(imoex.features, pinned, last, last + 1, None).prototypes[0]
    print(
        f"\nVariance explained on the last day: {imoex.explained(imoex.walk.prototypes[-1]):.1%}; "
        f"by the anchors alone: {imoex.explained(anchors):.1%}"
    )
    for day, place in imoex.days.loc[CRASHES].iterrows():
        print(f"{day.date()}: {place['zone']}, cell ({place['row']}, {place['col']})")
    for first, last in CRISES:
        visits = imoex.days[first:last].value_counts(["row", "col"], normalize=True)
        print(
            f"{first} to {last}: {len(visits)} cells; {visits.iloc[0]:.0%} of days in the commonest"
        )


def processor_time(call):
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def speed(imoex):
    features, settings, stop = imoex.features, imoex.settings, len(imoex.bars)
    before, long = imoex.walk.end, simulate_market(72_000, start="1740-01-01").bars
    jobs = {
        "IMOEX's features": lambda: build_features(imoex.bars, {}, imoex.described).samples,
        "features of 72,000 simulated bars": lambda: (
            build_features(long, {}, imoex.described).samples
        ),
        f"IMOEX's {len(imoex.days):,} maps": lambda: walk_cells(
            features, settings, features.first_day, stop, None
        ),
        "one more day": lambda: walk_cells(features, settings, stop - 1, stop, before),
    }
    print_table(
        "Processor time", [{"": name, "seconds": processor_time(job)} for name, job in jobs.items()]
    )


def main():
    imoex = MappedSeries(read("IMOEX"))
    stability(imoex)
    fit(imoex)
    short = load_settings("short").models["short"]
    chains = {
        **{symbol: MappedSeries(read(symbol)) for symbol in SERIES[1:]},
        "simulated": MappedSeries(simulate_market(4000).bars),
        "IMOEX, short": MappedSeries(imoex.bars, short.features, short.map),
        **{
            f"IMOEX, {name}": MappedSeries(imoex.bars, FeatureSettings(lags=0, indicators=listed))
            for name, listed in OWN_LISTS.items()
        },
        **{
            f"IMOEX, {rows}×{cols}": MappedSeries(imoex.bars, settings=MapSettings(rows, cols))
            for rows, cols in ((3, 3), (6, 12), (40, 30))
        },
    }
    rows = [
        behaviour("IMOEX from 2005", imoex, "2005"),
        behaviour("IMOEX to 2004", imoex, None, "2004"),
    ]
    rows += [behaviour(name, chain) for name, chain in chains.items()]
    print_table(
        "Steps and zones. Rise and fall are true above and below the 50-day average; quiet and "
        "turbulent, below and above the usual volatility. These are the cells' names, before the "
        "rule that corrects a false one",
        rows,
    )
    speed(imoex)


if __name__ == "__main__":
    main()
