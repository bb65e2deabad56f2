"""The commands that look after the store."""

import sys
from typing import Annotated

import typer

import kohmap
from kohmap.cli import options as o

commands = typer.Typer()


@commands.command()
def verify(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    sample: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Also recompute N random snapshots of each chain."),
    ] = 0,
) -> None:
    """Check the store's files, and say how to rebuild a damaged one."""
    results = kohmap.verify(store=store, symbol=symbol, config=config, sample=sample)
    for result in results:
        print(result)
    if any(result.problems for result in results):
        raise typer.Exit(1)


@commands.command()
def prune(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
) -> None:
    """Delete superseded snapshots, after saying what will go.

    Bars, current chains and the record of first calls stay.
    """
    plans = kohmap.plan_pruning(store=store, symbol=symbol, config=config)
    print("\n".join(map(str, plans)) or "Nothing is superseded.")
    if not plans:
        return
    if yes or (sys.stdin.isatty() and typer.confirm("Delete them?", err=True)):
        for plan in plans:
            plan.carry_out()
        print("Deleted.")
    else:
        print("Nothing was deleted. Add --yes to delete them.")
