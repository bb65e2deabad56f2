"""The commands that look into the map."""

from dataclasses import replace
from typing import Any

import click

from kohmap.views.text.cell import describe_cell
from kohmap.views.text.compare import describe_comparison
from kohmap.views.text.zones import describe_zones

from ..arguments import local_path
from ..market import Market
from . import options as o
from .output import show, show_json, warn

commands = click.Group()


@commands.command()
@o.market
@o.as_of
@click.option(
    "--out",
    metavar="FILE",
    help="The page. [default: the store's latest report; with --as-of, --run, --events or "
    "another --lang than the store's, a file in the current folder]",
)
@click.option("--events", metavar="FILE", help="Events to mark on the map: date, label.")
@o.date_format
def report(market: Market, **options: Any) -> None:
    """Write the report as one HTML page, and print its path."""
    print(market.report(**options))


# Or else a negative row would be refused as an unknown option, without the map's size.
@commands.command(context_settings={"ignore_unknown_options": True})
@click.argument("row", type=int)
@click.argument("col", type=int)
@o.market
@o.as_of
@o.as_json
def cell(market: Market, row: int, col: int, as_of: str | None, as_json: bool) -> None:
    """Show a cell's days, its profile and what followed.

    ROW and COL count from 0, at the top left.
    """
    warn(market.notices(as_of))
    found = market.cell(row, col, as_of)
    show_json(found) if as_json else show(describe_cell(found))


@commands.command()
@o.market
@o.as_of
@o.as_json
def zones(market: Market, as_of: str | None, as_json: bool) -> None:
    """Show each zone's share of days, usual stay and sequel."""
    warn(market.notices(as_of))
    found = market.zones(as_of)
    show_json(found) if as_json else show(describe_zones(found))


@commands.command()
@click.argument("days", nargs=2, metavar="D1 D2")
@o.market
@click.option("--before-run", type=int, metavar="ID", help="Read D1 as it stood after this run.")
@click.option("--before-config", metavar="FILE|PRESET", help="Read D1 from these settings' chain.")
@click.option("--out", metavar="FILE", help="Write an HTML page, and print its path.")
@o.as_json
def compare(
    market: Market,
    days: tuple[str, str],
    before_run: int | None,
    before_config: str | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Compare two days, two runs of one day, or two settings.

    D1 and D2 are YYYY-MM-DD, and may be the same day.
    """
    run = market.run if before_run is None else before_run
    before = replace(market, config=before_config or market.config, run=run)
    comparison = market.compare(*days, before, out)
    warn(market.notices(comparison.after.date))
    if as_json:
        show_json(comparison)
    elif out is not None:
        warn(comparison.notices)
        print(local_path(out, "--out"))
    else:
        show(*describe_comparison(comparison))
