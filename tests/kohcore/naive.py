"""The Kohonen networks' formulas as plain float64 loops, to check the kernels against."""

import itertools
import math

import numpy as np


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def distances(x, weights, metric="euclidean"):
    """From one sample to each prototype."""
    if metric == "euclidean":
        return np.sqrt(np.nansum((x - weights) ** 2, axis=1))
    if metric == "manhattan":
        return np.nansum(np.abs(x - weights), axis=1)
    return 1 - (unit(weights) if metric == "cosine" else weights) @ unit(x)


def winners(samples, weights, metric="euclidean"):
    return np.array([distances(x, weights, metric).argmin() for x in samples])


def grid_distances(rows, cols, topology="rectangular", toroidal=False, grid_distance="euclidean"):
    """Between each two cells, from their centres on the plane."""
    hexagonal = topology == "hexagonal"
    height = math.sqrt(3) / 2 if hexagonal else 1
    centres = np.array(
        [(r * height, c + 0.5 * (r % 2) * hexagonal) for r in range(rows) for c in range(cols)]
    )
    wraps = itertools.product((-1, 0, 1), repeat=2) if toroidal else [(0, 0)]
    gaps = [centres[:, None] - centres + (r * rows * height, c * cols) for r, c in wraps]
    return np.linalg.norm(gaps, np.inf if grid_distance == "chebyshev" else 2, axis=-1).min(axis=0)


def pull(neighbourhood, distance, radius):
    z = distance / radius
    return {
        "gaussian": np.exp(-(z**2)),
        "cut_gaussian": np.exp(-(z**2)) * (z <= 2),
        "bubble": 1.0 * (z <= 1),
        "cosine": np.cos(np.pi * z / 2) * (z < 1),
        "mexican_hat": (1 - z**2) * np.exp(-(z**2)),
    }[neighbourhood]


def anchors(samples, points, sample_weight=None):
    """Each column's ridge regression on the last ones at each point, and the points."""
    points = points.reshape(-1, points.shape[-1])
    axes = points.shape[1]
    centred = samples - (mean := np.average(samples, axis=0, weights=sample_weight))
    covariance = np.cov(centred.T, aweights=sample_weight, ddof=0)
    ridge = np.diag(1e-3 * points.var(axis=0))
    slopes = np.linalg.solve(covariance[-axes:, -axes:] + ridge, covariance[-axes:, :-axes])
    return mean[:-axes] + (points - mean[-axes:]) @ slopes, points


def batch_epoch(samples, weights, pulls, metric="euclidean", sample_weight=None, anchored=None):
    """`pulls` holds h for each two cells, and `anchored` what `anchors` gives and the pull."""
    if metric in ("cosine", "dot"):
        samples = unit(samples)
    top, bottom = np.zeros((2, *weights.shape))
    mass = 0
    for i, x in enumerate(samples):
        h = pulls[distances(x, weights, metric).argmin()][:, None]
        h = h * (1 if sample_weight is None else sample_weight[i])
        top += h * np.nan_to_num(x)
        bottom += h * ~np.isnan(x)
        mass += h.mean()
    if anchored:
        (held, points), p = anchored[0], anchored[1] * mass
        learnt = slice(held.shape[1])
        return np.hstack([(top[:, learnt] + p * held) / (bottom[:, learnt] + p), points])
    return np.divide(top, bottom, out=weights.astype(float), where=bottom > 0)


def online(samples, weights, pulls_by_epoch, rates, metric="euclidean", confined=False):
    """Samples in their own order. `rates` holds the first and the last."""
    if metric in ("cosine", "dot"):
        samples = unit(samples)
    reached = np.vstack([samples, weights])
    alphas = iter(np.geomspace(*rates, len(pulls_by_epoch) * len(samples)))
    for pulls in pulls_by_epoch:
        for x in samples:
            h = pulls[distances(x, weights, metric).argmin()][:, None]
            weights = weights + next(alphas) * h * np.nan_to_num(x - weights)
            if confined:
                weights = weights.clip(reached.min(axis=0), reached.max(axis=0))
    return weights


def counterpropagation(pairs, start, epochs, alphas, betas, metric):
    """Returns the Kohonen and the Grossberg layer."""
    if metric == "dot":
        pairs = unit(pairs)
    w, v = start.copy(), start.copy()
    steps = epochs * len(pairs)
    for z, alpha, beta in zip(
        itertools.cycle(pairs), np.geomspace(*alphas, steps), np.geomspace(*betas, steps)
    ):
        k = distances(z, w, metric).argmin()
        w[k] += alpha * (z - w[k])
        v[k] += beta * (z - v[k])
    return w, v


def topographic_error(samples, weights, apart):
    """`apart` holds the grid distance of each two cells."""
    pairs = [np.argsort(distances(x, weights), kind="stable")[:2] for x in samples]
    return np.mean([apart[best, second] > 1.5 for best, second in pairs])
