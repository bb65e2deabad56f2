"""Times PNN.predict_proba beside scipy's cdist plus logsumexp, and checks that they agree.

python benchmarks/pnn.py
"""

import sys

import numpy as np
from harness import best_time, print_table
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from kohcore import PNN
from kohcore.threads import thread_count

TARGET, TOLERANCE = 12, 1e-4

# name, patterns, queries, features, classes, σ, offset of all data, further offset of the queries
CASES = [
    ("market-sized", 7000, 2000, 13, 3, 1.2, 0, 0),
    ("many patterns", 200_000, 100, 32, 5, 2.0, 0, 0),
    ("many queries", 150, 100_000, 4, 3, 0.5, 0, 0),
    ("two features", 20_000, 1000, 2, 2, 0.1, 0, 0),
    ("wide", 3001, 1003, 257, 10, 6.0, 0, 0),
    ("many classes", 5000, 2000, 20, 100, 1.5, 0, 0),
    ("small σ", 7000, 2000, 13, 3, 0.1, 0, 0),
    ("tiny σ", 7000, 2000, 13, 3, 1e-4, 0, 0),
    ("far queries", 7000, 2000, 13, 3, 1.2, 0, 1000),
    ("offset 1e9", 7000, 2000, 13, 3, 1.2, 1e9, 0),
]


def scipy_proba(by_class, queries, sigma):
    """A class at a time and in blocks that suit the cache, which is scipy's faster way."""
    step = max(1, 200_000 // max(len(patterns) for patterns in by_class))
    logs = np.empty((len(queries), len(by_class)))
    for start in range(0, len(queries), step):
        for label, patterns in enumerate(by_class):
            distances = cdist(queries[start : start + step], patterns, "sqeuclidean")
            distances *= -1 / sigma**2
            logs[start : start + step, label] = logsumexp(distances, axis=1)
    return np.exp(logs - logsumexp(logs, axis=1, keepdims=True))


def measure(name, patterns, queries, features, classes, sigma, offset, away):
    random = np.random.default_rng(0)
    means = random.normal(0, 0.5, (classes, features)) + offset
    labels = random.integers(classes, size=patterns)
    data = means[labels] + random.normal(size=(patterns, features))
    asked = means[random.integers(classes, size=queries)] + random.normal(size=(queries, features))
    asked += away
    by_class = [data[labels == label] for label in range(classes)]

    model = PNN(sigma).fit(data, labels)
    model.predict_proba(asked[:1])
    theirs, expected = best_time(lambda: scipy_proba(by_class, asked, sigma), 3)
    ours, found = best_time(lambda: model.predict_proba(asked), 40)
    return {
        "case": name,
        "patterns×queries×features": f"{patterns}×{queries}×{features}",
        "classes": classes,
        "σ": sigma,
        "scipy ms": theirs * 1000,
        "kohcore ms": ours * 1000,
        "times faster": theirs / ours,
        "greatest difference": np.abs(found - expected).max(),
    }


if __name__ == "__main__":
    # Until a large array has been freed, glibc maps each of scipy's temporaries afresh, which
    # would double its time in the first cases.
    np.ones(3_000_000)
    rows = [measure(*case) for case in CASES]
    print_table(f"predict_proba on generated data, {thread_count()} threads", rows)
    missed = [
        row["case"]
        for row in rows
        if row["times faster"] < TARGET or not row["greatest difference"] <= TOLERANCE
    ]
    if missed:
        sys.exit(f"Under {TARGET} times faster, or off by more than {TOLERANCE}: {missed}")
