"""What batch and online training share: the training set, the schedule and the run of epochs."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._runtime.simd import LANES, aligned_zeros, padded
from ..jit import Floats32, Floats64, Ints32, Ints64
from .anchors import Anchors
from .batch import BatchUpdate
from .grid import Grid, falling_radii
from .online import COSINE, DOT, LEAST_SHARE, Pulls, Tiles, present
from .search import fill_blocks
from .space import Samples, Space
from .winners import Tracker

Callback = Callable[[int, int], object]

# However few the epochs, the radius falls in at least this many steps.
_LEAST_STAGES = 20


@dataclass(frozen=True)
class TrainingSet:
    """Samples with weights above zero."""

    space: Space
    samples: Samples
    weights: Floats64

    @cached_property
    def filled(self) -> Floats32:
        """The samples, with each missing value replaced by its feature's mean."""
        values = self.samples.values
        if not self.samples.has_gaps:
            return values
        known = ~np.isnan(values)
        weights = self.weights[:, None] * known
        means = (np.nan_to_num(values) * weights).sum(axis=0) / weights.sum(axis=0)
        return np.where(known, values, means.astype(np.float32))

    def draw(self, count: int, random: np.random.RandomState) -> Ints64:
        """Rows in random order, each as often as its share of the weight, to within one."""
        order, ends = self._line
        marks = (np.arange(count) + random.uniform()) * (ends[-1] / count)
        return random.permutation(order[np.searchsorted(ends[:-1], marks, side="right")])

    @cached_property
    def epoch_length(self) -> int:
        """A weight counts as that many copies, unless the weights are all tiny or huge."""
        return round(float(np.clip(self.weights.sum(), len(self.weights), 10 * len(self.weights))))

    @cached_property
    def _line(self) -> tuple[Ints64, Floats64]:
        """The weights laid end to end, in an order that does not depend on that of the rows."""
        direction = np.random.default_rng(0).standard_normal(self.filled.shape[1])
        order = np.argsort(np.einsum("ij,j->i", self.filled, direction), kind="stable")
        return order, np.cumsum(self.weights[order])


@dataclass(frozen=True)
class Schedule:
    """The radius and the learning rate fall geometrically over the epochs."""

    epochs: int
    neighbourhood: str
    radius: float | None
    final_radius: float
    rate: float
    final_rate: float

    @classmethod
    def for_winner(cls, epochs: int, rate: float, final_rate: float) -> Self:
        """Only the winner learns: no other cell is within half a step of it."""
        return cls(epochs, "bubble", 0.5, 0.5, rate, final_rate)

    def radii(self, grid: Grid, epoch: int, stages: int = 1) -> Floats64:
        """The radius in each stage of an epoch. Past the last epoch it stays at the final one."""
        if epoch >= self.epochs:
            return np.full(stages, self.final_radius)
        radii = falling_radii(grid, self.radius, self.final_radius, self.epochs * stages)
        return radii[epoch * stages : (epoch + 1) * stages]

    def rates(self, epoch: int, steps: int) -> Floats64:
        """The rate at each step of an epoch. Past the last epoch it goes on falling."""
        done = (epoch * steps + np.arange(steps)) / max(1, self.epochs * steps - 1)
        rates: Floats64 = self.rate * np.exp(done * np.log(self.final_rate / self.rate))
        return rates


class Trainer(Protocol):
    prototypes: Floats32

    def run_epoch(self, epoch: int) -> None: ...


class Assigner:
    """Follows each training sample's cell as the prototypes move."""

    def __init__(self, data: TrainingSet, grid: Grid) -> None:
        self._space = data.space
        samples = data.space.searched_samples(data.samples)
        self._tracker = Tracker(samples, grid, data.space.norm(data.samples))

    def __call__(self, prototypes: Floats32) -> Ints32:
        return self._tracker.winners(self._space.searched_prototypes(prototypes))


class BatchTrainer:
    """Finds every sample's winner, then moves all prototypes at once."""

    def __init__(
        self, data: TrainingSet, prototypes: Floats32, grid: Grid, schedule: Schedule,
        assign: Assigner, anchors: Anchors | None,
    ) -> None:  # fmt: skip
        self.prototypes = prototypes
        self._grid, self._schedule, self._assign = grid, schedule, assign
        # Tiny weights times the faint pulls of far cells would vanish.
        weights = data.weights / 2 ** np.floor(np.log2(data.weights.max()))
        values, has_gaps = data.samples.values, data.samples.has_gaps
        self._update = BatchUpdate(values, weights, grid, schedule.neighbourhood, has_gaps, anchors)

    def run_epoch(self, epoch: int) -> None:
        (radius,) = self._schedule.radii(self._grid, epoch)
        self._update(self.prototypes, self._assign(self.prototypes), radius)


class OnlineTrainer:
    """Shows the samples one at a time. `order` and `winners` describe the latest epoch."""

    def __init__(
        self, data: TrainingSet, prototypes: Floats32, grid: Grid, schedule: Schedule,
        shuffler: np.random.RandomState | None,
    ) -> None:  # fmt: skip
        self.prototypes = prototypes
        self._data, self._grid, self._schedule, self._shuffler = data, grid, schedule, shuffler
        self._rule = {"cosine": COSINE, "dot": DOT}.get(
            data.space.metric, data.space.norm(data.samples)
        )
        numbers = np.arange(padded(grid.cells), dtype=np.float32)
        limits = np.empty((0, 0), np.float32)
        if schedule.neighbourhood == "mexican_hat":
            # The hat's brim pushes a prototype harder the farther it is, so it would never return.
            reached = np.vstack([data.filled, prototypes])
            limits = np.stack([reached.min(axis=0), reached.max(axis=0)])
        self._tiles = Tiles(
            aligned_zeros((len(numbers) // LANES, prototypes.shape[1], LANES), np.float32),
            numbers,
            np.where(numbers < grid.cells, 0, np.inf).astype(np.float32),
            aligned_zeros((len(numbers) + LANES,), np.float32),
            limits,
        )
        fill_blocks(prototypes, np.arange(grid.cells), self._tiles.values)
        self.order = np.arange(len(data.weights))
        self.winners = np.empty(data.epoch_length if shuffler else len(self.order), np.int32)

    def run_epoch(self, epoch: int) -> None:
        grid, schedule, steps = self._grid, self._schedule, len(self.winners)
        if self._shuffler:
            self.order = self._data.draw(steps, self._shuffler)
        rates = schedule.rates(epoch, steps)
        stages = -(-_LEAST_STAGES // schedule.epochs)
        for stage, radius in enumerate(schedule.radii(grid, epoch, stages)):
            pulls = grid.pulls(schedule.neighbourhood, radius)
            table = np.zeros(len(pulls) + LANES, np.float32)
            # Subnormal numbers would slow the kernel down.
            table[:-LANES] = np.where(np.abs(pulls) < LEAST_SHARE, 0, pulls)
            part = slice(stage * steps // stages, (stage + 1) * steps // stages)
            present(
                self._data.samples.values,
                self.order[part],
                rates[part],
                self._tiles,
                Pulls(table, grid.origins, grid.rows, grid.cols),
                self._rule,
                self.winners[part],
            )
        by_cell = self._tiles.values.transpose(0, 2, 1).reshape(-1, self.prototypes.shape[1])
        self.prototypes = by_cell[: grid.cells].copy()


def train(
    trainer: Trainer, assign: Assigner, epochs: int, max_epochs: int | None,
    callback: Callback | None,
) -> int:  # fmt: skip
    """Runs the epochs and, given `max_epochs`, more until one moves no sample to another cell.

    Returns the number of epochs run.
    """
    for epoch in range(max_epochs or epochs):
        # While the radius and rate are still large, a quiet epoch says nothing about the end.
        watched = max_epochs is not None and epoch >= epochs - 1
        before = assign(trainer.prototypes) if watched else None
        trainer.run_epoch(epoch)
        if callback is not None:
            callback(epoch + 1, max_epochs or epochs)
        if before is not None and np.array_equal(before, assign(trainer.prototypes)):
            return epoch + 1
    if max_epochs is not None:
        warnings.warn(
            f"Samples were still changing cell after {max_epochs} epochs: raise max_epochs.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return max_epochs or epochs
