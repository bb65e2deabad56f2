"""The report. Each module panel_*.py here adds a panel, with `ORDER` and `build(subject)`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from kohmap.model.evaluation.memo import Memo
from kohmap.record import ChainRecord

from .. import report
from ..blocks import Panel
from ..card import Card, make_card
from ..cell import Cells
from ..language import _
from ..links import Links
from ..notices import StaleNotice, notices_of
from .events import Event
from .maps import MapDrawer
from .render import render_page
from .subject import Subject


def report_page(
    chain: ChainRecord,
    card: Card | None = None,
    events: Sequence[Event] | None = None,
    links: Links | None = None,
    memo: Memo | None = None,
    cells: Cells | None = None,
) -> bytes:
    """The page for the chain's last day. `card` and `cells` save making that day's again."""
    panels = report_panels(chain, card, events, memo, cells)
    state = panels[0].title
    title = _("{symbol} on {day}: {state}", symbol=chain.symbol, day=chain.date, state=state)
    return render_page(title, chain, panels, links)


def report_panels(
    chain: ChainRecord,
    card: Card | None = None,
    events: Sequence[Event] | None = None,
    memo: Memo | None = None,
    cells: Cells | None = None,
) -> list[Panel]:
    """A module whose `build` gives None has nothing to say of this chain."""
    # The page works out its own age when it is opened, so it does not depend on the clock.
    notices = (text for text in notices_of(chain) if not isinstance(text, StaleNotice))
    cells = cells or Cells(chain)
    card = replace(card or make_card(chain, cells), notices=tuple(notices))
    subject = Subject(chain, card, cells, MapDrawer(cells), events, memo or Memo())
    names = (found.name for found in iter_modules(report.__path__))
    modules = [import_module(f"{report.__name__}.{n}") for n in names if n.startswith("panel_")]
    panels = (module.build(subject) for module in sorted(modules, key=lambda module: module.ORDER))
    return [panel for panel in panels if panel]
