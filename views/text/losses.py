"""VaR and expected shortfall, of a long and of a short position, wherever they are shown."""

from dataclasses import dataclass

from ..blocks import Fact
from ..card import Card
from ..language import N_, _
from .basket import in_roubles


@dataclass(frozen=True)
class Measure:
    """Its words are not yet translated."""

    name: str
    label: str
    heading: str
    """Of a narrow column."""
    day: str
    """The field of `Summary` with its loss over one day."""
    ten_days: str


MEASURES = (
    Measure("var", N_("99% VaR, long"), N_("VaR long"), "var_1", "var_10"),
    Measure("es", N_("97.5% ES, long"), N_("ES long"), "es_1", "es_10"),
    Measure("var_short", N_("99% VaR, short"), N_("VaR short"), "var_1_short", "var_10_short"),
    Measure("es_short", N_("97.5% ES, short"), N_("ES short"), "es_1_short", "es_10_short"),
)


def loss_facts(day: Card) -> list[Fact]:
    """Those that the chain has. Those of a basket of holdings are in roubles too."""
    roubles = day.basket.roubles if day.basket else None
    facts = []
    for measure in MEASURES:
        one, ten = getattr(day, measure.day), getattr(day, measure.ten_days)
        if one is None:
            continue
        text = _("{day:.1%} in a day, {ten:.1%} in 10 days", day=one, ten=ten)
        if hasattr(roubles, measure.day):
            text = _(
                "{day:.1%} ({day_sum}) in a day, {ten:.1%} ({ten_sum}) in 10 days",
                day=one,
                day_sum=in_roubles(getattr(roubles, measure.day)),
                ten=ten,
                ten_sum=in_roubles(getattr(roubles, measure.ten_days)),
            )
        facts.append(Fact(measure.name, _(measure.label), text))
    return facts


def losses_caption() -> str:
    return _("VaR (99%) and ES (97.5%): the loss of a long or a short position over one day.")
