from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kohmap.views.labels import Dot, MapLayout
from tests.views.boxes import distance, overlap

LAYOUT = MapLayout((20, 20), zoned=True)


def dot(row, col, radius=9):
    return Dot(*LAYOUT.point(row, col, LAYOUT.shape), radius)


def test_a_zones_name_makes_way_for_marks():
    free, marked = LAYOUT.zone_names([]), LAYOUT.zone_names([dot(0, 3).box])
    assert overlap(free[0].box, dot(0, 3).box)
    assert not overlap(marked[0].box, dot(0, 3).box)
    assert marked[1:] == free[1:]


def test_a_zone_that_is_full_of_marks_has_no_name():
    crowd = [dot(*cell).box for cell in product(range(7), repeat=2)]
    assert LAYOUT.zone_names(crowd) == LAYOUT.zone_names([])[1:]


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param([(8, 4), (9, 3), (9, 4), (8, 3), (7, 2), (8, 3), (9, 2), (8, 2)], id="a knot"),
        pytest.param(
            [(16, 2), (16, 3), (15, 2), (16, 1), (17, 1), (17, 0), (18, 0)], id="a corner"
        ),
    ],
)
@pytest.mark.parametrize("text", ["9 Jun", "2026-06-09"])
def test_a_date_and_its_line_keep_clear_of_the_other_days(cells, text):
    *others, last = dots = [*(dot(*cell, 4) for cell in cells[:-1]), dot(*cells[-1])]
    _names, (label,) = LAYOUT.label_trail(dots, {len(others): text})
    assert distance(LAYOUT.frame, *label.box[:2]) == distance(LAYOUT.frame, *label.box[2:]) == 0
    assert all(distance(label.box, one.x, one.y) > one.radius + 6 for one in others)
    trail = np.vstack([np.linspace((a.x, a.y), (b.x, b.y)) for a, b in pairwise(dots)])
    line = np.linspace(label.start, label.pin)
    assert np.linalg.norm(trail[:, None] - line, axis=2).min() > 1
    assert label.dot == last


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=20))
def test_a_trails_dates_cover_nothing_and_date_no_cell_twice(cells):
    dots = [dot(*cell) for cell in cells]
    names, labels = LAYOUT.label_trail(dots, dict.fromkeys(range(len(dots))[::-5], "2020-03-06"))
    assert labels or len(dots) > 2
    assert len({label.dot for label in labels}) == len(labels)
    boxes = [one.box for one in (*names, *labels)]
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert not any(overlap(label.box, one.box) for label in labels for one in dots)
    assert LAYOUT.place(dots[0].x, dots[0].y) == pytest.approx(cells[0], abs=1e-9)
