"""A cell in words and tables."""

from collections.abc import Sequence

from ..blocks import Panel, Table
from ..cell import Cell
from ..language import _, fmt, ngettext, pgettext
from ..names import name_of
from .outcomes import episode_caption, followed_sentence, outcome_header, outcome_row
from .units import format_feature

DESTINATIONS = 5
FEW_EPISODES = 5
TRAITS = 2
UNUSUAL = 0.25
"""How far from the median, as a share of the days, a feature marks a cell."""


def describe_cell(cell: Cell) -> Panel:
    title = _(
        "Cell ({row}, {col}) of {symbol} on {day}",
        row=cell.row,
        col=cell.col,
        symbol=cell.symbol,
        day=cell.date,
    )
    return Panel("cell", title, cell_summary(cell), cell_tables(cell))


def cell_summary(cell: Cell) -> str:
    parts = [_("Zone: {zone}.", zone=name_of(cell.zone))] if cell.zone else []
    if not cell.days:
        parts.append(_("This cell is empty: no day lies nearer to its prototype than to another."))
        return " ".join(parts)
    days = ngettext("{n:,} day", "{n:,} days", cell.days)
    parts.append(
        ngettext(
            "{days} in {n:,} episode.", "{days} in {n:,} episodes.", cell.episode_count, days=days
        )
    )
    if traits := [
        _("{feature} at {value}", feature=level.title, value=format_feature(level.mean, level.unit))
        for level in cell.profile[:TRAITS]
        if abs(level.rank - 0.5) >= UNUSUAL
    ]:
        parts.append(_("Unusual for: {traits}.", traits="; ".join(traits)))
    parts.append(_("What followed: {followed}.", followed=followed_sentence(cell.followed)))
    if cell.episode_count < FEW_EPISODES and cell.followed.days:
        parts.append(_("So few episodes say little: the map's colour draws on nearby cells too."))
    return " ".join(parts)


def cell_tables(cell: Cell) -> tuple[Table, Table, Table]:
    """The profile, the episodes and the destinations."""
    profile = [
        (
            level.title,
            format_feature(level.mean, level.unit),
            format_feature(level.usual, level.unit),
            str(round(100 * level.rank)),
        )
        for level in cell.profile
    ]
    episodes = [(fmt(e.first), fmt(e.last), str(e.days), *outcome_row(e)) for e in cell.episodes]
    return (
        Table(
            _("Profile"),
            _profile_caption(restated=cell.zone is not None),
            (_("Feature"), _("This cell"), _("All days"), _("Percentile")),
            profile,
        ),
        Table(
            _("Episodes"),
            episode_caption(cell.horizon),
            (pgettext("date", "From"), pgettext("date", "To"), _("Days"), *outcome_header()),
            episodes,
            regimes=[3],
        ),
        Table(
            _("Where it went next"),
            _("The market's cell five trading days after each of these days."),
            (_("Cell"), _("Days"), _("Share"), _("Zone") if cell.zone else _("Colour")),
            _destinations(cell),
            regimes=[] if cell.zone else [3],
        ),
    )


def kind_name(kind: str | None) -> str:
    """Of a cell's zone, or on a free map of its shade."""
    return name_of(kind) if kind else _("not yet known")


def _profile_caption(restated: bool) -> str:
    means = _("The cell's mean, and the median of all days. Volatility is per year.")
    restating = _("Past days are restated at the present usual volatility.")
    return f"{means} {restating}" if restated else means


def _destinations(cell: Cell) -> list[Sequence[str]]:
    """The most frequent cells, then the others together by their zone or colour."""
    listed, others = cell.destinations[:DESTINATIONS], cell.destinations[DESTINATIONS:]
    groups = [(f"({d.row}, {d.col})", d.days, d.zone or d.regime) for d in listed]
    by_kind: dict[str | None, list[int]] = {}
    for one in others:
        by_kind.setdefault(one.zone or one.regime, []).append(one.days)
    for kind, days in sorted(by_kind.items(), key=lambda item: -len(item[1])):
        groups.append(
            (ngettext("{n:,} other cell", "{n:,} other cells", len(days)), sum(days), kind)
        )
    total = sum(d.days for d in cell.destinations)
    return [(where, str(n), fmt(n / total, ".0%"), kind_name(kind)) for where, n, kind in groups]
