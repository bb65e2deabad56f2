"""Several symbols in words: what `today` prints, and the parts that their note shares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kohmap.data.instruments import is_simulated
from kohmap.features.settings import REGIMES
from kohmap.model.zones import TURBULENT, ZONES

from ..blocks import Block, Fact, Facts, Panel, Remark, Table
from ..breadth import no_zones_notice
from ..desk import MOST_OF_FEW, Desk, Member
from ..language import _, fmt, ngettext
from ..move import Move, find_move
from ..names import capitalised, name_of
from ..notices import StaleNotice
from ..summary import why_left_out
from .card import state_in_words
from .days_like_this import describe_days_like_this
from .symbols import footnotes, symbols_table
from .units import format_price, percent

BY_ALARM = (*TURBULENT, *ZONES[3:6], *ZONES[:3])
_MOST_FOOTNOTES = 4
"""Under a long table in the terminal."""


def describe_today(desk: Desk) -> list[Panel]:
    many = len(desk.members) > MOST_OF_FEW
    warnings = [*shared_warnings(desk), *why_left_out(desk.errors, desk.missing)]
    top: list[Block] = [Remark(text, "notice") for text in warnings]
    table, notes = rows_of(desk, _MOST_FOOTNOTES if many else None)
    title, lead = opening(desk)
    if any(is_simulated(one.day.symbol) for one in desk.everyone):
        title = _("{symbol} (simulated data)", symbol=title)
    return [
        Panel("summary", title, lead, [*top, *whole_facts(desk), *breadth_table(desk)]),
        *changes(desk, MOST_OF_FEW),
        Panel("symbols", "", "", [table, *notes, *describe_days_like_this(desk)]),
    ]


def opening(desk: Desk) -> tuple[str, str]:
    """The title, and a few sentences."""
    move, whole = find_move(desk), desk.whole
    if move and whole:
        title = _move_title(move, whole.day.symbol)
        lead = [*_move_sentences(move), *_zone_sentences(desk, whole)]
        if whole.day.date < desk.date:
            lead.insert(0, _("That was on {day}, where its data ends.", day=whole.day.date))
    elif desk.counted:
        title = _turbulent_title(desk.counted)
        lead = [*_week_ago(desk), f"{_stress_title(desk.fresh)}."]
    else:
        title, lead = _stress_title([one for one in desk.everyone if not one.stale]), []
    if desk.group and not (move and desk.group.name == desk.group.whole):
        title = f"{desk.group.name}: {title}"
    if stale := [one for one in desk.everyone if one.stale]:
        lead.append(_("Not counted, for lack of recent data: {symbols}.", symbols=named(stale)))
    if free := [one.day.symbol for one in desk.fresh if not one.day.zone]:
        no_zones = _("These maps have no zones, so there is no breadth.")
        lead.append(no_zones_notice(free) if desk.counted else no_zones)
    return title, " ".join(lead)


def shared_warnings(desk: Desk) -> list[str]:
    """What is said once, at the top, and stars no row."""
    common = _common_notices(desk)
    last = max((text.last for text in common if isinstance(text, StaleNotice)), default=None)
    latest = (text for text in common if not isinstance(text, StaleNotice) or text.last == last)
    return [*latest, *_breach_warnings(desk)]


def _common_notices(desk: Desk) -> list[str]:
    """Those of every symbol. That the data is stale counts as one, whichever day each ends on."""
    kinds = [
        {StaleNotice if isinstance(text, StaleNotice) else text: text for text in one.day.notices}
        for one in desk.everyone
    ]
    shared = [kind for kind in kinds[0] if all(kind in own for own in kinds)]
    return [*dict.fromkeys(own[kind] for kind in shared for own in kinds)]


def _breach_warnings(desk: Desk) -> Iterator[str]:
    """Of the desk's own day: an earlier day's breach is no news."""
    current = [one for one in desk.everyone if one.day.date == desk.date]
    breaches = [(one, one.day.var_breach.change) for one in current if one.day.var_breach]
    if fell := [one for one, change in breaches if change < 0]:
        yield _("A fall broke the previous day's 99% VaR: {symbols}.", symbols=named(fell))
    if rose := [one for one, change in breaches if change > 0]:
        yield _(
            "A rise broke the previous day's 99% VaR of a short position: {symbols}.",
            symbols=named(rose),
        )


def whole_facts(desk: Desk) -> list[Facts]:
    """Where the group's index or basket is."""
    if not (whole := desk.whole):
        return []
    day = whole.day
    close = [format_price(day.close), _("{change:+.1%} in a day", change=whole.chain.day_change)]
    if day.week_change is not None:
        close.append(_("{change:+.1%} in a week", change=day.week_change))
    regime = _(
        "{regime}; the chance of stress is {chance}",
        regime=name_of(day.regime),
        chance=percent(day.p_stress),
    )
    facts = [
        Fact("state", dated_name(desk, whole), state_in_words(day)),
        Fact("close", _("Close"), "; ".join(close)),
        Fact("regime", _("Regime forecast"), regime, day.regime),
    ]
    return [Facts(facts)]


def breadth_table(desk: Desk) -> list[Table]:
    """Of the zones that hold a member, or did a week ago. A few plain symbols need none."""
    counted, rows = desk.counted, []
    is_weighted = desk.weight_share(counted) is not None
    if not (desk.whole or is_weighted or len(counted) > MOST_OF_FEW):
        return []
    before = [one.week_ago["zone"] for one in counted if one.week_ago]
    for zone in BY_ALARM:
        inside = [one for one in counted if one.day.zone == zone]
        if inside or zone in before:
            row = [capitalised(name_of(zone)), _count(len(inside), len(counted))]
            row += [fmt(desk.weight_share(inside), ".0%")] if is_weighted else []
            rows.append(row + ([_count(before.count(zone), len(before))] if before else []))
    header = [_("Zone"), _("By count"), *[_("By weight")] * is_weighted]
    return [Table(_("Breadth on this day"), "", [*header, *[_("A week ago")] * bool(before)], rows)]


def changes(desk: Desk, most: int | None) -> list[Panel]:
    """`most` symbols are named in a line."""
    titles = {"zone": _("New zone in a week"), "regime": _("New regime forecast in a week")}
    return [
        grouped(title, changed, column, most)
        for column, title in titles.items()
        if (changed := [one for one in desk.everyone if not one.stale and one.changed(column)])
    ]


def grouped(title: str, members: Sequence[Member], column: str, most: int | None) -> Panel:
    """The symbols by their zone or their regime, the most alarming first."""
    facts = [
        Fact(code, capitalised(name_of(code)), named(some, most), code if code in REGIMES else None)
        for code in (*BY_ALARM, *REGIMES[::-1])
        if (some := [one for one in members if getattr(one.day, column) == code])
    ]
    return Panel(column, title, "", [Facts(facts)])


def rows_of(desk: Desk, most_footnotes: int | None) -> tuple[Table, list[Remark]]:
    """The table with a row for each symbol, and its footnotes."""
    shared = _common_notices(desk)
    days = [
        replace(one.day, notices=tuple(text for text in one.day.notices if text not in shared))
        for one in desk.everyone
    ]
    table = symbols_table(days)
    caption = f"{_('The highest chance of stress comes first.')} {table.caption}"
    return replace(table, caption=caption), footnotes(days, most_footnotes)


def named(members: Sequence[Member], most: int | None = MOST_OF_FEW) -> str:
    symbols = [one.day.symbol for one in members]
    listed, others = ", ".join(symbols[:most]), len(symbols) - len(symbols[:most])
    return _("{symbols} and {others:,} more", symbols=listed, others=others) if others else listed


def dated_name(desk: Desk, one: Member) -> str:
    """With its day, if that is earlier than the others'."""
    symbol, day = one.day.symbol, one.day.date
    return _("{symbol} on {day}", symbol=symbol, day=day) if day < desk.date else symbol


def _count(count: int, total: int) -> str:
    return f"{fmt(count, ',')} ({fmt(count / total, '.0%')})"


def _move_title(move: Move, symbol: str) -> str:
    spans = {
        "day": _("{change:+.1%} in a day", change=move.change),
        "week": _("{change:+.1%} in a week", change=move.change),
    }
    title = f"{symbol} {spans[move.span]}"
    if move.kind == "narrow":
        return _("{move}: led by a few large members", move=title)
    if move.kind == "broad" and move.change < 0:
        return _("{move}: a broad fall", move=title)
    return _("{move}: a broad rise", move=title) if move.kind else title


def _move_sentences(move: Move) -> Iterator[str]:
    yield ngettext(
        "Of {n:,} member, {up:,} rose and {down:,} fell; the median move was {median:+.1%}.",
        "Of {n:,} members, {up:,} rose and {down:,} fell; the median move was {median:+.1%}.",
        len(move.changes),
        up=sum(change > 0 for change in move.changes),
        down=sum(change < 0 for change in move.changes),
        median=round(move.median, 3) + 0.0,  # never "-0.0%"
    )
    if move.kind != "broad" and move.leaders:
        yield _("The strongest pull came from {symbols}.", symbols=", ".join(move.leaders))


def _zone_sentences(desk: Desk, whole: Member) -> Iterator[str]:
    def share(*zones: str) -> str:
        inside = [one for one in desk.counted if one.day.zone in zones]
        count = _("{count:,} of {total:,}", count=len(inside), total=len(desk.counted))
        weight = desk.weight_share(inside)
        if weight is None or not inside:
            return count
        return _("{count} ({weight:.0%} by weight)", count=count, weight=weight)

    if desk.counted and (zone := whole.day.zone):
        yield _(
            "{symbol} is in the {zone} zone. Members in the same zone: {share}.",
            symbol=whole.day.symbol,
            zone=name_of(zone),
            share=share(zone),
        )
    if desk.counted:
        yield _("In turbulence of any kind: {share}.", share=share(*TURBULENT))
        yield from _week_ago(desk)


def _week_ago(desk: Desk) -> Iterator[str]:
    if before := [one.week_ago["zone"] for one in desk.counted if one.week_ago]:
        count = sum(zone in TURBULENT for zone in before)
        yield _("A week ago it was {count:,} of {total:,}.", count=count, total=len(before))


def _turbulent_title(counted: Sequence[Member]) -> str:
    return ngettext(
        "{count:,} of {n:,} symbol in turbulence",
        "{count:,} of {n:,} symbols in turbulence",
        len(counted),
        count=sum(one.day.zone in TURBULENT for one in counted),
    )


def _stress_title(fresh: Sequence[Member]) -> str:
    return ngettext(
        "Stress is forecast for {count:,} of {n:,} symbol",
        "Stress is forecast for {count:,} of {n:,} symbols",
        len(fresh),
        count=sum(one.day.regime == "stress" for one in fresh),
    )
