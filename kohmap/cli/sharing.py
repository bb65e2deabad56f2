"""The commands that make something to send."""

import click

from ..market import Market
from . import options as o

commands = click.Group()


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
