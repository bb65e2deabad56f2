"""A comparison in words and tables, for the terminal and the page."""

from kohmap.features.settings import REGIMES

from ..blocks import Panel, Table
from ..compare import Agreement, Comparison, Counts, Side
from ..compare_maps import FeatureMove, MapChange
from .cell import counted
from .units import format_feature, percent

_LISTED_FEATURES = 16
_LISTED_SWITCHES = 30


def source_names(comparison: Comparison) -> tuple[str, str]:
    """What tells the two sides apart, other than their dates."""
    before, after = comparison.before, comparison.after
    if before.symbol != after.symbol:
        return before.symbol, after.symbol
    if before.chain != after.chain:
        return before.chain, after.chain
    return (f"run {before.run}", f"run {after.run}") if comparison.agreement else ("", "")


def side_names(comparison: Comparison) -> tuple[str, str]:
    sides = zip((comparison.before, comparison.after), source_names(comparison), strict=True)
    first, second = (f"{side.date} ({name})" if name else str(side.date) for side, name in sides)
    return first, second


def describe_comparison(comparison: Comparison) -> list[Panel]:
    names = side_names(comparison)
    panels = [_overview(comparison, names)]
    if comparison.agreement:
        panels.append(_agreement(comparison, comparison.agreement))
    if comparison.maps:
        panels += [_move(comparison, comparison.maps, names), _map(comparison.maps, names)]
    if comparison.before.date != comparison.after.date:
        panels.append(_transitions(comparison))
    return panels


def _overview(comparison: Comparison, names: tuple[str, str]) -> Panel:
    before, after = comparison.before, comparison.after

    def column(side: Side) -> list[str]:
        chances = (percent(getattr(side, f"p_{name}")) for name in REGIMES)
        thresholds = f"{side.cut_low:.1%}, {side.cut_high:.1%}"
        return [
            side.regime,
            *chances,
            thresholds,
            f"({side.row}, {side.col})",
            f"{side.close:,.6g}",
        ]

    labels = ("Forecast", *(f"Chance of {name}" for name in REGIMES), "Thresholds", "Cell", "Close")
    same = before.regime == after.regime
    lead = [
        f"The forecast is {after.regime} in both snapshots."
        if same
        else f"The forecast went from {before.regime} to {after.regime}."
    ]
    if before.symbol == after.symbol and before.close != after.close:
        lead.append(f"The close changed by {after.close / before.close - 1:+.1%}.")
    if before.horizon != after.horizon:
        lead.append(f"One forecast looks {before.horizon} days ahead, the other {after.horizon}.")
    if comparison.incomparable:
        lead.append(f"{comparison.incomparable} The forecasts still can.")
    table = Table(
        "The two snapshots",
        "Each as it was made on its own day. The thresholds are the volatilities, per year, at "
        "which calm ends and stress begins.",
        ("", *names),
        list(zip(labels, column(before), column(after), strict=True)),
        regimes=[1, 2],
    )
    return Panel("overview", f"{after.symbol}: {names[0]} to {names[1]}", " ".join(lead), [table])


def _agreement(comparison: Comparison, agreement: Agreement) -> Panel:
    differing = round((1 - agreement.same_share) * agreement.days)
    lead = (
        f"From {agreement.start} to {agreement.end}, the forecasts differ on {differing:,} of "
        f"{counted(agreement.days, 'day')} ({1 - agreement.same_share:.1%}). "
    )
    lead += (
        f"The probabilities first differ on {agreement.first_difference}, and by at most "
        f"{100 * agreement.largest_gap:.2g} points."
        if agreement.first_difference
        else "The probabilities are identical."
    )
    if revised := comparison.revised_closes:
        lead += f" The two differ in {counted(len(revised), 'close')}, first on {revised[0]}."
    first, second = source_names(comparison)
    table = _matrix(
        "Days by the two forecasts",
        "Days on the diagonal got the same forecast from both.",
        first,
        [f"{second}: {name}" for name in REGIMES],
        agreement.forecasts,
    )
    return Panel("agreement", "How often the forecasts agree", lead, [table])


def _move(comparison: Comparison, change: MapChange, names: tuple[str, str]) -> Panel:
    start, end = (f"({side.row}, {side.col})" for side in (comparison.before, comparison.after))
    lead = (
        f"The market moved {counted(change.steps, 'step')}, from cell {start} to {end}."
        if change.steps
        else f"The market is in cell {end} in both snapshots."
    )
    leading = change.features[0]
    if not leading.share:
        same = "The features are the same on both" + (
            ", so the difference lies in the maps." if change.steps else "."
        )
        return Panel("move", "The market's move", f"{lead} {same}")
    lead += f" The feature that changed most is {leading.title}."
    table = Table(
        "The features behind the move",
        "A share is the feature's part of the squared distance between the two days, as the map "
        "measures it. Volatility is per year.",
        ("Feature", *names, "Share"),
        [(*_values(move), f"{move.share:.0%}") for move in change.features[:_LISTED_FEATURES]],
    )
    return Panel("move", "The market's move", lead, [table])


def _map(change: MapChange, names: tuple[str, str]) -> Panel:
    lead = (
        f"Prototypes moved {change.mean_shift:.2g} scaled units on average; neighbouring cells lie "
        f"{change.neighbour_gap:.2g} apart. "
        if change.moved_most
        else "No prototype moved. "
    )
    lead += (
        f"Of the {counted(change.shared_days, 'day')} on both maps, {change.changed_share:.1%} "
        f"changed cell, and {change.far_share:.1%} went further than a neighbouring one."
        if change.shared_days
        else "The two maps were trained on no common day."
    )
    if change.mean_shift > change.neighbour_gap:
        lead += " So a cell's number does not stand for the same state on both."
    table = Table(
        "The prototypes that moved most",
        "The distance is in scaled units; the last columns give the feature that made most of it.",
        ("Cell", "Distance", "Mostly in", *names),
        [
            (f"({move.row}, {move.col})", f"{move.distance:#.2g}", *_values(move.feature))
            for move in change.moved_most
        ],
    )
    return Panel("change", "How the map changed", lead, [table])


def _transitions(comparison: Comparison) -> Panel:
    switches, count = comparison.switches, len(comparison.switches)
    nights = sum(sum(row.values()) for row in comparison.transitions.values())
    changed = {0: "did not change", 1: "changed once"}.get(count, f"changed {count:,} times")
    lead = f"The forecast {changed} in {counted(nights, 'trading day')}."
    if comparison.missing_days:
        lead += f" That leaves out {counted(comparison.missing_days, 'day')} with no snapshot."
    listed = switches[-_LISTED_SWITCHES:]
    tables = [
        _matrix(
            "From one day's forecast to the next",
            "In days. On the diagonal, the forecast stayed as it was.",
            "From",
            [f"to {name}" for name in REGIMES],
            comparison.transitions,
        ),
        Table(
            "Changes of the forecast" + (f": the last {len(listed)}" if listed != switches else ""),
            "The date is the first day of the new forecast.",
            ("Date", "From", "To"),
            [(str(switch.date), switch.before, switch.after) for switch in listed],
            regimes=[1, 2],
        ),
    ]
    return Panel("transitions", "The forecasts in between", lead, tables)


def _matrix(title: str, reading: str, corner: str, heads: list[str], counts: Counts) -> Table:
    rows = [(name, *(f"{count:,}" for count in row.values())) for name, row in counts.items()]
    return Table(title, reading, (corner, *heads), rows, regimes=[0])


def _values(move: FeatureMove) -> tuple[str, str, str]:
    return move.title, format_feature(move.before, move.unit), format_feature(move.after, move.unit)
