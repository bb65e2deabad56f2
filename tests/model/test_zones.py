import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohmap.model.zones import ZONES, borders, cell_zones, days_in_zone, follow_zones


def names(places, shape=(20, 20)):
    cells = np.array([row * shape[1] + col for row, col in places], np.int16)
    return [ZONES[zone] for zone in follow_zones(cells, shape)]


def test_the_default_grid_has_its_borders_and_corners():
    assert borders((20, 20)) == ((7, 14), (7, 12))
    corners = cell_zones((20, 20))[[0, 19, 210, 380, 399]]
    expected = ["quiet-fall", "quiet-rise", "range", "turbulent-fall", "turbulent-rise"]
    assert [ZONES[zone] for zone in corners] == expected


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((3, 3), ZONES),
        ((1, 2), ("fall", "rise")),
        ((2, 1), ("quiet-range", "turbulent-range")),
    ],
)
def test_tiny_grids_keep_the_orientation(shape, expected):
    assert tuple(ZONES[zone] for zone in cell_zones(shape)) == expected


def test_a_zone_changes_only_past_the_margin():
    across = [(10, col) for col in (11, 12, 13, 12, 11, 10, 6, 5, 12)]
    assert names(across) == [*["range"] * 2, *["rise"] * 3, *["range"] * 2, "fall", "range"]
    assert names([(14, 9), (13, 9), (12, 9)]) == ["turbulent-range", "turbulent-range", "range"]


def test_no_day_is_named_against_its_own_figures():
    cells = np.array([0, 0, 6 * 20 + 6, 399, 399], np.int16)
    signs = np.array([[-1, -1], [1, 0], [-1, -1], [1, -1], [0, 1]], np.int8)
    found = [ZONES[zone] for zone in follow_zones(cells, (20, 20), signs=signs)]
    assert found == ["quiet-fall", "range", "range", "turbulent-range", "rise"]


@given(st.integers(1, 60), st.integers(1, 60))
def test_every_zone_of_a_grid_can_be_entered_from_every_other(rows, cols):
    zones = cell_zones((rows, cols))
    assert len(set(zones)) == min(rows, 3) * min(cols, 3)
    for before in set(zones.tolist()):
        for zone in set(zones.tolist()):
            cells = np.flatnonzero(zones == zone)
            assert zone in follow_zones(cells, (rows, cols), before)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99), st.integers(1, 99))
def test_days_get_the_same_zones_however_they_are_split(rows, cols, seed, split):
    steps = np.random.default_rng(seed).integers(-2, 3, (2, 100)).cumsum(axis=1)
    cells = steps[0] % rows * cols + steps[1] % cols
    zones = follow_zones(cells, (rows, cols))
    ages = days_in_zone(zones, None, 0)
    assert ages.tolist() == [age for _, run in groupby(zones) for age, _ in enumerate(run, 1)]
    before = int(zones[split - 1])
    assert (follow_zones(cells[split:], (rows, cols), before) == zones[split:]).all()
    assert (days_in_zone(zones[split:], before, ages[split - 1]) == ages[split:]).all()


def test_what_the_card_needs_imports_numpy_only():
    code = (
        "import sys, kohmap.model.axes, kohmap.model.zones, kohmap.features.scaling;"
        "print({'pandas', 'talib', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
