"""The kernel that finds each sample's winner and runner-up, for blocks of sixteen samples.

The answer is defined by float32 distances summed feature by feature; a tie goes to the lower cell.
Two filters spare most of those sums, and neither can change the answer:

- Bounds, after Elkan (2003). For each block and cell, `slack` is a lower bound on how much farther
  the cell is than the sample's reach: the distance to its winner, or runner-up if that is wanted.
  A cell is skipped until its own travel and the growth of the reach have used up its slack. Both
  are running totals, and the slack is stored with their values of that time added. So a search
  only reads the bounds of the cells that it skips.
- A screen by dot products, which take half the time of differences. They lose digits far from the
  origin, so every cell within their rounding error of the best goes on to the exact sum.
"""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.simd import (
    LANES,
    absolute,
    greater,
    if_less,
    least,
    lesser,
    load,
    lowest_bit,
    multiply_add,
    nan_to_zero,
    not_above,
    splat,
    sqrt,
    store,
    store_int32,
)
from ..jit import Floats32, Ints32, Ints64, jit, jit_exact, jit_inline

EUCLIDEAN, EUCLIDEAN_WITH_GAPS, MANHATTAN = range(3)
"""Norms. The last two leave out the features that a sample lacks."""

LARGEST_VALUE = 1e15
"""Larger values could overflow a float32 sum of squares."""

# With fewer candidates than this, too many pass the screen for it to save time.
_SCREEN_FROM = 32
# Factors that outweigh the rounding of a few float32 operations, so that a bound stays a bound.
_UP, _DOWN = np.float32(1 + 2**-21), np.float32(1 - 2**-21)


class Blocks(NamedTuple):
    """Samples laid out for the search, and its latest answer. The arrays run in block order."""

    values: Floats32  # (blocks, features, LANES)
    winners: Ints32
    runners_up: Ints32
    distances: Floats32
    reach: Floats32
    grown: Floats32  # by block: the sum over all searches of the most that a reach grew
    slack: Floats32  # (blocks, padded cells), or (blocks, 0) to search without bounds
    norm: int
    with_runners_up: bool


class Targets(NamedTuple):
    """Prototypes laid out for the search."""

    prototypes: Floats32
    half_squares: Floats32  # |w|² / 2
    moved: Floats32  # the distance that each has moved since the last search; padded
    travelled: Floats32  # the sum of all its moves, rounded up; padded


class Scratch(NamedTuple):
    """One thread's working memory."""

    candidates: Ints64  # (cells + 3)
    finalists: Ints64  # (cells + 3)
    closeness: Floats32  # (cells + 3, LANES)
    sums: Floats32  # (cells + 3, LANES)


@jit_exact
def fill_blocks(samples: Floats32, order: Ints64, values: Floats32) -> None:
    """Transposes the samples into blocks, in this order. The last one fills the spare lanes."""
    for block in range(values.shape[0]):
        for lane in range(LANES):
            place = block * LANES + lane
            row = order[place if place < order.size else order.size - 1]
            for feature in range(values.shape[1]):
                values[block, feature, lane] = samples[row, feature]


@jit
def move_targets(targets: Targets, prototypes: Floats32, norm: int) -> None:
    """Puts new prototypes in place of the old, noting how far each has moved."""
    old, half_squares, moved, travelled = targets
    for cell in range(prototypes.shape[0]):
        square = 0.0
        path = 0.0
        for feature in range(prototypes.shape[1]):
            value = np.float64(prototypes[cell, feature])
            step = value - old[cell, feature]
            square += value * value
            path += abs(step) if norm == MANHATTAN else step * step
            old[cell, feature] = value
        half_squares[cell] = square / 2
        moved[cell] = path if norm == MANHATTAN else np.sqrt(path)
    for cell in range(prototypes.shape[0]):
        travelled[cell] = (travelled[cell] + moved[cell]) * _UP


@jit_inline
def _screen(
    values: Floats32, block: int, prototypes: Floats32, half_squares: Floats32,
    candidates: Ints64, count: int, closeness: Floats32,
) -> Any:  # fmt: skip
    """Writes x·w − |w|²/2 for each candidate, and returns the greatest."""
    features = values.shape[1]
    best = splat(-np.inf)
    # Four cells make eight AVX2 sums, enough to hide the latency of a multiply-add.
    for k in range(0, count, 4):
        cell0, cell1 = np.uintp(candidates[k]), np.uintp(candidates[k + 1])
        cell2, cell3 = np.uintp(candidates[k + 2]), np.uintp(candidates[k + 3])
        sum0, sum1 = splat(-half_squares[cell0]), splat(-half_squares[cell1])
        sum2, sum3 = splat(-half_squares[cell2]), splat(-half_squares[cell3])
        for feature in range(features):
            x = load(values, (block * features + feature) * LANES)
            sum0 = multiply_add(x, splat(prototypes[cell0, feature]), sum0)
            sum1 = multiply_add(x, splat(prototypes[cell1, feature]), sum1)
            sum2 = multiply_add(x, splat(prototypes[cell2, feature]), sum2)
            sum3 = multiply_add(x, splat(prototypes[cell3, feature]), sum3)
        store(closeness, k * LANES, sum0)
        store(closeness, (k + 1) * LANES, sum1)
        store(closeness, (k + 2) * LANES, sum2)
        store(closeness, (k + 3) * LANES, sum3)
        best = greater(best, greater(greater(sum0, sum1), greater(sum2, sum3)))
    return best


@jit_inline
def _sum_differences(
    values: Floats32, block: int, prototypes: Floats32, norm: int,
    finalists: Ints64, count: int, sums: Floats32,
) -> None:  # fmt: skip
    """Writes each finalist's squared Euclidean distance, or its Manhattan distance."""
    features = values.shape[1]
    for k in range(0, count, 2):
        cell0, cell1 = np.uintp(finalists[k]), np.uintp(finalists[k + 1])
        sum0 = sum1 = splat(0)
        for feature in range(features):
            x = load(values, (block * features + feature) * LANES)
            gap0 = x - splat(prototypes[cell0, feature])
            gap1 = x - splat(prototypes[cell1, feature])
            if norm != EUCLIDEAN:
                gap0, gap1 = nan_to_zero(gap0), nan_to_zero(gap1)
            if norm == MANHATTAN:
                sum0, sum1 = sum0 + absolute(gap0), sum1 + absolute(gap1)
            else:
                sum0, sum1 = multiply_add(gap0, gap0, sum0), multiply_add(gap1, gap1, sum1)
        store(sums, k * LANES, sum0)
        store(sums, (k + 1) * LANES, sum1)


@jit_exact
def search(blocks: Blocks, targets: Targets, scratch: Scratch, start: int, stop: int) -> int:
    """Brings these blocks' answers up to date. Returns the number of candidates it looked at."""
    values, winners, runners_up, distances, reach, grown, slack, norm, with_runners_up = blocks
    prototypes, half_squares, moved, travelled = targets
    candidates, finalists, closeness, sums = scratch
    cells, features = prototypes.shape
    width = slack.shape[1]
    # Four times the worst relative error of a float32 sum over the features.
    error = (features + 4) * 2.0**-22
    largest = np.float32(0)
    for cell in range(cells):
        candidates[cell] = cell
        if half_squares[cell] > largest:
            largest = half_squares[cell]
    looked_at = 0

    for block in range(start, stop):
        first = block * LANES
        count = cells
        old_reach = load(reach, first)
        if width:
            # The reach can have grown only as far as the cells that set it have moved.
            growth = np.float32(0)
            for place in range(first, first + LANES):
                step = moved[np.uintp(winners[place])]
                other = moved[np.uintp(runners_up[place])]
                step = other if other > step else step
                growth = step if step > growth else growth
            allowance = growth + error * (growth - least(splat(0) - old_reach)) + 1e-18
            limit = splat((grown[block] + allowance) * _UP)
            count = 0
            stirred = grown[block] == 0  # as before the first search
            # Sixty-four cells to a word, since the end of each loop over bits is mispredicted.
            for word in range(0, width, 64):
                bits = 0
                for base in range(word, word + 64, LANES):
                    if base < width:
                        left = load(slack, block * width + base) - load(travelled, base)
                        bits |= not_above(left, limit) << (base - word)
                if cells - word < 64:
                    bits &= (1 << (cells - word)) - 1
                while bits:
                    cell = word + lowest_bit(bits)
                    candidates[np.uintp(count)] = cell
                    count += 1
                    stirred |= moved[np.uintp(cell)] > 0
                    bits &= bits - 1
            if not stirred:
                continue  # no candidate has moved, so the answer stands
        looked_at += count

        screened = norm == EUCLIDEAN and count >= _SCREEN_FROM
        square = doubt = cutoff = splat(0)
        if screened:
            for k in range(count, count + 3):
                candidates[k] = candidates[count - 1]
            cutoff = _screen(values, block, prototypes, half_squares, candidates, count, closeness)
            if with_runners_up:
                best = cutoff = splat(-np.inf)
                for k in range(count):
                    value = load(closeness, k * LANES)
                    cutoff = greater(cutoff, lesser(best, value))
                    best = greater(best, value)
            for feature in range(features):
                x = load(values, (block * features + feature) * LANES)
                square = multiply_add(x, x, square)
            doubt = multiply_add(square + splat(2 * largest), splat(error), splat(1e-36))
            cutoff = cutoff - doubt
        left_in = 0
        for k in range(count):
            finalists[np.uintp(left_in)] = candidates[k]
            left_in += not screened or not_above(cutoff, load(closeness, k * LANES)) != 0
        finalists[left_in] = finalists[left_in - 1]

        _sum_differences(values, block, prototypes, norm, finalists, left_in, sums)
        best = second = splat(np.inf)
        winner = runner_up = splat(finalists[0])
        for k in range(left_in):
            value, number = load(sums, k * LANES), splat(finalists[k])
            runner_up = if_less(value, best, winner, if_less(value, second, number, runner_up))
            winner = if_less(value, best, number, winner)
            second = lesser(second, greater(best, value))
            best = lesser(value, best)
        within_reach = second if with_runners_up else best
        if norm != MANHATTAN:
            best, second = sqrt(best), sqrt(second)
        if not with_runners_up:
            second, runner_up = best, winner
        store_int32(winners, first, winner)
        store_int32(runners_up, first, runner_up)
        store(distances, first, best)
        store(reach, first, second)

        if width:
            growth = -least(old_reach - second)
            grown[block] = so_far = (grown[block] + growth + error * abs(growth)) * _UP
            square = square - doubt
            for k in range(count):
                if screened:
                    value = multiply_add(load(closeness, k * LANES), splat(-2), square)
                    value = greater(value, splat(0))
                else:
                    value = load(sums, k * LANES)
                if not_above(value, within_reach):
                    continue  # it has no slack to note, and its old bound still holds
                if norm != MANHATTAN:
                    value = sqrt(value)
                cell = candidates[k]
                gap = least(value * splat(1 - error) - second)
                slack[block, np.uintp(cell)] = gap + (so_far + travelled[np.uintp(cell)]) * _DOWN
    return looked_at


@jit_exact
def measure(
    values: Floats32, prototypes: Floats32, norm: int, scratch: Scratch, distances: Floats32
) -> None:
    """Writes the distance from every lane of every block to every prototype."""
    cells, sums, finalists = prototypes.shape[0], scratch.sums, scratch.finalists
    for cell in range(cells):
        finalists[cell] = finalists[cell + 1] = cell
    for block in range(values.shape[0]):
        _sum_differences(values, block, prototypes, norm, finalists, cells, sums)
        for lane in range(LANES):
            for cell in range(cells):
                total = sums[cell, lane]
                distances[block * LANES + lane, cell] = (
                    total if norm == MANHATTAN else np.sqrt(total)
                )
