"""A cell in words and tables, for the terminal and the report."""

from collections.abc import Sequence

from kohmap.features.settings import REGIMES

from ..blocks import Panel, Table
from ..cell import WEEK, Cell
from ..followed import Followed
from .units import format_feature

_DESTINATIONS = 5
_FEW_EPISODES = 5
_UNUSUAL = 0.25
"""How far from the median, as a share of the days, a feature marks a cell."""
UNITS = "Volatility is per year."
AFTERMATH = ("Followed by", "Volatility", "Price")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aftermath_cells(
    volatility: float | None, regime: str | None, change: float | None
) -> tuple[str, str, str]:
    """The columns `AFTERMATH` of a table."""
    if regime is None:
        return "not yet known", "", ""
    return regime, f"{volatility:.1%}", f"{change:+.1%}"


def followed_sentence(followed: Followed) -> str:
    if followed.median_volatility is None:
        return "no such day has matured yet"
    shares = ", ".join(f"{name} {getattr(followed, name) / followed.days:.0%}" for name in REGIMES)
    return f"{shares} ({followed.days:,} days; median volatility {followed.median_volatility:.0%})"


def describe_cell(cell: Cell) -> Panel:
    title = f"Cell ({cell.row}, {cell.col}) of {cell.symbol} on {cell.date}"
    return Panel("cell", title, cell_summary(cell), cell_tables(cell))


def cell_summary(cell: Cell) -> str:
    if not cell.days:
        return "This cell is empty: no day lies nearer to its prototype than to another."
    few = len(cell.episodes) < _FEW_EPISODES and cell.followed.days
    traits = " and ".join(
        f"{level.title} at {format_feature(level.mean, level.unit)}"
        for level in cell.profile[:2]
        if abs(level.rank - 0.5) >= _UNUSUAL
    )
    return (
        f"{counted(cell.days, 'day')} in {counted(len(cell.episodes), 'episode')}"
        f"{traits and f', unusual for {traits}'}. "
        f"What followed: {followed_sentence(cell.followed)}."
        + (" So few episodes say little." if few else "")
    )


def cell_tables(cell: Cell) -> tuple[Table, Table, Table]:
    """The profile, the episodes and the destinations."""
    profile = [
        (
            level.title,
            format_feature(level.mean, level.unit),
            format_feature(level.usual, level.unit),
            f"{100 * level.rank:.0f}",
        )
        for level in cell.profile
    ]
    episodes = [
        (str(e.first), str(e.last), str(e.days), *aftermath_cells(e.volatility, e.regime, e.change))
        for e in cell.episodes
    ]
    return (
        Table(
            "Profile",
            "The mean of the cell's days beside the median of all days, the most unusual first. "
            + UNITS,
            ("Feature", "This cell", "Usual", "Percentile"),
            profile,
        ),
        Table(
            "Episodes",
            f"Visits less than {cell.horizon} trading days apart are one episode. Volatility (per "
            f"year) and the price's change are over the {cell.horizon} days after its first day.",
            ("From", "To", "Days", *AFTERMATH),
            episodes,
            regimes=[3],
        ),
        Table(
            "Where it went next",
            f"The market's cell {WEEK} trading days after each of these days.",
            ("A week later", "Days", "Share", "Mostly followed by"),
            _destinations(cell),
            regimes=[3],
        ),
    )


def _destinations(cell: Cell) -> list[Sequence[str]]:
    """The most frequent cells, then the others together by their colour."""
    listed, others = cell.destinations[:_DESTINATIONS], cell.destinations[_DESTINATIONS:]
    groups = [(f"cell ({d.row}, {d.col})", d.days, d.regime) for d in listed]
    for regime in (*REGIMES, None):
        if days := [d.days for d in others if d.regime == regime]:
            groups.append((counted(len(days), "other cell"), sum(days), regime))
    total = sum(d.days for d in cell.destinations)
    return [
        (where, str(days), f"{days / total:.0%}", regime or "not yet known")
        for where, days, regime in groups
    ]
