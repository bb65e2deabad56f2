"""Sorts flats into price bands with a Kohonen layer that never sees a price.

    python examples/housing.py [--out housing.png]

The flats are generated below. They describe no real market.
"""

import argparse

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kohcore import KohonenLayer

BANDS = np.array(["cheap", "middle", "expensive"])


def generate_flats(count):
    """Ten parameters that follow from a flat's size and its district, and a price in millions."""
    random = np.random.default_rng(0)
    size, district = random.normal(size=(2, count))

    def near(value):
        return value + random.normal(0, 0.4, count)

    flats = pd.DataFrame(
        {
            "area": 58 * np.exp(0.35 * size),
            "rooms": (2.3 + 0.9 * near(size)).clip(1, 5).round(),
            "kitchen area": 10 * np.exp(0.25 * near(size)),
            "bathrooms": 1 + (near(size) > 0.8),
            "balconies": (1 + 0.6 * near(size)).clip(0, 3).round(),
            "km to the centre": 9 * np.exp(-0.5 * near(district)),
            "minutes to the metro": 12 * np.exp(-0.4 * near(district)),
            "ceiling height": 2.8 + 0.15 * near(district),
            "state of repair": (3 + near(district)).clip(1, 5).round(),
            "floor": random.integers(1, 17, count),
        }
    )
    return flats, 0.2 * flats["area"].to_numpy() * np.exp(0.3 * near(district))


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", default="housing.png", help="where to save the picture")
out = parser.parse_args().out

flats, prices = generate_flats(600)
train, test = slice(400), slice(400, None)
# Without scaling, the area in square metres would outweigh all the other parameters.
scaled = ((flats - flats[train].mean()) / flats[train].std()).to_numpy()
limits = np.quantile(prices[train], [1 / 3, 2 / 3])
bands = BANDS[limits.searchsorted(prices)]

# Prices come in only after training, to name each unit after the commonest band among its flats.
layer = KohonenLayer(units=20).fit(scaled[train]).label_cells(scaled[train], bands[train])
predicted = layer.classify(scaled[test])

print("Generated flats, 400 to train and 200 to test; prices in millions.")
print(pd.Series(prices[test]).groupby(predicted).agg(["count", "median"]).loc[BANDS].round(1))
right = (predicted == bands[test]).mean()
result = f"{right:.0%} of test flats are in the right band (chance: 33%)"
print(result)

figure = Figure(figsize=(11, 4.8), layout="constrained")
plan, spread = figure.subplots(1, 2)
for band, colour in zip(BANDS, ["#0072b2", "#e69f00", "#009e73"], strict=True):
    own = flats[test][predicted == band]
    plan.scatter(own["area"], own["km to the centre"], color=colour, label=f"predicted {band}")
plan.set(xlabel="area, m²", ylabel="km to the centre", title="Two of the ten parameters")
plan.legend()
spread.boxplot([prices[test][predicted == band] for band in BANDS], tick_labels=BANDS)
spread.hlines(limits, 0.5, 3.5, colors="grey", linestyles="dotted", label="limits of the bands")
spread.set(xlabel="band predicted", ylabel="price, millions", title="What the flats cost")
spread.legend()
figure.suptitle(f"Generated flats: {result}")
figure.savefig(out)
print(f"Saved {out}")
