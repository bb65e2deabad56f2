"""The command that supposes a next close."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from . import options as o
from .output import show, show_json

if TYPE_CHECKING:
    from ..market import Market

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
    from kohmap.views.text.what_if import describe_ladder, describe_supposed_card

    result = market.what_if(close, move)
    if as_json:
        show_json(result)
    elif isinstance(result, list):
        show(describe_ladder(result))
    else:
        show(describe_supposed_card(result))
