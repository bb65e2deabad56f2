"""The report. Each module panel_*.py here adds a panel, with `ORDER` and `build(subject)`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from kohmap.data.store.chain import ChainView

from .. import report
from ..blocks import Panel
from ..card import make_card
from ..cell import Cells
from ..language import _
from .events import Event
from .maps import MapDrawer
from .render import render_page
from .subject import Subject


def report_page(
    chain: ChainView, events: Sequence[Event] | None = None, notices: Sequence[str] = ()
) -> bytes:
    """The page for the chain's last day. It depends on nothing later, not even on the clock."""
    panels = report_panels(chain, events, notices)
    title = _(
        "{symbol} on {day}: {state}",
        symbol=chain.symbol,
        day=chain.day().date,
        state=panels[0].title,
    )
    return render_page(title, chain, panels)


def report_panels(
    chain: ChainView, events: Sequence[Event] | None = None, notices: Sequence[str] = ()
) -> list[Panel]:
    """A module whose `build` gives None has nothing to say of this chain."""
    chain = replace(chain, days=chain.days.combine_chunks(), inputs=chain.inputs.combine_chunks())
    cells = Cells(chain)
    subject = Subject(chain, make_card(chain, notices, cells), cells, MapDrawer(cells), events)
    names = (found.name for found in iter_modules(report.__path__))
    modules = [import_module(f"{report.__name__}.{n}") for n in names if n.startswith("panel_")]
    panels = (module.build(subject) for module in sorted(modules, key=lambda module: module.ORDER))
    return [panel for panel in panels if panel]
