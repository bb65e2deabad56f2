"""A basket's members: their shares of the risk, and the worst past days."""

from ..blocks import Panel
from ..language import _
from ..text.basket import basket_lead, members_table, worst_days_table
from .subject import Subject

ORDER = 1


def build(subject: Subject) -> Panel | None:
    if (basket := subject.card.basket) is None:
        return None
    tables = [members_table(basket), worst_days_table(basket)]
    return Panel("basket", _("Members"), basket_lead(basket), tables)
