"""The map as the coordinates of an SVG picture, with one symbol's trail or a desk's symbols."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..card import Visit
from ..labels import Box, Dot, Label, Labeller, MapLayout, Point, ZoneName
from ..language import fmt
from ..map import MarketMap, Place, Shape, dated_days
from ..palette import level_colour

_MOST_CELLS = 36
"""Along a side. A finer grid is drawn at this many, to keep the page small."""
_LONGEST_NAME = 12
_MOST_NAMES = 8
"""Beside one dot."""
_FEW, _MOST_LABELS = 16, 12
"""Of a few symbols all are named; of more, only so many dots."""
_NEIGHBOURS, _APART = 5, 30
"""An outlier lies so far on average, about a cell and a half, from so many of its nearest."""
_HEAVIEST, _LIGHTEST = 10.0, 2.2
"""The radii of dots that are sized by weight."""
Marks = tuple[Sequence[ZoneName], Sequence[Dot], Sequence[Label]]


@dataclass(frozen=True)
class MapPicture:
    layout: MapLayout
    drawn_shape: Shape
    ground: str
    """The cells as SVG: a path for each stretch of one colour in a row."""
    names: Sequence[ZoneName]
    dots: Sequence[Dot]
    labels: Sequence[Label]

    @property
    def view(self) -> Box:
        """The map and its axes, with as much of the margin as its labels take."""
        frame = self.layout.frame
        left = min([0, *(label.box.left for label in self.labels)])
        bottom = max([frame.bottom + 17, *(label.box.bottom for label in self.labels)])
        return Box(left, 0, frame.right, bottom)


def picture(grid: MarketMap) -> MapPicture:
    layout = MapLayout(grid.shape, grid.zoned)
    drawn = min(grid.shape[0], _MOST_CELLS), min(grid.shape[1], _MOST_CELLS)
    marks = _trail_marks(layout, grid.trail) if grid.trail else _place_marks(layout, grid.places)
    return MapPicture(layout, drawn, _ground(grid, drawn), *marks)


def _ground(grid: MarketMap, drawn_shape: Shape) -> str:
    rows, cols = (
        ((np.arange(drawn) + 0.5) * side / drawn).astype(int)
        for drawn, side in zip(drawn_shape, grid.shape, strict=True)
    )
    paths = []
    for row, cells in enumerate((rows[:, None] * grid.shape[1] + cols).tolist()):
        col = 0
        for colour, run in groupby(level_colour(grid.levels[cell]) for cell in cells):
            # Each runs on under the next ones, or a printer would show the seams.
            count = len([*run])
            paths.append(f'<path d="M{col} {row}h{count + 1}v2H{col}" fill="{colour}"/>')
            col += count
    return "".join(paths)


def _trail_marks(layout: MapLayout, trail: Sequence[Visit]) -> Marks:
    """The dots grow towards the last day."""
    radii = [*np.linspace(1.8, 4.2, len(trail) - 1).tolist(), 7.5]
    dots = [
        Dot(*layout.point(visit.row, visit.col, layout.shape), radius)
        for visit, radius in zip(trail, radii, strict=True)
    ]
    texts = {day: fmt(trail[day].date, "d MMM").rstrip(".") for day in dated_days(trail)}
    names, labels = layout.label_trail(dots, texts)
    return names, dots, labels


def _place_marks(layout: MapLayout, places: Sequence[Place]) -> Marks:
    """Symbols that share a place share a dot, which counts them. An index is a ring."""
    rows, cols = shape = min(layout.shape[0], 20), min(layout.shape[1], 20)

    def point(place: Place) -> Point:
        row, col = (place.row + 0.5) / place.shape[0], (place.col + 0.5) / place.shape[1]
        return layout.point(int(row * rows), int(col * cols), shape)

    members = [place for place in places if not place.whole]
    members.sort(key=lambda place: (place.stale, not place.major, -place.weight))
    together: dict[Point, list[Place]] = {}
    for place in members:
        together.setdefault(point(place), []).append(place)
    heaviest = max((_weight(group) for group in together.values()), default=0)
    groups = {_dot(at, group, heaviest): group for at, group in together.items()}
    radii = {(dot.x, dot.y): dot.radius for dot in groups}
    rings = {
        Dot(*point(place), max(radii.get(point(place), 0) + 3, 7.5), ring=True): [place]
        for place in places
        if place.whole
    }
    dots = [*rings, *groups]
    names = layout.zone_names([dot.box for dot in dots])
    words = [*(name.box for name in names), *layout.axis_boxes]
    labeller = Labeller(layout.with_margin, dots, words)

    is_few, points = len(places) <= _FEW, [*map(point, places)]

    def isolation(dot: Dot) -> float:
        distances = sorted(math.dist((dot.x, dot.y), other) for other in points)
        return sum(distances[1 : _NEIGHBOURS + 1]) / _NEIGHBOURS

    outliers = [dot for dot in groups if is_few or isolation(dot) > _APART]
    outliers.sort(key=lambda dot: (dot.hollow, -isolation(dot)))
    wanted = [*rings, *(dot for dot in groups if groups[dot][0].major), *outliers]
    for dot in [*dict.fromkeys(wanted)][: None if is_few else _MOST_LABELS]:
        labeller.add(dot, *_wordings((rings | groups)[dot], _MOST_NAMES if is_few else 2))
    return names, dots, labeller.labels


def _weight(group: Sequence[Place]) -> float:
    return sum(place.weight for place in group)


def _dot(at: Point, group: Sequence[Place], heaviest: float) -> Dot:
    """Its area is its weight, if there are weights. It shows its count where that fits."""
    radius = 8.5 if len(group) > 1 else 5.5
    if heaviest:
        radius = max(_HEAVIEST * math.sqrt(_weight(group) / heaviest), _LIGHTEST)
    return Dot(*at, radius, fmt(len(group)) * (len(group) > 1 and radius > 6), group[0].stale)


def _wordings(group: Sequence[Place], most: int) -> list[list[str]]:
    """Fullest first: all the names, the major ones and a count, or one name and a count."""
    symbols = [
        f"({_shortened(one.symbol)})" if one.stale > group[0].stale else _shortened(one.symbol)
        for one in group
    ]
    counts = {len(group) * (len(group) <= most), sum(one.major for one in group), 1} - {0}
    return [
        [*symbols[: n - 1], symbols[n - 1] + f" +{len(group) - n}" * (n < len(group))]
        for n in sorted(counts, reverse=True)
    ]


def _shortened(symbol: str) -> str:
    return symbol if len(symbol) <= _LONGEST_NAME else f"{symbol[: _LONGEST_NAME - 1]}…"
