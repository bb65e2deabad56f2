"""Tells three species of iris apart, with a Kohonen layer and with a PNN.

    python examples/iris.py [--out iris.png]

The flowers are Edgar Anderson's, published by R. A. Fisher in 1936; scikit-learn ships them.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from kohcore import PNN, KohonenLayer

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", default="iris.png", help="where to save the picture")
out = parser.parse_args().out

iris = load_iris()
flowers, species = iris.data, iris.target
# The file is sorted by species: unshuffled, the test would hold one that training never saw.
train, test = np.split(np.random.default_rng(0).permutation(150), [100])

# The layer learns without the species. They only name its units afterwards.
layer = KohonenLayer(units=9).fit(flowers[train]).label_cells(flowers[train], species[train])
pnn = PNN(sigma="search", unit_length=True).fit(flowers[train], species[train])
predictions = {"Kohonen layer": layer.classify(flowers[test]), "PNN": pnn.predict(flowers[test])}

figure = Figure(figsize=(11, 4.8), layout="constrained")
panels = figure.subplots(1, 2, sharex=True, sharey=True)
petals = flowers[:, 2:]
for panel, (name, predicted) in zip(panels, predictions.items(), strict=True):
    wrong = predicted != species[test]
    result = f"{name}: {(~wrong).sum()} of {len(test)} test flowers right"
    print(result)
    for kind, colour in enumerate(["#0072b2", "#e69f00", "#009e73"]):
        panel.scatter(*petals[train][species[train] == kind].T, color=colour, s=10, alpha=0.3)
        label = f"predicted {iris.target_names[kind]}"
        panel.scatter(*petals[test][predicted == kind].T, color=colour, label=label)
    panel.scatter(*petals[test][wrong].T, s=170, c="none", edgecolors="black", label="wrong")
    panel.set(title=result, xlabel=iris.feature_names[2])
print(f"Leave-one-out chose σ = {pnn.sigma_:.3f} for the unit-length flowers.")

panels[0].scatter(*layer.weights_[:, 2:].T, marker="x", color="black", label="prototype")
panels[0].set(ylabel=iris.feature_names[3])
panels[0].legend()
figure.suptitle("Iris: small dots are the 100 training flowers, large ones the 50 test flowers")
figure.savefig(out)
print(f"Saved {out}")
