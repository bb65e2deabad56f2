"""Lays training samples out for the PNN's kernel, and runs queries past them on all cores."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._runtime.simd import aligned_zeros, padded
from ..jit import Floats32, Floats64, Ints64
from ..threads import parallel_for
from .sums import CACHED_VALUES, PatternLayer, log_posteriors

_CHUNK_WORK = 20_000_000  # multiplications in a chunk of queries: about 2 ms
_CHUNK_VALUES = 100_000  # bounds a chunk's buffers
_FEW_PATTERNS = 64  # up to here float64 costs next to nothing


@dataclass(frozen=True)
class LabelledSamples:
    """The training samples of positive weight, sorted by class and then by row."""

    patterns: Floats64
    labels: Ints64
    weights: Floats64
    rows: Ints64
    classes: int
    centre: Floats64

    @classmethod
    def sort(cls, data: Floats64, labels: Ints64, weights: Floats64, classes: int) -> Self:
        rows = np.argsort(labels, kind="stable")
        rows = rows[weights[rows] > 0]
        patterns = np.ascontiguousarray(data[rows])
        # The centre only keeps float32 accurate, so the median of some rows is good enough.
        centre = np.median(patterns[:: len(rows) // 1000 + 1], axis=0)
        return cls(patterns, labels[rows], weights[rows], rows, classes, centre)

    @property
    def class_weights(self) -> Floats64:
        return np.bincount(self.labels, self.weights, self.classes).astype(np.float64)


def build_layer(samples: LabelledSamples, sigma: Floats64) -> PatternLayer:
    """The pattern layer for one bandwidth per feature."""
    count, features = samples.patterns.shape
    heaviest = np.zeros(samples.classes)
    np.maximum.at(heaviest, samples.labels, samples.weights)
    penalties = np.log(heaviest[samples.labels]) - np.log(samples.weights)

    # Any σ this small already means the nearest neighbour; a smaller one would overflow float64.
    extent = np.ptp(samples.patterns, axis=0)
    inverse_sigma = 1 / (sigma * max(1.0, float((extent * 1e-100 / sigma).max())))

    coordinates = features + bool(penalties.any())
    width = int(np.clip(CACHED_VALUES // coordinates // 32 * 32, 480, 2016))
    offsets = range(0, count, width)
    tiles = aligned_zeros((len(offsets), coordinates, min(width, padded(count))), np.float32)
    with np.errstate(over="ignore", divide="ignore"):
        for tile, start in zip(tiles, offsets, strict=True):
            part = samples.patterns[start : start + width]
            tile[:features, : len(part)] = ((part - samples.centre) * inverse_sigma).T
            tile[features:, : len(part)] = np.sqrt(penalties[start : start + width])
        log_heaviest = np.log(heaviest)

    edges = np.union1d([*offsets, count], np.flatnonzero(np.diff(samples.labels)) + 1)
    few = count <= _FEW_PATTERNS
    return PatternLayer(
        patterns=samples.patterns,
        rows=samples.rows,
        penalties=penalties,
        log_heaviest=log_heaviest,
        centre=samples.centre,
        inverse_sigma=inverse_sigma,
        tiles=tiles,
        runs=np.column_stack([edges[:-1], edges[1:], samples.labels[edges[:-1]]]),
        # All the patterns beyond the window together make less than 1e-5 of a sum.
        window=40.0 if few else 12 + math.log(count),
        tolerance=0.0 if few else 1e-4,
    )


def classify(
    layer: PatternLayer,
    queries: Floats32 | Floats64,
    log_factors: Floats64,
    *,
    prepare: Callable[[Floats64], Floats64] | None = None,
    held_out: tuple[Ints64, int] | None = None,
) -> Floats64:
    """Log posteriors, a row per query, in memory that does not grow beyond the result.

    `prepare` transforms each chunk of queries. `held_out` gives the queries' own training rows and
    the number of rows on each side of them whose patterns are left out too.
    """
    out = np.empty((len(queries), len(log_factors)))
    count, features = layer.patterns.shape

    def task(start: int, stop: int) -> None:
        # Always a copy, so that one compiled signature serves any type, order and write flag.
        chunk = np.array(queries[start:stop], np.float64, order="C")
        rows, purge = np.zeros(len(chunk), np.int64), -1
        if held_out:
            rows, purge = held_out[0][start:stop], held_out[1]
        chunk = prepare(chunk) if prepare else chunk
        log_posteriors(layer, chunk, rows, purge, log_factors, out[start:stop])

    # Enough queries to repay fetching each tile, yet several chunks for the threads to share.
    by_work = max(32, _CHUNK_WORK // (count * (features + 8)))
    by_memory = _CHUNK_VALUES // (features + len(log_factors))
    parallel_for(task, len(queries), max(4, min(by_work, by_memory, len(queries) // 4)))
    return out
