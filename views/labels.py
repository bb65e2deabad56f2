"""Where words fit on a map, so that none covers another or leaves the picture.

Lengths are those of the note's SVG, about a phone's pixels. The report converts them to cells.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise, product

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
Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)

    def distance(self, x: float, y: float) -> float:
        return math.dist(self.nearest(x, y), (x, y))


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

    @cached_property
    def box(self) -> Box:
        width, height = _LETTER_WIDTH * max(map(len, self.lines)), _LINE_HEIGHT * len(self.lines)
        left = self.pin[0] + (self.side[0] - 1) * width / 2
        top = self.pin[1] + (self.side[1] - 1) * height / 2
        return Box(left, top, left + width, top + height)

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

    @property
    def line(self) -> list[Point]:
        """Points along it, about two units apart."""
        return _between(self.start, self.leader, 2) if self.leader else []


@dataclass
class Labeller:
    frame: Box
    marks: Sequence[Box]
    """What no label may cover."""
    words: list[Box]
    """What no label may cover, and no line may cross."""
    dots: Sequence[Dot]
    """Those that a label or its line could be taken to mean."""
    lines: list[Point] = field(default_factory=list)
    """Points along the lines that no label may cover, and no other line may cross."""
    labels: list[Label] = field(default_factory=list)

    def add(self, dot: Dot, *wordings: Sequence[str]) -> None:
        """Sets the first of the wordings for which there is room; with no room, none."""
        others = [one for one in self.dots if (one.x, one.y) != (dot.x, dot.y)]
        for lines in wordings:
            for label in _places(dot, lines):
                box = label.box
                if self._has_room(box, others) and self._has_way(label.line, others):
                    # Any closer, two labels would be read as one.
                    self.words.append(Box(box.left - 5, box.top - 4, box.right + 5, box.bottom + 4))
                    self.lines += label.line
                    self.labels.append(label)
                    return

    def _has_room(self, box: Box, others: Sequence[Dot]) -> bool:
        return self.frame.holds(box) and not (
            any(map(box.overlaps, chain(self.marks, self.words)))
            or any(box.distance(one.x, one.y) < one.radius + _CLEARANCE for one in others)
            or any(box.distance(*point) < 2 for point in self.lines)
        )

    def _has_way(self, line: Sequence[Point], others: Sequence[Dot]) -> bool:
        """Whether a line would keep clear of all words, other dots and other lines."""
        # A line from within a ring has no way but across it.
        discs = [((one.x, one.y), one.radius + 1) for one in others if not one.ring]
        discs += [(point, 2) for point in self.lines]
        return not any(
            any(math.dist(point, centre) < radius for centre, radius in discs)
            or any(box.distance(*point) < 1.5 for box in self.words)
            for point in line
        )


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

    def zone_names(self, taken: Sequence[Box]) -> list[ZoneName]:
        """Each where in its zone nothing is `taken`. A zone with no such room has none."""
        names = []
        for zone, room in self.zone_boxes.items():
            lines = name_of(zone).split()
            half, height = _ZONE_LETTER * max(map(len, lines)) / 2, _ZONE_LINE * len(lines)
            if 2 * half > room.right - room.left or height > room.bottom - room.top:
                continue
            (x, y), near = room.middle, [*filter(room.overlaps, taken)]
            high, low = room.top + 6, room.bottom - height - 6
            tops = (high, y - height / 2, low, *range(int(room.top) + 2, int(low) + 4, 4))
            lefts = (x - half, room.right - 2 * half, room.left)
            boxes = (Box(at, top, at + 2 * half, top + height) for at in lefts for top in tops)
            if free := next((box for box in boxes if not any(map(box.overlaps, near))), None):
                names.append(ZoneName(lines, free))
        return names

    def label_trail(
        self, dots: Sequence[Dot], texts: Mapping[int, str]
    ) -> tuple[list[ZoneName], list[Label]]:
        """`texts` are by the dots' numbers. Of several in one place, only the first is set.

        They choose their places before the zones' names, which can stand anywhere in a zone.
        """
        steps = (_between((a.x, a.y), (b.x, b.y), 3)[1:-1] for a, b in pairwise(dots))
        marks = [dot.box for dot in dots]
        labeller, labelled = Labeller(self.inside, marks, [], dots, [*chain(*steps)]), set()
        for number, text in texts.items():
            if ((dot := dots[number]).x, dot.y) not in labelled:
                labelled.add((dot.x, dot.y))
                labeller.add(dot, [text])
        lines = [Dot(*point, 1).box for point in labeller.lines]
        return self.zone_names([*marks, *labeller.words, *lines]), labeller.labels


def _places(dot: Dot, lines: Sequence[str]) -> Iterator[Label]:
    """Nearest first. Above or below its dot, a label may also run back from the map's edge."""
    for gap, (across, down) in product(_GAPS, (*_DIRECTIONS, *_SLANTS)):
        reach = (dot.radius + gap) / math.hypot(across, down)
        pin, away = (dot.x + across * reach, dot.y + down * reach), _sign(across)
        for way in dict.fromkeys((away, 1, -1) if down else (away,)):
            yield Label(lines, dot, pin, (way, _sign(down)))


def _between(start: Point, end: Point, apart: float) -> list[Point]:
    """With both ends, and no further apart than that."""
    steps = int(math.dist(start, end) / apart) + 1
    (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
    return [(x + across * step / steps, y + down * step / steps) for step in range(steps + 1)]


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
