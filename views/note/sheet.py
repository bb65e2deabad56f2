"""What a note is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ..blocks import Block, Facts, Remark
from .map_picture import MapPicture
from .timeline import Timeline


@dataclass(frozen=True)
class Chance:
    regime: str
    share: float
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    facts: Facts
    chances: Sequence[Chance] = ()
    """Drawn as a bar above the facts."""


@dataclass(frozen=True)
class Prose:
    title: str
    paragraphs: Sequence[str]


Part = Block | Section | Prose | MapPicture | Timeline


@dataclass(frozen=True)
class Sheet:
    date: date
    title: str
    lead: str
    notices: Sequence[Remark]
    rows: Sequence[Sequence[Sequence[Part]]]
    """Each row has one or two columns, and each column its parts, from the top down."""
    brief: Sequence[str]
    """The lines of a message that stands in for the page."""
