"""The commands that show what the store holds."""

from dataclasses import replace
from typing import Any

import click

import kohmap
from kohmap.views.breadth import read_breadth
from kohmap.views.desk import read_desk
from kohmap.views.text.desk import describe_today
from kohmap.views.text.runs import render_runs

from ..arguments import parse_day
from ..errors import InputError
from ..market import Market
from ..outputs import save_table
from . import options as o
from .output import show, show_cards, show_csv, show_json, warn

commands = click.Group()


@commands.command()
@o.markets
@o.as_of
@o.as_json
def today(market: Market, as_of: str | None, as_json: bool) -> None:
    """Show the card: today's zone, regime and risk.

    With several symbols or a group: a summary, then a line for each, the highest chance of
    stress first.
    """
    if len(market.symbols()) < 2 and not market.group:
        show_cards([market.today(as_of)], as_json, several=False)
    elif as_json:
        show_json(market.cards(as_of))
    else:
        show(*describe_today(read_desk(market, parse_day(as_of))))


@commands.command()
@o.markets
@o.as_of
@click.option("--as-published", is_flag=True, help="The forecast that each day first got.")
@click.option("--all", "long", is_flag=True, help="All symbols in one table, with what followed.")
@click.option("--out", metavar="FILE", help="Write a .csv or .parquet file, and print its path.")
def history(
    market: Market, as_of: str | None, as_published: bool, long: bool, out: str | None
) -> None:
    """Print each snapshot's cell and forecasts as CSV.

    Without --all it is of one symbol: by default the store's only one, or IMOEX.
    """
    if len(market.chosen) > 1 and not long:
        raise InputError("For the history of several symbols, add --all.")
    table = (market.histories if long else market.history)(as_of, as_published)
    if long:
        found = [*table["symbol"].unique()]
        if absent := [
            symbol for symbol in (*market.missing, *market.chosen) if symbol not in found
        ]:
            warn([f"No rows for {', '.join(absent)}: they have no snapshot yet."])
        for symbol in found:
            warn([f"{symbol}: {text}" for text in replace(market, symbol=symbol).notices(as_of)])
    elif not as_published:
        warn(market.notices(as_of))
    show_csv(table) if out is None else print(save_table(table, out, market.store))


@commands.command()
@o.markets
@o.as_of
@click.option("--as-published", is_flag=True, help="By the zone that each day first got.")
@click.option("--out", metavar="FILE", help="Write a .csv or .parquet file, and print its path.")
def breadth(market: Market, as_of: str | None, as_published: bool, out: str | None) -> None:
    """Print the members' shares by zone, day by day, as CSV.

    A member counts on the days on which it traded. Without --group or --symbol, the members are
    all the store's symbols but the groups' own indices and baskets.
    """
    found = read_breadth(market, parse_day(as_of), as_published)
    warn(found.notices)
    if out is None:
        print(found.to_csv(), end="")
    else:
        print(save_table(found.to_frame(), out, market.store))


@commands.command()
@o.market
def bars(market: Market) -> None:
    """Print the stored bars as CSV."""
    show_csv(market.bars())


@commands.command()
@click.argument("folder", metavar="DIR")
@o.market
@o.as_of
def export(market: Market, folder: str, as_of: str | None) -> None:
    """Write one day's prototypes and cell assignments as CSV."""
    warn(market.notices(as_of))
    for path in market.export(folder, as_of):
        print(path)


@commands.command()
@o.markets
@o.start
@o.end
@o.as_json
def evaluate(market: Market, start: str | None, end: str | None, as_json: bool) -> None:
    """Score the stored forecasts against the standard models.

    With several symbols, a line for each: its skill, and the breaches of its VaR.
    """
    if len(market.symbols()) < 2:
        from kohmap.views.text.scorecard import describe_scorecard

        warn(market.notices())
        scorecard = market.evaluate(start, end)
        show_json(scorecard) if as_json else show(describe_scorecard(scorecard))
    else:
        from kohmap.views.text.evaluations import describe_evaluations

        rows = market.evaluations(start, end)
        warn([f"{row.symbol}: {text}" for row in rows for text in row.notices])
        show_json(rows) if as_json else show(describe_evaluations(rows))


@commands.command()
@o.place
@o.as_json
def runs(as_json: bool, **place: Any) -> None:
    """List what each run stored."""
    listed = kohmap.open(**place).runs()
    show_json(listed) if as_json else print(render_runs(listed))
