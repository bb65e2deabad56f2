"""The map as the coordinates of an SVG picture, with one symbol's trail or a desk's symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from kohmap.model.zones import ZONES, borders

from ..card import Visit
from ..language import fmt
from ..names import name_of
from .labels import Box, Dot, Label, Labeller

Shape = tuple[int, int]

LEFT, WIDTH = 18, 382
_MOST_CELLS = 36
"""Along a side. A finer grid is drawn at this many, to keep the page small."""
_LONGEST_NAME = 12
_MOST_NAMES = 8
"""Beside one dot."""
_ZONE_LETTER, _ZONE_LINE = 6.6, 11


@dataclass(frozen=True)
class Place:
    """A symbol's cell, on its own grid."""

    symbol: str
    row: int
    col: int
    shape: Shape
    stale: bool


@dataclass(frozen=True)
class Patch:
    """Neighbouring cells of one row and one colour, in cells."""

    row: int
    col: int
    cols: int
    colour: str


@dataclass(frozen=True)
class ZoneName:
    lines: Sequence[str]
    box: Box


@dataclass(frozen=True)
class Ground:
    """What the marks lie on."""

    shape: Shape
    colours: Sequence[str]
    """Of each cell, row by row."""
    zoned: bool

    @property
    def frame(self) -> Box:
        rows, cols = self.shape
        return Box(LEFT, 0, LEFT + WIDTH, round(WIDTH * min(max(rows / cols, 0.6), 1) * 0.92))

    @property
    def drawn_shape(self) -> Shape:
        return min(self.shape[0], _MOST_CELLS), min(self.shape[1], _MOST_CELLS)

    @property
    def patches(self) -> list[Patch]:
        rows, cols = (
            ((np.arange(drawn) + 0.5) * side / drawn).astype(int)
            for drawn, side in zip(self.drawn_shape, self.shape, strict=True)
        )
        patches = []
        for row, colours in enumerate(np.reshape(self.colours, self.shape)[np.ix_(rows, cols)]):
            col = 0
            for colour, run in groupby(colours.tolist()):
                patches.append(Patch(row, col, len([*run]), colour))
                col += patches[-1].cols
        return patches

    @property
    def zones(self) -> dict[str, Box]:
        """The zones that this grid has."""
        if not self.zoned:
            return {}
        (rows, cols), (down, across) = self.shape, borders(self.shape)
        tops = pairwise(self.frame.bottom * row / rows for row in (0, *down, rows))
        lefts = [*pairwise(LEFT + WIDTH * col / cols for col in (0, *across, cols))]
        boxes = (Box(left, top, right, bottom) for top, bottom in tops for left, right in lefts)
        named = zip(ZONES, boxes, strict=True)
        return {zone: b for zone, b in named if b.left < b.right and b.top < b.bottom}

    def point(self, row: int, col: int, shape: Shape) -> tuple[float, float]:
        """Anchors make a place the same share of the way across any grid."""
        return LEFT + WIDTH * (col + 0.5) / shape[1], self.frame.bottom * (row + 0.5) / shape[0]


@dataclass(frozen=True)
class MapPicture:
    title: str
    reading: str
    ground: Ground
    names: Sequence[ZoneName]
    dots: Sequence[Dot]
    labels: Sequence[Label]
    joined: bool
    """Whether the dots are a trail."""


def trail_picture(
    title: str, reading: str, ground: Ground, trail: Sequence[Visit], dated: Sequence[Visit]
) -> MapPicture:
    """The dots grow towards the last day. Of `dated`, the first in each cell gets a label."""
    radii = [*np.linspace(1.8, 4.2, len(trail) - 1).tolist(), 7.5]
    dots = [
        Dot(*ground.point(visit.row, visit.col, ground.shape), radius)
        for visit, radius in zip(trail, radii, strict=True)
    ]
    along = [
        Dot(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), 1)
        for a, b in pairwise(dots)
        for share in np.linspace(0, 1, 12)
    ]
    names, labeller = _zone_names(ground, [*dots, *along])
    labelled = set()
    for visit in dated:
        if (visit.row, visit.col) not in labelled:
            labelled.add((visit.row, visit.col))
            labeller.add(dots[trail.index(visit)], [fmt(visit.date, "d MMM").rstrip(".")])
    return MapPicture(title, reading, ground, names, dots, labeller.labels, joined=True)


def desk_picture(title: str, reading: str, ground: Ground, places: Sequence[Place]) -> MapPicture:
    """Symbols that share a place share a dot, which counts them."""
    together: dict[tuple[int, int], list[Place]] = {}
    rows, cols = shape = min(ground.shape[0], 20), min(ground.shape[1], 20)
    for place in sorted(places, key=lambda place: place.stale):
        row, col = (place.row + 0.5) / place.shape[0], (place.col + 0.5) / place.shape[1]
        together.setdefault((int(row * rows), int(col * cols)), []).append(place)
    groups = sorted(together.items(), key=lambda item: (item[1][0].stale, -len(item[1])))
    dots = [
        Dot(*ground.point(*cell, shape), 8.5, fmt(len(group)), group[0].stale)
        if len(group) > 1
        else Dot(*ground.point(*cell, shape), 5.5, "", group[0].stale)
        for cell, group in groups
    ]
    names, labeller = _zone_names(ground, dots)
    labeller.rivals = dots
    most = _MOST_NAMES if len(places) <= 2 * _MOST_NAMES else 2
    for dot, (_, group) in zip(dots, groups, strict=True):
        symbols = [_shortened(place.symbol) for place in group if place.stale == dot.hollow]
        symbols += [f"({_shortened(place.symbol)})" for place in group[len(symbols) :]]
        brief = [f"{symbols[0]} +{len(group) - 1}"]
        labeller.add(dot, *[symbols] * (len(group) <= most), *[brief] * (len(group) > 1))
    return MapPicture(title, reading, ground, names, dots, labeller.labels, joined=False)


def _zone_names(ground: Ground, dots: Sequence[Dot]) -> tuple[list[ZoneName], Labeller]:
    """Each zone's name, where in the zone it hides fewest dots; and the room that is left."""
    taken, names = [dot.box for dot in dots], []
    for zone, room in ground.zones.items():
        lines = name_of(zone).split()
        half, height = _ZONE_LETTER * max(map(len, lines)) / 2, _ZONE_LINE * len(lines)
        if 2 * half > room.right - room.left or height > room.bottom - room.top:
            continue
        x = (room.left + room.right) / 2
        tops = (room.top + 4, (room.top + room.bottom - height) / 2, room.bottom - height - 4)
        boxes = [Box(x - half, top, x + half, top + height) for top in tops]
        names.append(ZoneName(lines, min(boxes, key=lambda box: sum(map(box.overlaps, taken)))))
    frame = ground.frame
    inside = Box(frame.left + 2, frame.top + 2, frame.right - 2, frame.bottom - 2)
    return names, Labeller(inside, [*taken, *(name.box for name in names)])


def _shortened(symbol: str) -> str:
    return symbol if len(symbol) <= _LONGEST_NAME else f"{symbol[: _LONGEST_NAME - 1]}…"
