"""The card in words: for the terminal, for Prefect's artifact and for notifications."""

from collections.abc import Sequence

from kohmap.features.settings import REGIMES

from ..blocks import Fact, Facts, Panel, Remark, Sketch, Stroke, Table
from ..card import Card
from ..palette import REGIME_COLOURS
from ..summary import Summary
from .cell import AFTERMATH, aftermath_cells, followed_sentence
from .draw import to_markdown
from .units import format_feature, percent

_MARKS = dict(zip(REGIMES, ".+#", strict=True))
_WIDEST_SPACED_MAP = 36
_UNFAMILIAR = "This day is unlike any seen before, so trust the forecast less."
CAUTION = Remark("A forecast is about risk, not direction. It is no trading signal.", "caution")


def heading(card: Card) -> str:
    age = {0: "today", 1: "1 day old"}.get(card.age_days, f"{card.age_days:,} days old")
    chain = "" if card.chain == "default" else f" ({card.chain})"
    simulated = " (simulated data)" if card.simulated else ""
    return f"{card.symbol}{chain}{simulated} on {card.date} ({age}), close {card.close:,.6g}"


def call_sentence(card: Card) -> str:
    chances = _chances(card.probabilities)
    return (
        f"The forecast for the next {card.horizon} trading days is {card.regime} ({chances}). "
        f"The market is in cell ({card.row}, {card.col})."
    )


def describe_card(card: Card) -> Panel:
    blocks = [card_facts(card), _map(card), traits_table(card), similar_days_table(card)]
    return Panel("card", heading(card), "", [*card_warnings(card), *blocks, CAUTION])


def card_markdown(card: Card) -> str:
    return to_markdown(describe_card(card))


def lines_markdown(summaries: Sequence[Summary]) -> str:
    return to_markdown(describe_symbols(summaries))


def describe_symbols(summaries: Sequence[Summary]) -> Panel:
    """A line for each summary, and the notes on those that are starred."""
    header = ("Symbol", "Date", "Age", "Cell", "Regime", "Calm", "Normal", "Stress", "Trend")
    several = len({one.chain for one in summaries}) > 1
    rows = [
        (
            one.symbol + (f" {one.chain}" if several else "") + "*" * bool(card_warnings(one)),
            str(one.date),
            str(one.age_days),
            f"{one.row},{one.col}",
            one.regime,
            *map(percent, one.probabilities.values()),
            one.trend or "",
        )
        for one in summaries
    ]
    warned: dict[str, dict[str, None]] = {}
    for one in summaries:
        for warning in card_warnings(one):
            warned.setdefault(warning.text, {})[one.symbol] = None
    notes = [Remark(f"* {', '.join(names)}: {text}") for text, names in warned.items()]
    return Panel("symbols", "", "", [Table("", "", header, rows, regimes=[4]), *notes])


def card_warnings(card: Summary) -> list[Remark]:
    return [Remark(text, "notice") for text in (*card.notices, *[_UNFAMILIAR] * card.unfamiliar)]


def card_facts(card: Card) -> Facts:
    days = "since this day" if card.regime_days == 1 else f"for {card.regime_days:,} trading days"
    thresholds = (
        f"calm is volatility below {card.cut_low:.1%} a year, stress from {card.cut_high:.1%}"
    )
    facts = [
        Fact("regime", "Regime", f"{card.regime}, {days}", card.regime),
        Fact("chances", f"Next {card.horizon} days", _chances(card.probabilities)),
        Fact("thresholds", "Thresholds", thresholds),
        Fact("after_forecasts", "After such forecasts", followed_sentence(card.after_such_calls)),
        Fact("cell", "Cell", f"({card.row}, {card.col})"),
        Fact("after_cell", "After this cell", followed_sentence(card.after_this_cell)),
    ]
    if card.p_bull is not None:
        facts.append(Fact("trend", "Trend", f"{card.trend} (bull {percent(card.p_bull)})"))
    if card.label is not None:
        text = f"{card.label} ({_chances(card.label_probabilities)})"
        facts.append(Fact("label", "Your label", text))
    return Facts(facts)


def traits_table(card: Card) -> Table:
    rows = [
        (t.title, *(format_feature(x, t.unit) for x in (t.cell, t.today, t.usual)))
        for t in card.traits
    ]
    return Table("What sets this cell apart", "", ("Feature", "Cell", "This day", "Usual"), rows)


def similar_days_table(card: Card) -> Table:
    return Table(
        "Similar days",
        f"Volatility (per year) and price are over the {card.horizon} trading days that followed.",
        ("Day", "Weight", *AFTERMATH),
        [
            (str(a.date), f"{a.weight:.1%}", *aftermath_cells(a.volatility, a.regime, a.change))
            for a in card.analogues
        ],
        regimes=[2],
    )


def _chances(probabilities: dict[str, float]) -> str:
    return ", ".join(f"{name} {percent(chance)}" for name, chance in probabilities.items())


def _map(card: Card) -> Sketch:
    cols = len(card.grid[0])
    width = 2 if cols <= _WIDEST_SPACED_MAP else 1
    visited = {(visit.row, visit.col): "o" for visit in card.trail} | {(card.row, card.col): "@"}
    looks = {name[0]: (_MARKS[name], REGIME_COLOURS[name]) for name in REGIMES}
    lines = [[Stroke("    " + "".join(str(col).ljust(5 * width) for col in range(0, cols, 5)))]]
    for row, initials in enumerate(card.grid):
        lines.append([Stroke(f"{row:>3} ")])
        for col, initial in enumerate(initials):
            mark, colour = looks.get(initial, (" ", None))
            lines[-1].append(Stroke(visited.get((row, col), mark).ljust(width), colour))
    key = Stroke(f"    @ this day   o the last {len(card.trail)} days   mostly followed by:")
    marks = (Stroke(f" {_MARKS[name]} {name}", REGIME_COLOURS[name]) for name in REGIMES)
    return Sketch([*lines, [key, *marks]])
