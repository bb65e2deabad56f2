"""Where words fit on a map, so that none covers another or leaves the picture.

Lengths are those of the note's SVG, about a phone's pixels. The report converts them to cells.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohmap.record import Floats

from .map import Shape, ZonedGrid
from .names import name_of

_LEFT, _WIDTH = 18, 382
_ZONE_LETTER, _ZONE_LINE = 6.6, 11
_LINE_HEIGHT = 13.0
_LETTER_WIDTH = 8.2
"""Of a bold capital in a wide font. The reader's font is not known."""
_GAPS = (2, 9, 18, 30, 44, 60, 80, 105)
_DIRECTIONS = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1))
_SLANTS = tuple((a * x, b * y) for x, y in ((1, 0.45), (0.45, 1)) for a, b in _DIRECTIONS[4:])
"""For a line that must find its way out between other dots."""
_CLEARANCE = 7
"""Any closer to another dot, a label would be read as that one's."""
_WAYS = np.array(
    [
        (across, down, way, np.sign(down))
        for across, down in (*_DIRECTIONS, *_SLANTS)
        for way in dict.fromkeys((np.sign(across), 1, -1) if down else (across,))
    ]
)
"""From a dot to a label's pin, and the label's side. Above or below its dot, a label may also run
back from the map's edge."""
Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    text: str = ""
    """Written on it."""
    hollow: bool = False
    ring: bool = False
    """Whether it is drawn around its place, which another dot may share."""

    @property
    def box(self) -> Box:
        x, y, r = self.x, self.y, self.radius
        return Box(x - r, y - r, x + r, y + r)


@dataclass(frozen=True)
class Label:
    lines: Sequence[str]
    dot: Dot
    pin: Point
    """Where it is held. It stays there, whatever size its letters turn out to have."""
    side: tuple[int, int]
    """Which way it runs from its pin, across and down: -1, 1, or 0 for both."""
    box: Box

    @property
    def leader(self) -> Point | None:
        """Where a line from the dot meets a label that had to stand off."""
        is_far = math.dist(self.pin, (self.dot.x, self.dot.y)) > self.dot.radius + 4
        return self.pin if is_far else None

    @property
    def start(self) -> Point:
        """Where that line leaves the dot."""
        dot, (x, y) = self.dot, self.pin
        share = dot.radius / math.dist((x, y), (dot.x, dot.y))
        return dot.x + share * (x - dot.x), dot.y + share * (y - dot.y)


class Labeller:
    """A label and its line keep clear of the `dots`, the `words`, and the `lines`, which are given
    as points along them."""

    def __init__(
        self,
        frame: Box,
        dots: Sequence[Dot],
        words: Sequence[Box] = (),
        lines: Sequence[Point] = (),
    ) -> None:
        self.frame, self.dots, self.words, self.lines = frame, dots, [*words], [*lines]
        self.labels: list[Label] = []

    def add(self, dot: Dot, *wordings: Sequence[str]) -> None:
        """Sets the first of the wordings for which there is room; with no room, none."""
        others = [one for one in self.dots if (one.x, one.y) != (dot.x, dot.y)]
        lines = _obstacles(self.lines, 2)
        covered = [_obstacles([*(one.box for one in self.dots), *self.words], 0), lines]
        covered.append(_discs(others, _CLEARANCE))
        # A line from within a ring has no way but across it.
        crossed = [_obstacles(self.words, 1.5), lines, _discs([x for x in others if not x.ring], 1)]
        in_place, in_way = np.vstack(covered), np.vstack(crossed)
        for wording in wordings:
            for label in self._places(dot, wording, in_place):
                line = _between(label.start, label.pin, 2) if label.leader else []
                if _is_clear(_obstacles(line, 0), in_way).all():
                    # Any closer, two labels would be read as one.
                    self.words.append(Box(*np.add(label.box, (-5, -4, 5, 4)).tolist()))
                    self.lines += line
                    self.labels.append(label)
                    return

    def _places(self, dot: Dot, lines: Sequence[str], obstacles: Floats) -> Iterator[Label]:
        """Those with room, nearest first."""
        size = np.array([_LETTER_WIDTH * max(map(len, lines)), _LINE_HEIGHT * len(lines)])
        steps, sides = _WAYS[:, :2], _WAYS[:, 2:].astype(int)
        for gap in _GAPS:
            pins = (dot.x, dot.y) + steps * ((dot.radius + gap) / np.hypot(*steps.T))[:, None]
            starts = pins + (sides - 1) * size / 2
            boxes = np.hstack([starts, starts + size])
            inside = ((starts >= self.frame[:2]) & (starts + size <= self.frame[2:])).all(axis=1)
            for k in np.flatnonzero(inside & _is_clear(boxes, obstacles)):
                pin, side = tuple(pins[k].tolist()), tuple(sides[k].tolist())
                yield Label(lines, dot, pin, side, Box(*boxes[k].tolist()))


@dataclass(frozen=True)
class ZoneName:
    lines: Sequence[str]
    box: Box


@dataclass(frozen=True)
class MapLayout(ZonedGrid):
    @property
    def frame(self) -> Box:
        rows, cols = self.shape
        return Box(_LEFT, 0, _LEFT + _WIDTH, round(_WIDTH * min(max(rows / cols, 0.6), 1) * 0.92))

    @property
    def inside(self) -> Box:
        frame = self.frame
        return Box(frame.left + 2, frame.top + 2, frame.right - 2, frame.bottom - 2)

    @property
    def with_margin(self) -> Box:
        """A crash crowds all symbols into the lower left corner, so names may stand outside it."""
        frame = self.frame
        return Box(frame.left - 64, frame.top + 2, frame.right - 2, frame.bottom + 32)

    @property
    def axis_boxes(self) -> list[Box]:
        """Where the axes have their titles."""
        frame, (x, y) = self.frame, self.frame.middle
        down, across = (_ZONE_LETTER * (len(title) + 2) / 2 for title in self.axes)
        return [
            Box(0, y - down, frame.left - 3, y + down),
            Box(x - across, frame.bottom + 3, x + across, frame.bottom + 17),
        ]

    @property
    def zone_boxes(self) -> dict[str, Box]:
        height, width = self.frame.bottom / self.shape[0], _WIDTH / self.shape[1]
        return {
            zone: Box(
                _LEFT + width * cols.start,
                height * rows.start,
                _LEFT + width * cols.stop,
                height * rows.stop,
            )
            for zone, (rows, cols) in self.zones.items()
        }

    def point(self, row: int, col: int, shape: Shape) -> tuple[float, float]:
        """Anchors make a place the same share of the way across any grid."""
        return _LEFT + _WIDTH * (col + 0.5) / shape[1], self.frame.bottom * (row + 0.5) / shape[0]

    def place(self, x: float, y: float) -> tuple[float, float]:
        """The row and column of a point, with their fractions."""
        rows, cols = self.shape
        return rows * y / self.frame.bottom - 0.5, cols * (x - _LEFT) / _WIDTH - 0.5

    def zone_names(self, taken: Sequence[Box], points: Sequence[Point] = ()) -> list[ZoneName]:
        """Each where in its zone nothing is `taken`. A zone with no such room has none."""
        names = []
        obstacles = np.vstack(
            [_obstacles(taken, 0), np.add(_obstacles(points, 0), (-1, -1, 1, 1, 0))]
        )
        for zone, room in self.zone_boxes.items():
            lines = name_of(zone).split()
            half, height = _ZONE_LETTER * max(map(len, lines)) / 2, _ZONE_LINE * len(lines)
            if 2 * half > room.right - room.left or height > room.bottom - room.top:
                continue
            (x, y), near = room.middle, obstacles[~_is_clear(obstacles, _obstacles([room], 0))]
            high, low = room.top + 6, room.bottom - height - 6
            tops = (high, y - height / 2, low, *range(int(room.top) + 2, int(low) + 4, 4))
            lefts = (x - half, room.right - 2 * half, room.left)
            boxes = np.array([(at, y, at + 2 * half, y + height) for at in lefts for y in tops])
            names += [ZoneName(lines, Box(*x)) for x in boxes[_is_clear(boxes, near)][:1].tolist()]
        return names

    def label_trail(
        self, dots: Sequence[Dot], texts: Mapping[int, str]
    ) -> tuple[list[ZoneName], list[Label]]:
        """`texts` are by the dots' numbers. Of several in one place, only the first is set.

        They choose their places before the zones' names, which can stand anywhere in a zone.
        """
        steps = (_between((a.x, a.y), (b.x, b.y), 3)[1:-1] for a, b in pairwise(dots))
        labeller, labelled = Labeller(self.inside, dots, lines=[*chain(*steps)]), set()
        for number, text in texts.items():
            if ((dot := dots[number]).x, dot.y) not in labelled:
                labelled.add((dot.x, dot.y))
                labeller.add(dot, [text])
        taken = [*(dot.box for dot in dots), *labeller.words]
        return self.zone_names(taken, labeller.lines), labeller.labels


def _obstacles(shapes: Sequence[Box] | Sequence[Point], margin: float | Sequence[float]) -> Floats:
    """A row for each box or point: its four sides, and the margin to keep around it."""
    rows = np.empty((len(shapes), 5))
    if shapes:
        corners = np.fromiter(chain(*shapes), np.float64).reshape(len(shapes), -1)
        rows[:, :2], rows[:, 2:4], rows[:, 4] = corners[:, :2], corners[:, -2:], margin
    return rows


def _discs(dots: Sequence[Dot], margin: float) -> Floats:
    return _obstacles([(dot.x, dot.y) for dot in dots], [dot.radius + margin for dot in dots])


def _is_clear(boxes: Floats, obstacles: Floats) -> NDArray[np.bool_]:
    """Whether each box keeps out of all the obstacles and their margins."""
    (left, top, right, bottom), sides = boxes.T[:4, :, None], obstacles.T
    across = np.maximum(sides[0] - right, left - sides[2])
    down = np.maximum(sides[1] - bottom, top - sides[3])
    is_near = np.maximum(across, 0) ** 2 + np.maximum(down, 0) ** 2 < sides[4] ** 2
    return np.asarray(~(is_near | ((across < 0) & (down < 0))).any(axis=1))


def _between(start: Point, end: Point, apart: float) -> list[Point]:
    """With both ends, and no further apart than that."""
    steps = int(math.dist(start, end) / apart) + 1
    (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
    return [(x + across * step / steps, y + down * step / steps) for step in range(steps + 1)]
