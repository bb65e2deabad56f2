"""A run's alerts as the words of one message, the most important first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kohmap.views.desk import MOST_OF_FEW
from kohmap.views.language import _, fmt
from kohmap.views.names import capitalised
from kohmap.views.text.card import heading, opening_facts
from kohmap.views.text.symbols import warnings_of

from .alerts import Alert

if TYPE_CHECKING:
    from .steps.announce import Announced

_BY_IMPORTANCE = ("var", "move", "limit", "breadth", "zone", "regime", "unfamiliar", "stale")


def word_digest(alerts: Sequence[Alert], told: Sequence["Announced"]) -> tuple[str, str]:
    """The title and the text, which ends with the opening of the first symbol's card."""
    ranked = sorted(alerts, key=_rank)
    first, has_variants = ranked[0], len({one.day.chain for one in told}) > 1

    def name(one: Alert) -> str:
        return f"{one.subject} {one.chain}" if has_variants and one.chain else one.subject

    alike: dict[object, list[Alert]] = {}
    for one in ranked:
        alike.setdefault((one.day, one.heading, one.among_many), []).append(one)
    lines = []
    for some in alike.values():
        entries = (
            f"{name(one)} ({one.figures})" if one.figures and place < MOST_OF_FEW else name(one)
            for place, one in enumerate(some)
        )
        lines.append(f"{fmt(some[0].day)} {capitalised(some[0].heading)}: {', '.join(entries)}")
    subject = first.subject, first.chain
    for card in (one.card for one in told if (one.day.symbol, one.day.chain) == subject):
        lines += ["", heading(card), *map(str, opening_facts(card).rows), *warnings_of(card)]

    title = f"{name(first)}: {first.heading}"
    if len(ranked) > 1:
        title = _("{title}, and {others:,} more", title=title, others=len(ranked) - 1)
    return title, "\n".join(lines)


def _rank(alert: Alert) -> tuple[bool, int, float, str]:
    """One share among many comes after the rest, unless it is over a limit that the user set."""
    is_minor = (alert.among_many and alert.event != "limit") or alert.event == "stale"
    return is_minor, _BY_IMPORTANCE.index(alert.event), -alert.size, alert.subject
