"""The zones in words and tables."""

from kohmap.features.settings import REGIMES

from ..blocks import Panel, Table
from ..language import _, fmt
from ..names import capitalised, name_of
from ..zones import Zone, Zones
from .outcomes import episode_caption, volatility_entry

_NEXT_ZONES = 2


def describe_zones(statistics: Zones) -> Panel:
    title = _(
        "The zones of {symbol}, {start} to {end}",
        symbol=statistics.symbol,
        start=statistics.start,
        end=statistics.date,
    )
    if statistics.zone is None:
        return Panel("zones", title, _("This map is free: it has no fixed axes, and so no zones."))
    present = [(row, 0) for row, one in enumerate(statistics.zones) if one.zone == statistics.zone]
    stays = Table(
        _("Time in each zone"),
        _("A visit is an unbroken stay. The usual stay is their median, in trading days."),
        (_("Zone"), _("Share"), _("Visits"), _("Usual stay"), _("Went next to")),
        [*map(_stays, statistics.zones)],
        bold=present,
    )
    regimes = (capitalised(name_of(regime)) for regime in REGIMES)
    followed = Table(
        _("What followed, in episodes"),
        " ".join((episode_caption(statistics.horizon), _("Volatility and price are medians."))),
        (_("Zone"), _("Episodes"), *regimes, _("Volatility"), _("Price")),
        [*map(_followed, statistics.zones)],
        bold=present,
    )
    lead = _(
        "The market's zone on {day}: {zone}.", day=statistics.date, zone=name_of(statistics.zone)
    )
    return Panel("zones", title, lead, [stays, followed])


def _stays(zone: Zone) -> tuple[str, ...]:
    ended = sum(zone.went_next.values())
    likeliest = list(zone.went_next.items())[:_NEXT_ZONES]
    return (
        name_of(zone.zone),
        fmt(zone.share, ".0%"),
        fmt(zone.visits, ","),
        fmt(zone.usual_stay, "g"),
        ", ".join(f"{name_of(name)} {fmt(count / ended, '.0%')}" for name, count in likeliest),
    )


def _followed(zone: Zone) -> tuple[str, ...]:
    followed = zone.followed
    return (
        name_of(zone.zone),
        *(fmt(n, ",") for n in (followed.days, followed.calm, followed.normal, followed.stress)),
        volatility_entry(followed.median_volatility, followed.median_multiple),
        fmt(zone.median_change, "+.1%"),
    )
