"""The commands that look into the map."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import kohmap
from kohmap.cli import options as o
from kohmap.cli.output import show, show_json

commands = typer.Typer()


@commands.command()
def report(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    run: o.Run = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The page. [default: the store's latest report; with --as-of, --run or "
            "--events, a file in the current folder]",
        ),
    ] = None,
    events: Annotated[
        Path | None, Option(metavar="FILE", help="Events to mark on the map: date, label.")
    ] = None,
    date_format: o.DateFormat = None,
) -> None:
    """Write the report as one HTML page, and print its path."""
    market = kohmap.open(store, symbol=symbol, config=config, run=run)
    print(market.report(out, as_of, events, date_format))


# Or else a negative row would be refused as an unknown option, without the map's size.
@commands.command(context_settings={"ignore_unknown_options": True})
def cell(
    row: Annotated[int, Argument(metavar="ROW", help="From 0, at the top.")],
    col: Annotated[int, Argument(metavar="COL", help="From 0, at the left.")],
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    run: o.Run = None,
    as_json: o.Json = False,
) -> None:
    """Show a cell's days, its profile and what followed."""
    from kohmap.views.cell_text import cell_panel

    found = kohmap.open(store, symbol=symbol, config=config, run=run).cell(row, col, as_of)
    show_json(found) if as_json else show(cell_panel(found))


@commands.command()
def compare(
    first: Annotated[str, Argument(metavar="D1", help="The first day, YYYY-MM-DD.")],
    second: Annotated[str, Argument(metavar="D2", help="The second; it may be the same.")],
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    run: o.Run = None,
    before_run: Annotated[
        int | None, Option(metavar="ID", help="Read D1 as it stood after this run.")
    ] = None,
    before_config: Annotated[
        str | None, Option(metavar="FILE|PRESET", help="Read D1 from these settings' chain.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page, and print its path.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Compare two days, two runs of one day, or two settings."""
    from rich.console import Group

    from kohmap.views.compare_text import comparison_panels

    market = kohmap.open(store, symbol=symbol, config=config, run=run)
    before = kohmap.open(
        store,
        symbol=symbol,
        config=before_config or config,
        run=run if before_run is None else before_run,
    )
    comparison = market.compare(first, second, before, out)
    if as_json:
        show_json(comparison)
    elif out is not None:
        print(out.expanduser().absolute())
    else:
        show(Group(*(Group(panel, "") for panel in comparison_panels(comparison))))
