"""The map as the coordinates of an SVG picture, with one symbol's trail or a desk's symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..card import Visit
from ..labels import Dot, Label, MapLayout, Shape, ZoneName
from ..language import fmt

_MOST_CELLS = 36
"""Along a side. A finer grid is drawn at this many, to keep the page small."""
_LONGEST_NAME = 12
_MOST_NAMES = 8
"""Beside one dot."""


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
class Background(MapLayout):
    """What the marks lie on."""

    colours: Sequence[str]
    """Of each cell, row by row."""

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


@dataclass(frozen=True)
class MapPicture:
    title: str
    caption: str
    ground: Background
    names: Sequence[ZoneName]
    dots: Sequence[Dot]
    labels: Sequence[Label]
    joined: bool
    """Whether the dots are a trail."""


def trail_picture(
    title: str, caption: str, ground: Background, trail: Sequence[Visit], dated: Sequence[Visit]
) -> MapPicture:
    """The dots grow towards the last day. Of `dated`, the first in each cell gets a label."""
    radii = [*np.linspace(1.8, 4.2, len(trail) - 1).tolist(), 7.5]
    dots = [
        Dot(*ground.point(visit.row, visit.col, ground.shape), radius)
        for visit, radius in zip(trail, radii, strict=True)
    ]
    texts = {trail.index(visit): fmt(visit.date, "d MMM").rstrip(".") for visit in dated}
    names, labels = ground.label_trail(dots, texts)
    return MapPicture(title, caption, ground, names, dots, labels, joined=True)


def desk_picture(
    title: str, caption: str, ground: Background, places: Sequence[Place]
) -> MapPicture:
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
    return MapPicture(title, caption, ground, names, dots, labeller.labels, joined=False)


def _shortened(symbol: str) -> str:
    return symbol if len(symbol) <= _LONGEST_NAME else f"{symbol[: _LONGEST_NAME - 1]}…"
