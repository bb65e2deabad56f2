"""Where words fit on a map: the dates of a trail, and the names of the zones."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from kohmap.model.zones import cell_zones

from ..cell import WEEK

_SIDES = {
    "middle right": (0, 1),
    "middle left": (0, -1),
    "bottom center": (1, 0),
    "top center": (-1, 0),
    "bottom right": (1, 1),
    "bottom left": (1, -1),
    "top right": (-1, 1),
    "top left": (-1, -1),
}
_DATE = np.array([0.05, 0.22])
"""A date's height and width, as shares of a phone's map."""
_ZONE_NAME = np.array([0.1, 0.2])
_LEADS = (0.06, 0.12)
"""How long the line from a cell to its date may be."""


@dataclass(frozen=True)
class Label:
    number: int
    """Of the day or the zone."""
    at: NDArray[np.float64]
    """The row and column at which it is pinned."""
    side: str
    """Of that point, as plotly names it."""


def place_dates(cells: NDArray[np.integer], shape: tuple[int, int]) -> list[Label]:
    """For both ends, and for every fifth day whose date covers none of the trail. No two dates
    overlap, and none leaves the map."""
    places = (np.column_stack(np.divmod(cells, shape[1])) + 0.5) / shape
    passed = np.vstack([places, (places[1:] + places[:-1]) / 2])
    last, taken = len(cells) - 1, np.empty((0, 2))
    labels: list[Label] = []
    for day in (last, 0, *range(last - WEEK, 0, -WEEK)):
        choices = []
        for lead, (side, way) in product(_LEADS, _SIDES.items()):
            end = places[day] + np.multiply(way, lead / np.hypot(*way))
            middle = end + _DATE / 2 * way
            inside = (np.abs(middle - 0.5) < 0.51 - _DATE / 2).all()
            if inside and not (np.abs(taken - middle) < _DATE).all(axis=1).any():
                covered = (np.abs(passed - middle) < _DATE / 2 + 0.02).all(axis=1).sum()
                choices.append((covered, middle, Label(day, end * shape - 0.5, side)))
        if choices and all(cells[day] != cells[label.number] for label in labels):
            covered, middle, label = min(choices, key=lambda choice: choice[0])
            if day in (0, last) or not covered:
                labels.append(label)
                taken = np.vstack([taken, middle])
    return labels


def place_zone_names(marks: NDArray[np.float64], shape: tuple[int, int]) -> list[Label]:
    """Each in the corner of its zone with the fewest marks, which are rows and columns."""
    zones, size = cell_zones(shape).reshape(shape), _ZONE_NAME * shape
    labels = []
    for zone in np.unique(zones).tolist():
        places = np.argwhere(zones == zone)
        first, last = places[0] - 0.5, places[-1] + 0.5
        corners = {
            side: np.where(np.greater(_SIDES[side], 0), first, last)
            for side in ("bottom right", "bottom left", "top right", "top left")
        }
        covered = {
            side: (np.abs(marks - at - size / 2 * _SIDES[side]) < size / 2 + 0.2).all(axis=1).sum()
            for side, at in corners.items()
        }
        side = min(covered, key=covered.__getitem__)
        labels.append(Label(zone, corners[side], side))
    return labels
