"""The commands that show what the store holds."""

from dataclasses import replace

import click

from kohmap.views.breadth import read_breadth
from kohmap.views.card import make_card
from kohmap.views.desk import read_desk
from kohmap.views.text.card import describe_card
from kohmap.views.text.desk import describe_today
from kohmap.views.text.what_if import describe_ladder, describe_supposed_card

from ..arguments import local_path, parse_day
from ..errors import InputError
from ..market import Market
from ..outputs import save_table
from . import options as o
from .output import show, show_csv, show_json, warn

commands = click.Group()


@commands.command()
@o.markets
@o.as_of
@o.as_json
@o.table_out
def today(market: Market, as_of: str | None, as_json: bool, out: str | None) -> None:
    """Show the card: today's zone, regime and risk.

    With several symbols or a group: a summary, then a line for each, the highest chance of
    stress first.
    """
    _refuse_both(as_json, out)
    if out is not None:
        warn(market.summaries(as_of, out)[0].left_out)
        print(local_path(out, "--out"))
    elif as_json:
        cards = market.cards(as_of)
        show_json(cards if market.group or len(cards) > 1 or cards[0].left_out else cards[0])
    else:
        desk = read_desk(market, parse_day(as_of), brief=True)
        if desk.group or desk.errors or len(desk.everyone) > 1:
            show(*describe_today(desk))
        else:
            show(describe_card(make_card(desk.everyone[0].chain)))


@commands.command("what-if")
@o.market
@click.option("--close", type=float, metavar="PRICE", help="The next bar's close.")
@click.option("--move", metavar="PERCENT", help="Its change from the last close, such as -5%.")
@o.as_json
def what_if(market: Market, close: float | None, move: str | None, as_json: bool) -> None:
    """Show the card if the next bar closed at some price. Nothing is stored.

    With neither --close nor --move, a ladder of moves.
    """
    result = market.what_if(close, move)
    if as_json:
        show_json(result)
    elif isinstance(result, list):
        show(describe_ladder(result))
    else:
        show(describe_supposed_card(result))


@commands.command()
@o.markets
@o.as_of
@click.option(
    "--out",
    metavar="FILE",
    help="The page. [default: the store's or the group's latest note; with --symbol, --as-of, "
    "--run or another --lang than the store's, a file in the current folder]",
)
def note(market: Market, as_of: str | None, out: str | None) -> None:
    """Write the morning note, and print its path.

    One small page without scripts, for all the store's symbols, for a --group, or for each
    --symbol given.
    """
    print(market.note(out, as_of))


@commands.command()
@o.markets
@o.as_of
@click.option("--as-published", is_flag=True, help="The forecast that each day first got.")
@click.option("--all", "long", is_flag=True, help="All symbols in one table, with what followed.")
@o.table_out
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
        if absent := [name for name in (*market.missing, *market.chosen) if name not in found]:
            warn([f"No rows for {', '.join(absent)}: they have no snapshot yet."])
        for symbol in found:
            warn([f"{symbol}: {text}" for text in replace(market, symbol=symbol).notices(as_of)])
    elif not as_published:
        warn(market.notices(as_of))
    show_csv(table) if out is None else print(save_table(table, out, market.store, "history"))


@commands.command()
@o.markets
@o.as_of
@click.option("--as-published", is_flag=True, help="By the zone that each day first got.")
@o.table_out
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
        print(save_table(found.to_frame(), out, market.store, "breadth"))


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
@click.option("--out", metavar="FILE", help="Write an .xlsx file, and print its path.")
def evaluate(
    market: Market, start: str | None, end: str | None, as_json: bool, out: str | None
) -> None:
    """Score the stored forecasts against the standard models.

    With several symbols, a line for each: its skill, and the breaches of its VaR.
    """
    _refuse_both(as_json, out)
    result: object
    if len(market.symbols()) < 2:
        from kohmap.views.text.scorecard import describe_scorecard

        warn(market.notices())
        result = scorecard = market.evaluate(start, end, out)
        panel = describe_scorecard(scorecard)
    else:
        from kohmap.views.text.evaluations import describe_evaluations

        result = rows = market.evaluations(start, end, out)
        warn([f"{row.symbol}: {text}" for row in rows for text in row.notices])
        panel = describe_evaluations(rows)
    if out is None:
        show_json(result) if as_json else show(panel)
    else:
        print(local_path(out, "--out"))


def _refuse_both(as_json: bool, out: str | None) -> None:
    if as_json and out is not None:
        raise InputError("--json and --out exclude each other. Choose one.")
