"""The commands that show what the store holds."""

from pathlib import Path
from typing import Annotated

import typer

import kohmap
from kohmap.cli import options as o
from kohmap.cli.output import show, show_cards, show_csv, show_json

commands = typer.Typer()


@commands.command()
def today(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    run: o.Run = None,
    as_json: o.Json = False,
) -> None:
    """Show the card: today's cell and regime. With several symbols, a line for each."""
    show_cards(kohmap.open(store, symbol=symbol, config=config, run=run).cards(as_of), as_json)


@commands.command()
def history(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    run: o.Run = None,
    as_published: Annotated[
        bool,
        typer.Option("--as-published", help="The call that each day first got, before revisions."),
    ] = False,
) -> None:
    """Print each snapshot's cell and calls as CSV."""
    market = kohmap.open(store, symbol=symbol, config=config, run=run)
    show_csv(market.history(as_of, as_published))


@commands.command()
def bars(
    store: o.Store = None, symbol: o.Symbol = None, config: o.Config = None, run: o.Run = None
) -> None:
    """Print the stored bars as CSV."""
    show_csv(kohmap.open(store, symbol=symbol, config=config, run=run).bars())


@commands.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the two files go.")],
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    run: o.Run = None,
) -> None:
    """Write one day's prototypes and cell assignments as CSV."""
    for path in kohmap.open(store, symbol=symbol, config=config, run=run).export(folder, as_of):
        print(path)


@commands.command()
def evaluate(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    start: o.Start = None,
    end: o.End = None,
    run: o.Run = None,
    as_json: o.Json = False,
) -> None:
    """Score the stored calls against the standard models."""
    from kohmap.views.scorecard_text import render_scorecard

    scorecard = kohmap.open(store, symbol=symbol, config=config, run=run).evaluate(start, end)
    show_json(scorecard) if as_json else show(render_scorecard(scorecard))


@commands.command()
def runs(
    store: o.Store = None, symbol: o.Symbol = None, config: o.Config = None, as_json: o.Json = False
) -> None:
    """List what each run stored."""
    from kohmap.views.tables import plain_table

    listed = kohmap.open(store, symbol=symbol, config=config).runs()
    header = ("Symbol", "Run", "When (UTC)", "Kind", "Chain", "Stored")
    rows = (
        (r.symbol, str(r.run), r.created[:16].replace("T", " "), r.kind, r.chain or "", r.summary)
        for r in listed
    )
    show_json(listed) if as_json else show(plain_table(header, rows))
