"""A cell in words and tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..blocks import Panel, Table
from ..cell import Cell
from ..language import _, cache_by_language, filled, fmt, ngettext, pgettext
from ..names import name_of
from ..past import Followed
from .outcomes import episode_caption, followed_figures, followed_form, outcome_header, outcome_row
from .units import format_feature

_TRAITS = 2
_DESTINATIONS = 5
_FEW_EPISODES = 5
_UNUSUAL = 0.25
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
    traits = count_traits([level.rank for level in cell.profile])
    forms = summary_forms(cell.zone, cell.days, cell.episode_count, traits, cell.followed)
    fields: dict[str, object] = {**followed_figures(cell.followed)}
    for k, level in enumerate(cell.profile[:traits]):
        fields |= {f"feature{k}": level.title, f"mean{k}": format_feature(level.mean, level.unit)}
    return filled(" ".join(forms), fields)


def count_traits(ranks: ArrayLike) -> Any:
    """How many of a profile's first features mark its cell. Each column may be another cell's."""
    return (abs(np.asarray(ranks)[:_TRAITS] - 0.5) >= _UNUSUAL).sum(axis=0)


def summary_forms(
    zone: str | None, days: int, episodes: int, traits: int, followed: Followed
) -> Iterator[str]:
    """The sentences, with fields for `followed_figures` and for the profile's first rows:
    `feature0`, `mean0` and so on. Without those figures they recur from cell to cell."""
    if zone:
        yield _zone_sentence(zone)
    if not days:
        yield _("This cell is empty: no day lies nearer to its prototype than to another.")
        return
    yield _size_sentence(days, episodes)
    if traits:
        yield _traits_form(traits)
    yield _followed_form(followed.days, followed.median_multiple is not None)
    if episodes < _FEW_EPISODES and followed.days:
        yield _("So few episodes say little: the map's colour draws on nearby cells too.")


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
    places = [destination_names(d.row, d.col, d.zone or d.regime) for d in cell.destinations]
    destinations = destination_rows(places, [d.days for d in cell.destinations])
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
            destinations,
            regimes=[] if cell.zone else [3],
        ),
    )


def destination_names(row: int, col: int, kind: str | None) -> tuple[str, str]:
    """Of a cell, and of its kind: its zone, or on a free map its shade."""
    return f"({row}, {col})", name_of(kind) if kind else _("not yet known")


def destination_rows(places: Sequence[tuple[str, str]], days: Sequence[int]) -> list[Sequence[str]]:
    """The first cells, then the others together by their kind."""
    groups = [*zip(places[:_DESTINATIONS], days, strict=False)]
    others: dict[str, list[int]] = {}
    for (_where, kind), count in zip(places[_DESTINATIONS:], days[_DESTINATIONS:], strict=True):
        others.setdefault(kind, []).append(count)
    for kind, counts in sorted(others.items(), key=lambda item: -len(item[1])):
        groups.append(((_other_cells(len(counts)), kind), sum(counts)))
    total = sum(days)
    return [(where, str(count), _share(count / total), kind) for (where, kind), count in groups]


@cache_by_language
def _zone_sentence(zone: str) -> str:
    return _("Zone: {zone}.", zone=name_of(zone))


@cache_by_language
def _size_sentence(days: int, episodes: int) -> str:
    span = ngettext("{n:,} day", "{n:,} days", days)
    return ngettext("{days} in {n:,} episode.", "{days} in {n:,} episodes.", episodes, days=span)


@cache_by_language
def _traits_form(count: int) -> str:
    traits = (
        _("{feature} at {value}", feature=f"{{feature{k}}}", value=f"{{mean{k}}}")
        for k in range(count)
    )
    return _("Unusual for: {traits}.", traits="; ".join(traits))


@cache_by_language
def _followed_form(days: int, has_multiple: bool) -> str:
    return _("What followed: {followed}.", followed=followed_form(days, has_multiple))


@cache_by_language
def _other_cells(count: int) -> str:
    return ngettext("{n:,} other cell", "{n:,} other cells", count)


@cache_by_language
def _share(share: float) -> str:
    return fmt(share, ".0%")


def _profile_caption(restated: bool) -> str:
    means = _("The cell's mean, and the median of all days. Volatility is per year.")
    restating = _("Past days are restated at the present usual volatility.")
    return f"{means} {restating}" if restated else means
