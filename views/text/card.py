"""The card in words: for the terminal, for Prefect's artifact and for notifications."""

import re
from collections.abc import Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from kohmap.features.settings import REGIMES

from ..card import Card
from ..followed import Followed
from ..palette import REGIME_COLOURS
from ..summary import Summary
from .tables import plain_table
from .units import format_feature, percent

_Table = tuple[Sequence[str], list[Sequence[str]]]
_MARKS = dict(zip(REGIMES, ".+#", strict=True))
_WIDEST_SPACED_MAP = 36
_UNFAMILIAR = "This day is unlike any seen before, so trust the call less."
_CAUTION = "A call is about risk, not direction. It is no trading signal."


def heading(card: Card) -> str:
    age = {0: "today", 1: "1 day old"}.get(card.age_days, f"{card.age_days:,} days old")
    chain = "" if card.chain == "default" else f" ({card.chain})"
    simulated = " (simulated data)" if card.simulated else ""
    return f"{card.symbol}{chain}{simulated} on {card.date} ({age}), close {card.close:,.6g}"


def call_sentence(card: Card) -> str:
    chances = ", ".join(f"{name} {percent(chance)}" for name, chance in card.probabilities.items())
    return (
        f"The call for the next {card.horizon} trading days is {card.regime} ({chances}). "
        f"The market is in cell ({card.row}, {card.col})."
    )


def followed_sentence(followed: Followed) -> str:
    if followed.median_volatility is None:
        return "no such day has matured yet"
    shares = ", ".join(f"{name} {getattr(followed, name) / followed.days:.0%}" for name in REGIMES)
    return f"{shares} ({followed.days:,} days; median volatility {followed.median_volatility:.0%})"


def render_card(card: Card) -> RenderableType:
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    for name, fact in _facts(card):
        text = Text(fact)
        text.highlight_regex(
            rf"^{card.regime}(?=, )", f"bold black on {REGIME_COLOURS[card.regime]}"
        )
        facts.add_row(name, text)
    warnings = [Text(f"! {warning}", "bold") for warning in _warnings(card)]
    tables = (plain_table(*table) for table in _tables(card))
    parts: tuple[RenderableType, ...] = (facts, _map(card), *tables, Text(_CAUTION, "dim"))
    return Group(Text(heading(card), "bold"), *warnings, *(Group("", part) for part in parts))


def render_lines(summaries: Sequence[Summary]) -> RenderableType:
    table, notes = _lines(summaries)
    return Group(plain_table(*table), *map(Text, notes))


def lines_markdown(summaries: Sequence[Summary]) -> str:
    table, notes = _lines(summaries)
    return "\n\n".join([_markdown_table(*table), *map(_escape, notes)])


def card_markdown(card: Card) -> str:
    blocks = [f"## {_escape(heading(card))}", *(f"**{_escape(w)}**" for w in _warnings(card))]
    blocks.append("\n".join(f"- **{name}:** {_escape(fact)}" for name, fact in _facts(card)))
    blocks.append(f"```\n{_map(card).plain}\n```")
    return "\n\n".join([*blocks, *(_markdown_table(*table) for table in _tables(card)), _CAUTION])


def _lines(summaries: Sequence[Summary]) -> tuple[_Table, list[str]]:
    """A line for each summary, and the notes on those that are starred."""
    header = ("Symbol", "Date", "Age", "Cell", "Regime", "Calm", "Normal", "Stress", "Trend")
    several = len({one.chain for one in summaries}) > 1
    rows: list[Sequence[str]] = [
        (
            one.symbol + (f" {one.chain}" if several else "") + ("*" if _warnings(one) else ""),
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
        for warning in _warnings(one):
            warned.setdefault(warning, {})[one.symbol] = None
    return (header, rows), [f"* {', '.join(names)}: {text}" for text, names in warned.items()]


def _markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([*map(_escape, cells)] for cells in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", lambda match: f"&#{ord(match[0])};", text)


def _warnings(card: Summary) -> list[str]:
    return [*card.notices, *([_UNFAMILIAR] if card.unfamiliar else [])]


def _facts(card: Card) -> list[tuple[str, str]]:
    days = "since this day" if card.regime_days == 1 else f"for {card.regime_days:,} trading days"
    facts = [
        ("Regime", f"{card.regime}, {days}"),
        (
            f"Next {card.horizon} days",
            ", ".join(f"{n} {percent(p)}" for n, p in card.probabilities.items()),
        ),
        (
            "Cuts",
            f"calm is volatility below {card.cut_low:.1%} a year, stress from {card.cut_high:.1%}",
        ),
        ("After such calls", followed_sentence(card.after_such_calls)),
        ("Cell", f"({card.row}, {card.col})"),
        ("After this cell", followed_sentence(card.after_this_cell)),
    ]
    if card.p_bull is not None:
        facts.append(("Trend", f"{card.trend} (bull {percent(card.p_bull)})"))
    if card.label is not None:
        chances = ", ".join(f"{n} {percent(p)}" for n, p in card.label_probabilities.items())
        facts.append(("Your label", f"{card.label} ({chances})"))
    return facts


def _tables(card: Card) -> list[_Table]:
    traits: list[Sequence[str]] = [
        (
            trait.title,
            *(format_feature(x, trait.unit) for x in (trait.cell, trait.today, trait.usual)),
        )
        for trait in card.traits
    ]
    analogues: list[Sequence[str]] = [
        (str(a.date), f"{a.weight:.1%}", a.regime, f"{a.volatility:.0%}", f"{a.change:+.1%}")
        for a in card.analogues
    ]
    return [
        (("What sets this cell apart", "Cell", "This day", "Usual"), traits),
        (("Days behind the call", "Weight", "Followed by", "Volatility", "Price"), analogues),
    ]


def _map(card: Card) -> Text:
    cols = len(card.grid[0])
    width = 2 if cols <= _WIDEST_SPACED_MAP else 1
    visited = {(visit.row, visit.col): "o" for visit in card.trail} | {(card.row, card.col): "@"}
    looks = {name[0]: (_MARKS[name], REGIME_COLOURS[name]) for name in REGIMES}
    looks |= {" ": (" ", ""), "o": ("o", "bold"), "@": ("@", "bold reverse")}
    ruler = "".join(str(col).ljust(5 * width) for col in range(0, cols, 5))
    text = Text(f"    {ruler}".rstrip() + "\n", no_wrap=True)
    for row, initials in enumerate(card.grid):
        text.append(f"{row:>3} ", "dim")
        shown = (visited.get((row, col), initial) for col, initial in enumerate(initials))
        for key, cells in groupby(shown):
            mark, style = looks[key]
            text.append(mark.ljust(width) * len(list(cells)), style)
        text.append("\n")
    text.append(f"    @ this day   o the last {len(card.trail)} days   mostly followed by:")
    for name in REGIMES:
        text.append(f" {_MARKS[name]} {name}", REGIME_COLOURS[name])
    return text
