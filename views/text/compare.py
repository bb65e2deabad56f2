"""A comparison in words and tables."""

from collections.abc import Callable, Iterator, Sequence

from kohmap.features.settings import REGIMES

from ..blocks import Block, Panel, Remark, Table
from ..compare import Agreement, Comparison, Counts, Side, Switch
from ..compare_maps import FeatureMove, MapChange
from ..language import N_, _, fmt, ngettext, pgettext
from ..names import name_of
from .losses import MEASURES
from .units import format_feature, format_price, percent

_LISTED_FEATURES = 16
_LISTED_SWITCHES = 30
_CHANGES = {  # of none, of one within a chain, and of one between two chains
    "zone": (
        N_("The zone is {new} in both snapshots."),
        N_("The zone went from {old} to {new}."),
        N_("The zone is {old} on {first}, and {new} on {second}."),
    ),
    "regime": (
        N_("The forecast is {new} in both snapshots."),
        N_("The forecast went from {old} to {new}."),
        N_("The forecast is {old} on {first}, and {new} on {second}."),
    ),
}


def source_names(comparison: Comparison) -> tuple[str, str]:
    """What tells the two sides apart, other than their dates."""
    before, after = comparison.before, comparison.after
    if comparison.one_source:
        return "", ""
    if before.symbol != after.symbol:
        return before.symbol, after.symbol
    if before.chain != after.chain:
        return _("settings {name}", name=before.chain), _("settings {name}", name=after.chain)
    return _("run {run}", run=before.run), _("run {run}", run=after.run)


def side_names(comparison: Comparison) -> tuple[str, str]:
    sides = zip((comparison.before, comparison.after), source_names(comparison), strict=True)
    first, second = (fmt(side.date) + f" ({name})" * bool(name) for side, name in sides)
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
    before, after = sides = comparison.before, comparison.after

    def row(label: str, entry: Callable[[Side], str]) -> tuple[str, ...]:
        return label, *map(entry, sides)

    def figure(label: str, name: str, spec: str) -> tuple[str, ...]:
        return row(label, lambda side: fmt(getattr(side, name), spec))

    rows = [
        row(_("Zone"), lambda side: name_of(side.zone) if side.zone else ""),
        row(_("Regime forecast"), lambda side: name_of(side.regime)),
        row(_("Chance of calm"), lambda side: percent(side.p_calm)),
        row(_("Chance of normal"), lambda side: percent(side.p_normal)),
        row(_("Chance of stress"), lambda side: percent(side.p_stress)),
        figure(_("Calm is below"), "cut_low", ".1%"),
        figure(_("Stress is from"), "cut_high", ".1%"),
        figure(_("Expected volatility"), "volatility", ".1%"),
        *(figure(_(measure.label), measure.day, ".1%") for measure in MEASURES),
        row(_("Close"), lambda side: format_price(side.close)),
    ]
    table = Table(
        _("The two snapshots"),
        _("Each as it was made on its own day. Volatility is per year; VaR and ES are for a day."),
        ("", *names),
        [entries for entries in rows if any(entries[1:])],
        regimes=[1, 2],
    )
    both = {"symbol": after.symbol, "first": names[0], "second": names[1]}
    title = (
        _("{symbol}: {first} to {second}", **both)
        if comparison.one_source
        else _("{symbol}: {first} against {second}", **both)
    )
    lead = [*_changes(comparison, names)]
    if comparison.price_change:
        lead.append(_("The price changed by {change:+.1%}.", change=comparison.price_change))
    if move := comparison.largest_move:
        lead.append(
            _(
                "The largest daily move was {change:+.1%}, on {day}.",
                change=move.change,
                day=move.date,
            )
        )
    if before.horizon != after.horizon:
        horizons = {"first": before.horizon, "second": after.horizon}
        lead.append(_("The horizons differ: {first} and {second} trading days.", **horizons))
    lead.append(comparison.incomparable or "")
    blocks: list[Block] = [*(Remark(text, "notice") for text in comparison.notices), table]
    if comparison.settings:
        blocks.append(_settings(comparison))
    return Panel("overview", title, " ".join(filter(None, lead)), blocks)


def _settings(comparison: Comparison) -> Table:
    def written(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(str, value))
        return "" if value is None else str(value)

    rows = [(one.name, written(one.before), written(one.after)) for one in comparison.settings]
    return Table(_("The settings that differ"), "", ("", *source_names(comparison)), rows)


def _changes(comparison: Comparison, names: tuple[str, str]) -> Iterator[str]:
    for column, (same, went, apart) in _CHANGES.items():
        old, new = (getattr(side, column) for side in (comparison.before, comparison.after))
        if old and new:
            text = same if old == new else went if comparison.one_source else apart
            yield _(text, old=name_of(old), new=name_of(new), first=names[0], second=names[1])


def _agreement(comparison: Comparison, agreement: Agreement) -> Panel:
    lead = [
        ngettext(
            "From {start} to {end}, the forecasts differ on {differing:,} of {n:,} day "
            "({share:.1%}).",
            "From {start} to {end}, the forecasts differ on {differing:,} of {n:,} days "
            "({share:.1%}).",
            agreement.days,
            start=agreement.start,
            end=agreement.end,
            differing=round((1 - agreement.same_share) * agreement.days),
            share=1 - agreement.same_share,
        ),
        _(
            "The probabilities first differ on {day}, and by at most {points:.2g} points.",
            day=agreement.first_difference,
            points=100 * agreement.largest_gap,
        )
        if agreement.first_difference
        else _("The probabilities are identical."),
    ]
    if revised := comparison.revised_closes:
        lead.append(
            ngettext(
                "The two differ in {n:,} close, first on {day}.",
                "The two differ in {n:,} closes, first on {day}.",
                len(revised),
                day=revised[0],
            )
        )
    first, second = source_names(comparison)
    caption = _(
        "Rows: {first}. Columns: {second}. On the diagonal, the two agree.",
        first=first,
        second=second,
    )
    table = _matrix(_("Days by the two forecasts"), caption, agreement.calls)
    return Panel("agreement", _("How often the forecasts agree"), " ".join(lead), [table])


def _move(comparison: Comparison, change: MapChange, names: tuple[str, str]) -> Panel:
    title, later = _("The market's move"), names[_later(comparison)]
    start, end = ("({}, {})".format(*cell) for cell in change.cells)
    lead = [
        ngettext(
            "On the map of {map}, the two days lie {n:,} step apart, in cells {start} and {end}.",
            "On the map of {map}, the two days lie {n:,} steps apart, in cells {start} and {end}.",
            change.steps,
            map=later,
            start=start,
            end=end,
        )
        if change.steps
        else _("On the map of {map}, both days lie in cell {cell}.", map=later, cell=end)
    ]
    if all(move.before == move.after for move in change.features):
        return Panel("move", title, " ".join([*lead, _("The features are the same on both.")]))
    tables = []
    if comparison.after.zone:
        lead += _directions(*(b - a for a, b in zip(*change.cells, strict=True)))
        tables.append(_axes(comparison, change, names))
    features = Table(
        _("The features behind the move"),
        _(
            "Those that moved the market furthest on the map come first, so a feature of little "
            "weight, such as one day's return, can come last even in a crash. Volatility is per "
            "year."
        ),
        (_("Feature"), *names),
        [*map(_values, change.features[:_LISTED_FEATURES])],
    )
    return Panel("move", title, " ".join(lead), [*tables, features])


def _directions(down: int, across: int) -> Iterator[str]:
    if down > 0:
        yield ngettext(
            "Volatility: {n} row more turbulent.", "Volatility: {n} rows more turbulent.", down
        )
    elif down < 0:
        yield ngettext("Volatility: {n} row quieter.", "Volatility: {n} rows quieter.", -down)
    if across > 0:
        yield ngettext(
            "Trend: {n} column towards a rise.", "Trend: {n} columns towards a rise.", across
        )
    elif across < 0:
        yield ngettext(
            "Trend: {n} column towards a fall.", "Trend: {n} columns towards a fall.", -across
        )


def _axes(comparison: Comparison, change: MapChange, names: tuple[str, str]) -> Table:
    sides, (rows, cols) = (comparison.before, comparison.after), zip(*change.cells, strict=True)
    return Table(
        _("The two axes"),
        _("Each axis blends the figure under it with shorter and longer spans."),
        ("", *names),
        [
            (_("Volatility: row"), *map(str, rows)),
            (_("20-day volatility over its usual"), *(fmt(s.multiple, ".1f") for s in sides)),
            (_("Trend: column"), *map(str, cols)),
            (_("Price from its 50-day average"), *(fmt(s.average_distance, "+.1%") for s in sides)),
        ],
    )


def _map(change: MapChange, names: tuple[str, str]) -> Panel:
    lead = [
        _(
            "Prototypes moved {shift:.2g} scaled units on average; neighbouring cells lie "
            "{gap:.2g} apart.",
            shift=change.mean_shift,
            gap=change.neighbour_gap,
        )
        if change.moved_most
        else _("No prototype moved."),
        ngettext(
            "Of the {n:,} day on both maps, {changed:.1%} changed cell, and {far:.1%} went "
            "further than a neighbouring one.",
            "Of the {n:,} days on both maps, {changed:.1%} changed cell, and {far:.1%} went "
            "further than a neighbouring one.",
            change.shared_days,
            changed=change.changed_share,
            far=change.far_share,
        )
        if change.shared_days
        else _("The two maps were trained on no common day."),
    ]
    if change.mean_shift > change.neighbour_gap:
        lead.append(_("So a cell's number does not stand for the same state on both."))
    table = Table(
        _("The prototypes that moved most"),
        _("The distance is in scaled units. The feature named made most of it."),
        (_("Cell"), _("Distance"), _("Mostly in"), *names),
        [
            (f"({move.row}, {move.col})", fmt(move.distance, "#.2g"), *_values(move.feature))
            for move in change.moved_most
        ],
    )
    return Panel("change", _("How the map changed"), " ".join(lead), [table])


def _transitions(comparison: Comparison) -> Panel:
    nights = sum(sum(row.values()) for row in comparison.transitions.values())
    lead = [
        ngettext(
            "Changes of the forecast in {n:,} trading day: {count:,}.",
            "Changes of the forecast in {n:,} trading days: {count:,}.",
            nights,
            count=len(comparison.switches),
        )
    ]
    later = (comparison.before, comparison.after)[_later(comparison)]
    if later.zone:
        lead.append(_("Changes of the zone: {count:,}.", count=len(comparison.zone_switches)))
    if missing := comparison.missing_days:
        lead.append(
            ngettext(
                "That leaves out {n:,} day with no snapshot.",
                "That leaves out {n:,} days with no snapshot.",
                missing,
            )
        )
    tables = [
        _switches(_("Changes of the zone"), comparison.zone_switches),
        _switches(_("Changes of the forecast"), comparison.switches),
        _matrix(
            _("From one day's forecast to the next"),
            _("Rows: one day. Columns: the next. On the diagonal, the forecast stayed as it was."),
            comparison.transitions,
        ),
    ]
    title = _("The days in between")
    if source := source_names(comparison)[_later(comparison)]:
        title = _("The days in between, by {source} alone", source=source)
    return Panel("transitions", title, " ".join(lead), tables)


def _switches(title: str, switches: Sequence[Switch]) -> Table:
    listed, caption = switches[-_LISTED_SWITCHES:], _("The date is the first day after the change.")
    if len(listed) < len(switches):
        caption += " " + _("Only the last {count} are listed.", count=len(listed))
    return Table(
        title,
        caption,
        (_("Date"), pgettext("regime", "From"), pgettext("regime", "To")),
        [(fmt(one.date), name_of(one.before), name_of(one.after)) for one in listed],
        regimes=[1, 2],
    )


def _matrix(title: str, caption: str, counts: Counts) -> Table:
    rows = [(name_of(name), *(fmt(n, ",") for n in row.values())) for name, row in counts.items()]
    return Table(title, caption, ("", *map(name_of, REGIMES)), rows, regimes=[0])


def _later(comparison: Comparison) -> int:
    """Which side has the later map."""
    return int(comparison.after.date >= comparison.before.date)


def _values(move: FeatureMove) -> tuple[str, str, str]:
    return move.title, format_feature(move.before, move.unit), format_feature(move.after, move.unit)
