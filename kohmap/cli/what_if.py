"""The command that supposes a next close."""

import click

from kohmap.views.text.what_if import describe_ladder, describe_supposed_card

from ..market import Market
from . import options as o
from .output import show, show_json

commands = click.Group()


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
