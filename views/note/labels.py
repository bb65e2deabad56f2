"""Setting labels beside points, so that none covers another or leaves the picture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

LINE_HEIGHT = 13.0
_LETTER_WIDTH = 8.2
"""Of a bold capital in a wide font. The reader's font is not known."""
_GAPS = (2, 9, 18, 30, 44, 60)
_DIRECTIONS = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1))


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    text: str = ""
    """Written on it."""
    hollow: bool = False

    @property
    def box(self) -> Box:
        x, y, r = self.x, self.y, self.radius
        return Box(x - r, y - r, x + r, y + r)


@dataclass(frozen=True)
class Label:
    lines: Sequence[str]
    box: Box
    dot: Dot

    @property
    def align(self) -> tuple[str, float]:
        """SVG's text anchor and its x: the text hugs the side of its box that faces the dot."""
        if self.box.left >= self.dot.x:
            return "start", self.box.left
        if self.box.right <= self.dot.x:
            return "end", self.box.right
        return "middle", (self.box.left + self.box.right) / 2

    @property
    def leader(self) -> tuple[float, float] | None:
        """Where a line from the dot meets a label that had to stand off."""
        end = self.box.nearest(self.dot.x, self.dot.y)
        return end if math.dist(end, (self.dot.x, self.dot.y)) > self.dot.radius + 4 else None


@dataclass
class Labeller:
    frame: Box
    taken: list[Box]
    rivals: Sequence[Dot] = ()
    """The dots that want labels."""
    labels: list[Label] = field(default_factory=list)

    def add(self, dot: Dot, *wordings: Sequence[str]) -> None:
        """Sets the first of the wordings for which there is room; with no room, none."""
        # Close to another dot, it would be read as that one's.
        others = [replace(one, radius=one.radius + 5).box for one in self.rivals if one != dot]
        for lines in wordings:
            for box in self._places(dot, lines):
                if not any(map(box.overlaps, chain(self.taken, others))):
                    self.taken.append(replace(box, left=box.left - 6, right=box.right + 6))
                    self.labels.append(Label(lines, box, dot))
                    return

    def _places(self, dot: Dot, lines: Sequence[str]) -> Iterator[Box]:
        """Nearest first, each pushed inside the frame."""
        width, height = _LETTER_WIDTH * max(map(len, lines)), LINE_HEIGHT * len(lines)
        frame = self.frame
        for gap in _GAPS:
            for across, down in _DIRECTIONS:
                reach = (dot.radius + gap) / math.hypot(across, down)
                left = dot.x + across * reach + (across - 1) * width / 2
                top = dot.y + down * reach + (down - 1) * height / 2
                left = min(max(left, frame.left), frame.right - width)
                top = min(max(top, frame.top), frame.bottom - height)
                yield Box(left, top, left + width, top + height)
