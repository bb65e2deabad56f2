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
from .events import Event
from .render import render_page
from .subject import Subject


def render_report(
    chain: ChainView, events: Sequence[Event] | None = None, notices: Sequence[str] = ()
) -> str:
    """The page for the chain's last day. It depends on nothing later, not even on the clock."""
    day = chain.day()
    title = f"{chain.symbol} on {day.date}: {day.regime}"
    return render_page(title, chain, report_panels(chain, events), notices)


def report_panels(chain: ChainView, events: Sequence[Event] | None = None) -> list[Panel]:
    chain = replace(chain, days=chain.days.combine_chunks(), inputs=chain.inputs.combine_chunks())
    card = make_card(chain)
    if events is not None:
        events = [event for event in events if event.known <= card.date]
    subject = Subject(chain, card, Cells(chain), events)
    names = (found.name for found in iter_modules(report.__path__))
    modules = [import_module(f"{report.__name__}.{n}") for n in names if n.startswith("panel_")]
    return [module.build(subject) for module in sorted(modules, key=lambda module: module.ORDER)]
