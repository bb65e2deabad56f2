"""The screen and the bounds must never change an answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohcore._som.grid import Grid
from kohcore._som.search import EUCLIDEAN, EUCLIDEAN_WITH_GAPS, MANHATTAN, move_targets, search
from kohcore._som.winners import (
    Tracker,
    all_distances,
    find_winners,
    new_blocks,
    new_scratch,
    new_targets,
)

NORMS = [EUCLIDEAN, EUCLIDEAN_WITH_GAPS, MANHATTAN]


def points(random, count, features, kind):
    x = random.normal(size=(count, features))
    if kind == "ties":
        x = x.round()
    if kind == "far clusters":
        # Dot products in float32 cannot tell the points of one cluster apart.
        x += 1e4 * random.choice([-1, 1], size=(count, 1))
    if kind == "line":
        x = x[:, :1] * np.ones(features)
    return x.astype(np.float32)


problems = {
    "seed": st.integers(0, 2**31),
    "rows": st.integers(1, 150),
    "cells": st.integers(2, 130),
    "features": st.sampled_from([1, 2, 3, 13, 16, 17, 70]),
    "kind": st.sampled_from(["normal", "ties", "far clusters", "line"]),
    "norm": st.sampled_from([EUCLIDEAN, *NORMS]),
}


@given(**problems)
def test_the_search_agrees_with_all_distances(seed, rows, cells, features, kind, norm):
    random = np.random.default_rng(seed)
    samples, prototypes = (points(random, count, features, kind) for count in (rows, cells))
    if norm != EUCLIDEAN:
        samples[random.random(samples.shape) < 0.2] = np.nan
    gaps = np.nan_to_num(samples[:, None].astype(float) - prototypes)
    expected = np.linalg.norm(gaps, 1 if norm == MANHATTAN else 2, axis=2)
    np.testing.assert_allclose(all_distances(samples, prototypes, norm), expected, rtol=1e-5)

    found = find_winners(samples, prototypes, norm, with_runners_up=True)
    chosen = np.column_stack([found.winners, found.runners_up])
    np.testing.assert_allclose(
        np.take_along_axis(expected, chosen, 1), np.sort(expected)[:, :2], rtol=1e-6
    )
    if kind == "ties":
        np.testing.assert_array_equal(chosen, np.argsort(expected, kind="stable")[:, :2])


@pytest.mark.parametrize("with_runners_up", [False, True])
@given(**problems)
def test_bounds_change_no_answer(with_runners_up, seed, rows, cells, features, kind, norm):
    random = np.random.default_rng(seed)
    samples, prototypes = (points(random, count, features, kind) for count in (rows, cells))
    samples = samples[np.argsort(samples[:, 0])]
    if norm != EUCLIDEAN:
        samples[random.random(samples.shape) < 0.2] = np.nan
    blocks = new_blocks(samples, np.arange(rows), norm, with_runners_up, cells)
    targets = new_targets(prototypes, norm)
    for step in random.choice([0, 1e-7, 1e-3, 0.02, 0.3], 25):
        prototypes += step * random.normal(size=prototypes.shape)
        if random.random() < 0.3:
            prototypes[random.integers(cells)] = prototypes[random.integers(cells)]
        move_targets(targets, prototypes, norm)
        search(blocks, targets, new_scratch(cells), 0, len(blocks.values))
        fresh = find_winners(samples, prototypes, norm, with_runners_up)
        np.testing.assert_array_equal(blocks.winners[:rows], fresh.winners)
        np.testing.assert_array_equal(blocks.runners_up[:rows], fresh.runners_up)
        np.testing.assert_array_equal(blocks.distances[:rows], fresh.distances)


def test_bounds_hold_for_steps_that_are_tiny_beside_the_distance_travelled():
    samples = np.zeros((1, 1), np.float32)
    prototypes = np.array([[1.0], [1.001]], np.float32)
    blocks = new_blocks(samples, np.arange(1), EUCLIDEAN, False, 2)
    targets = new_targets(prototypes + np.float32([[0], [1e4]]), EUCLIDEAN)
    for _ in range(40):
        prototypes[1] -= 7e-5
        move_targets(targets, prototypes, EUCLIDEAN)
        search(blocks, targets, new_scratch(2), 0, 1)
        assert blocks.winners[0] == prototypes.argmin()


def test_bounds_skip_most_cells_when_prototypes_barely_move():
    random = np.random.default_rng(0)
    samples, prototypes = (np.sort(points(random, n, 3, "line"), axis=0) for n in (1600, 200))
    blocks = new_blocks(samples, np.arange(1600), EUCLIDEAN, True, 200)
    targets, scratch = new_targets(prototypes, EUCLIDEAN), new_scratch(200)
    assert search(blocks, targets, scratch, 0, 100) == 100 * 200
    move_targets(targets, prototypes + np.float32(1e-3), EUCLIDEAN)
    assert search(blocks, targets, scratch, 0, 100) < 100 * 20


@pytest.mark.parametrize("features", [2, 60])
def test_a_tracker_stays_right_through_regrouping_and_dropping_bounds(features):
    random = np.random.default_rng(1)
    samples, prototypes = (points(random, count, features, "normal") for count in (3001, 90))
    tracker = Tracker(samples, Grid(9, 10), EUCLIDEAN)
    for _ in range(35):
        prototypes += 0.05 * random.normal(size=prototypes.shape)
        expected = find_winners(samples, prototypes, EUCLIDEAN).winners
        np.testing.assert_array_equal(tracker.winners(prototypes), expected)
