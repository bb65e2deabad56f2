"""Times kohcore.SOM beside other libraries, with each map's quality.

    pip install -r benchmarks/requirements.txt
    python benchmarks/som.py [WORD ...]     # only the tables whose titles hold a word

All use every core, the same grid and epochs, and the same first and final radius. Peers are handed
kohcore's PCA start for free; kohcore's time includes it, its checks and the final assignment.
"""

import argparse
import contextlib
import time
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from harness import best_time, print_table, real_series
from som_peers import BATCH_PEERS, ONLINE_PEERS, TrainingJob, installed

from kohcore import SOM
from kohcore._som.grid import Grid
from kohcore._som.pca import pca_prototypes
from kohmap.features.build import build_features
from kohmap.features.settings import FeatureSettings

EPOCHS = 20
# A peer that would take longer is timed on part of the job, unless its quality is the reference.
PATIENCE = 4.0


def imoex():
    bars = pd.read_csv(real_series("IMOEX"), index_col="date", parse_dates=True)
    features = build_features(bars, {}, FeatureSettings())
    return features.samples[features.first_row :]


def clusters(rows, features):
    """Thirty round clusters, as wide as their centres are scattered."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((30, features), np.float32)
    return centres[random.integers(30, size=rows)] + noise(rows, features)


def noise(rows, features):
    """No structure at all: the worst case for distance bounds."""
    return np.random.default_rng(1).standard_normal((rows, features), np.float32)


@dataclass
class Case:
    mode: str
    data: str
    make: object
    rows: int
    cols: int

    @cached_property
    def job(self):
        samples, grid = self.make(), Grid(self.rows, self.cols)
        start = pca_prototypes(samples, np.ones(len(samples)), grid).reshape(
            self.rows, self.cols, -1
        )
        return TrainingJob(samples, start, EPOCHS, max(self.rows, self.cols) / 3, 1.4)

    @property
    def title(self):
        return f"{self.mode}, {self.data}, {self.rows}×{self.cols} map"


CASES = [
    Case("batch", "IMOEX", imoex, 20, 20),
    Case("batch", "IMOEX", imoex, 50, 50),
    Case("batch", "500,000×32 clusters", lambda: clusters(500_000, 32), 20, 20),
    Case("batch", "50,000×32 noise", lambda: noise(50_000, 32), 20, 20),
    Case("batch", "100,000×3 noise", lambda: noise(100_000, 3), 16, 16),
    Case("batch", "5,000×256 clusters", lambda: clusters(5_000, 256), 15, 25),
    Case("batch", "20,000×7 clusters", lambda: clusters(20_000, 7), 3, 41),
    Case("batch", "500×5 clusters", lambda: clusters(500, 5), 10, 10),
    Case("online", "IMOEX", imoex, 20, 20),
    Case("online", "IMOEX", imoex, 50, 50),
    Case("online", "5,000×64 clusters", lambda: clusters(5_000, 64), 15, 25),
]


def quality(samples, prototypes):
    """Both errors, by plain NumPy, on at most 20,000 rows."""
    cols = prototypes.shape[1]
    x = samples[:: -(-len(samples) // 20_000)].astype(float)
    w = prototypes.reshape(-1, x.shape[1]).astype(float)
    squares = (x * x).sum(1)[:, None] - 2 * x @ w.T + (w * w).sum(1)
    best, second = np.argpartition(squares, 1, axis=1)[:, :2].T
    steps = np.maximum(abs(best // cols - second // cols), abs(best % cols - second % cols))
    return {"QE": np.sqrt(squares.min(1).clip(0)).mean(), "TE": (steps > 1).mean()}


def timed(train, job, seconds=2.0):
    """The best of as many runs as fit in the time, and the map."""
    once, prototypes = best_time(lambda: train(job), 1)
    if repeats := min(30, int(seconds / once)):
        once = min(once, best_time(lambda: train(job), repeats)[0])
    return once, prototypes


def estimate(train, job):
    """The whole job's time, from 2 and 6 epochs on enough rows to swamp the costs of a call."""
    rows = min(1000, len(job.samples))
    while (short := timed(train, job.part(rows, 2), 0)[0]) < 0.2 and rows < len(job.samples):
        rows = min(3 * rows, len(job.samples))
    long = timed(train, job.part(rows, 6), 0)[0]
    # A hiccup in the short run must not make a slow peer look quick enough to run in full.
    per_epoch = max((long - short) / 4, long / 12)
    return (short + (job.epochs - 2) * per_epoch) * len(job.samples) / rows, rows


def time_peer(name, train, job):
    train(job.part(100, 2))  # Compiles, where the peer does.
    if name != "XPySom":
        seconds, rows = estimate(train, job)
        if seconds > PATIENCE:
            note = f"estimated from {rows:,} rows, 6 epochs"
            return {"library": name, "seconds": seconds, "note": note}
    seconds, prototypes = timed(train, job, seconds=1.0)
    return {"library": name, "seconds": seconds, **quality(job.samples, prototypes)}


def multiply_rate():
    """Floating-point operations a second in a large float32 matrix product."""
    square = noise(2048, 2048)
    return 2 * 2048**3 / best_time(lambda: square @ square)[0]


def run(case, peers, rate):
    def ours(job):
        som = SOM(case.rows, case.cols, job.epochs, case.mode).fit(job.samples)
        return som.weights_.reshape(job.start.shape)

    job = case.job
    ours(job.part(100, 2))
    time.sleep(0.3)  # Lets the threads of BLAS and OpenMP stop spinning.
    seconds, prototypes = timed(ours, job)
    table = [{"library": "kohcore", "seconds": seconds, **quality(job.samples, prototypes)}]
    table += [time_peer(name, train, job) for name, train in peers.items()]
    for row in table:
        row |= {"times ours": row["seconds"] / seconds, "note": row.pop("note", "")}
    columns = ["library", "seconds", "times ours", "QE", "TE", "note"]
    rows, features = job.samples.shape
    print_table(f"{case.title} ({rows:,}×{features})", pd.DataFrame(table, columns=columns))

    summary = {"case": case.title, "seconds": seconds}
    # The operations of finding every winner by brute force, and nothing else.
    summary["of matmul rate"] = 2 * job.work * job.start.size / seconds / rate
    if peers:
        fastest = min(table[1:], key=lambda row: row["seconds"])
        summary |= {"fastest peer": fastest["library"], "times ours": fastest["times ours"]}
    for row in table:
        if row["library"] == "MiniSom":
            summary["MiniSom, times ours"] = row["times ours"]
        if row["library"] == "XPySom":
            summary["QE / XPySom's"] = table[0]["QE"] / row["QE"]
            summary["TE − XPySom's"] = table[0]["TE"] - row["TE"]
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run only the tables whose titles hold one")
    words = parser.parse_args().words or [""]
    warnings.filterwarnings("ignore", module="xpysom|minisom")
    peers = {"batch": installed(BATCH_PEERS), "online": installed(ONLINE_PEERS)}
    rate = multiply_rate()
    print(f"Matrix multiply: {rate / 1e9:.0f} GFLOP/s")
    summary = []
    for case in CASES:
        if any(word in case.title for word in words):
            # Without real data the harness says so and exits, but the generated cases can run.
            with contextlib.suppress(SystemExit):
                summary.append(run(case, peers[case.mode], rate))
    print_table("Summary", summary)


if __name__ == "__main__":
    main()
