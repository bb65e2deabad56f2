from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohmap.views.labels import Dot, MapLayout

LAYOUT = MapLayout((20, 20), zoned=True)


def dot(row, col):
    return Dot(*LAYOUT.point(row, col, LAYOUT.shape), 9)


def test_a_zones_name_makes_way_for_marks():
    free, marked = LAYOUT.zone_names([]), LAYOUT.zone_names([dot(0, 3).box])
    assert free[0].box.overlaps(dot(0, 3).box)
    assert not marked[0].box.overlaps(dot(0, 3).box)
    assert marked[1:] == free[1:]


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=40))
def test_a_trails_dates_cover_nothing_and_date_no_cell_twice(cells):
    dots = [dot(*cell) for cell in cells]
    names, labels = LAYOUT.label_trail(dots, dict.fromkeys(range(len(dots))[::-5], "2020-03-06"))
    assert labels or len(dots) > 5
    assert len({label.dot for label in labels}) == len(labels)
    boxes = [one.box for one in (*names, *labels)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(label.box.overlaps(one.box) for label in labels for one in dots)
    assert LAYOUT.place(dots[0].x, dots[0].y) == pytest.approx(cells[0], abs=1e-9)
