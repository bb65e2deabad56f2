"""The commands that look after the store."""

import shlex
import sys
from typing import Any

import click

import kohmap
from kohmap.data.store.groups import GroupRemoval

from . import options as o
from .output import show_json

commands = click.Group()


@commands.command()
@o.place
@o.as_json
def runs(as_json: bool, **place: Any) -> None:
    """List what each run stored."""
    listed = kohmap.open(**place).runs()
    if as_json:
        show_json(listed)
        return
    rows = [("Symbol", "Run", "When (UTC)", "Kind", "Chain", "Stored")] + [
        (r.symbol, str(r.run), r.created[:16].replace("T", " "), r.kind, r.chain or "", r.summary)
        for r in listed
    ]
    # Never wrapped, so that each of the thousands of runs of a few years is one line.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@commands.command()
@o.place
@click.option(
    "--sample",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also recompute N random snapshots of each chain.",
)
def verify(**options: Any) -> None:
    """Check the store's files, and say how to rebuild a damaged one."""
    results = kohmap.verify(**options)
    for result in results:
        print(result)
    sys.exit(1 if any(result.problems for result in results) else 0)


@commands.command()
@o.place
@o.start
@o.end
@click.option("--group", metavar="NAME", help="Delete this group, and keep its symbols.")
@click.option("--yes", "-y", is_flag=True, help="Remove without asking.")
def remove(yes: bool, **options: Any) -> None:
    """Withdraw bars, a chain, a whole symbol or a group, after asking.

    With --from or --to, those bars; with --config, that chain; with neither, the symbol.
    """
    plan = kohmap.plan_removal(**options)
    print(plan)
    if not (yes or _agrees("Remove?")):
        print("Nothing was removed. Add --yes to remove it.")
        return
    plan.carry_out()
    if isinstance(plan, GroupRemoval) or not plan.rows:
        print("Removed.")
    else:
        redo = f"kohmap backfill --symbol {shlex.quote(plan.series.symbol)}"
        print(f"Removed. The next run, or `{redo}`, redoes the snapshots.")


@commands.command()
@o.place
@click.option("--yes", "-y", is_flag=True, help="Delete without asking.")
def prune(yes: bool, **place: Any) -> None:
    """Delete superseded snapshots, after saying what will go.

    Bars, current chains and the record of first forecasts stay.
    """
    plans = kohmap.plan_pruning(**place)
    print("\n".join(map(str, plans)) or "Nothing is superseded.")
    if not plans:
        return
    if yes or _agrees("Delete them?"):
        for plan in plans:
            plan.carry_out()
        print("Deleted.")
    else:
        print("Nothing was deleted. Add --yes to delete them.")


def _agrees(question: str) -> bool:
    return sys.stdin.isatty() and click.confirm(question, err=True)
