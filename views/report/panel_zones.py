"""The zones' tables."""

from dataclasses import replace

from ..blocks import Panel, Table
from ..language import _
from ..text.zones import describe_zones
from ..zones import zone_statistics
from .subject import Subject

ORDER = 5


def build(subject: Subject) -> Panel | None:
    if not subject.cells.anchored:
        return None
    panel = describe_zones(zone_statistics(subject.cells))
    tables = [replace(one, width="full") for one in panel.blocks if isinstance(one, Table)]
    return Panel(panel.name, _("Zones"), f"{panel.title}. {panel.lead}", tables)
