"""The map as the coordinates of an SVG picture, with one symbol's trail or a desk's symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..card import Visit
from ..labels import Dot, Label, MapLayout, ZoneName
from ..language import fmt
from ..map import MarketMap, Place, Shape, dated_days
from ..palette import level_colour

_MOST_CELLS = 36
"""Along a side. A finer grid is drawn at this many, to keep the page small."""
_LONGEST_NAME = 12
_MOST_NAMES = 8
"""Beside one dot."""


@dataclass(frozen=True)
class Patch:
    """Neighbouring cells of one row and one colour, in cells."""

    row: int
    col: int
    cols: int
    colour: str


Marks = tuple[Sequence[ZoneName], Sequence[Dot], Sequence[Label]]


@dataclass(frozen=True)
class MapPicture:
    layout: MapLayout
    drawn_shape: Shape
    patches: Sequence[Patch]
    names: Sequence[ZoneName]
    dots: Sequence[Dot]
    labels: Sequence[Label]


def picture(grid: MarketMap) -> MapPicture:
    layout = MapLayout(grid.shape, grid.zoned)
    drawn = min(grid.shape[0], _MOST_CELLS), min(grid.shape[1], _MOST_CELLS)
    marks = _trail_marks(layout, grid.trail) if grid.trail else _place_marks(layout, grid.places)
    return MapPicture(layout, drawn, _patches(grid, drawn), *marks)


def _patches(grid: MarketMap, drawn_shape: Shape) -> list[Patch]:
    rows, cols = (
        ((np.arange(drawn) + 0.5) * side / drawn).astype(int)
        for drawn, side in zip(drawn_shape, grid.shape, strict=True)
    )
    patches = []
    for row, cells in enumerate(rows[:, None] * grid.shape[1] + cols):
        col = 0
        for colour, run in groupby(level_colour(grid.levels[cell]) for cell in cells):
            patches.append(Patch(row, col, len([*run]), colour))
            col += patches[-1].cols
    return patches


def _trail_marks(ground: MapLayout, trail: Sequence[Visit]) -> Marks:
    """The dots grow towards the last day."""
    radii = [*np.linspace(1.8, 4.2, len(trail) - 1).tolist(), 7.5]
    dots = [
        Dot(*ground.point(visit.row, visit.col, ground.shape), radius)
        for visit, radius in zip(trail, radii, strict=True)
    ]
    texts = {day: fmt(trail[day].date, "d MMM").rstrip(".") for day in dated_days(trail)}
    names, labels = ground.label_trail(dots, texts)
    return names, dots, labels


def _place_marks(ground: MapLayout, places: Sequence[Place]) -> Marks:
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
    names, labeller = ground.labeller([dot.box for dot in dots])
    labeller.dots = dots
    most = _MOST_NAMES if len(places) <= 2 * _MOST_NAMES else 2
    for dot, (_, group) in zip(dots, groups, strict=True):
        symbols = [_shortened(place.symbol) for place in group if place.stale == dot.hollow]
        symbols += [f"({_shortened(place.symbol)})" for place in group[len(symbols) :]]
        brief = [f"{symbols[0]} +{len(group) - 1}"]
        labeller.add(dot, *[symbols] * (len(group) <= most), *[brief] * (len(group) > 1))
    return names, dots, labeller.labels


def _shortened(symbol: str) -> str:
    return symbol if len(symbol) <= _LONGEST_NAME else f"{symbol[: _LONGEST_NAME - 1]}…"
