"""Several symbols as one table."""

from collections.abc import Sequence
from datetime import date

from ..blocks import Panel, Remark, Table
from ..language import _, fmt
from ..names import name_of
from ..summary import Summary
from .losses import MEASURES, losses_caption
from .units import percent


def describe_symbols(summaries: Sequence[Summary]) -> Panel:
    """A line for each summary, and the warnings of those that are starred."""
    left_out = [Remark(text, "notice") for one in summaries for text in one.left_out]
    return Panel("symbols", "", "", [symbols_table(summaries), *footnotes(summaries), *left_out])


def footnotes(summaries: Sequence[Summary], most: int | None = None) -> list[Remark]:
    """Those of the most symbols first. Any beyond `most` share one, which names their symbols."""
    warned: dict[str, dict[str, None]] = {}
    last = max(one.date for one in summaries)
    for one in summaries:
        for warning in _footnotes(one, last):
            warned.setdefault(warning, {})[one.symbol] = None
    notes = sorted(warned.items(), key=lambda note: -len(note[1]))
    if most is not None and len(notes) > most:
        others = {symbol: None for _text, symbols in notes[most:] for symbol in symbols}
        notes[most:] = [(_("Other warnings, which `kohmap today --symbol` shows."), others)]
    return [Remark(f"* {', '.join(symbols)}: {text}") for text, symbols in notes]


def warnings_of(day: Summary) -> list[str]:
    unlike = _("This day is unlike any seen before, so trust the forecast less.")
    return [*day.notices, *[unlike] * day.unfamiliar]


def _footnotes(day: Summary, last: date) -> list[str]:
    earlier = [_("The figures are those of {day}.", day=day.date)] if day.date < last else []
    return [*earlier, *warnings_of(day)]


def symbols_table(summaries: Sequence[Summary]) -> Table:
    """A column that no symbol has a figure for is left out."""
    several = len({one.chain for one in summaries}) > 1
    last = max(one.date for one in summaries)

    def figures(name: str, spec: str) -> list[str]:
        return [fmt(getattr(one, name), spec) for one in summaries]

    names = [
        one.symbol + f" {one.chain}" * several + "*" * bool(_footnotes(one, last))
        for one in summaries
    ]
    places = [name_of(one.zone) if one.zone else f"({one.row}, {one.col})" for one in summaries]
    every = [
        (_("Symbol"), names, ""),
        (_("Zone") if any(one.zone for one in summaries) else _("Cell"), places, ""),
        (
            _("Vol / usual"),
            figures("multiple", ".1f"),
            _("Vol / usual: the volatility of the last 20 days over the symbol's own usual."),
        ),
        (_("Forecast"), [name_of(one.regime) for one in summaries], ""),
        (
            _("Stress"),
            [percent(one.p_stress) for one in summaries],
            _("Stress: its chance, by the symbol's own thresholds."),
        ),
        (_("Next vol"), figures("volatility", ".0%"), _("Next vol: expected, per year.")),
        (_("Week"), figures("week_change", "+.1%"), _("Week: the change in price.")),
        *((_(one.heading), figures(one.day, ".1%"), losses_caption()) for one in MEASURES),
    ]
    header, columns, captions = zip(*(column for column in every if any(column[1])), strict=True)
    return Table(
        _("On {day}", day=last),
        " ".join(filter(None, dict.fromkeys(captions))),
        header,
        list(zip(*columns, strict=True)),
        "full",
        regimes=[header.index(_("Forecast"))],
    )
