"""The zones' tables."""

from dataclasses import replace

from ..blocks import Panel
from ..language import _
from ..text.zones import describe_zones
from ..zones import survey_zones
from .subject import Subject

ORDER = 5


def build(subject: Subject) -> Panel | None:
    if not subject.cells.anchored:
        return None
    panel = describe_zones(survey_zones(subject.cells))
    return replace(panel, title=_("Zones"), lead=f"{panel.title}. {panel.lead}")
