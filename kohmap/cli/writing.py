"""The commands that add to the store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

import kohmap
from kohmap.cli import options as o
from kohmap.cli.output import show_cards
from kohmap.errors import InputError

commands = typer.Typer()


@commands.command()
def demo(
    store: Annotated[Path, typer.Option(metavar="DIR", help="The store.")] = Path("kohmap-demo"),
    symbol: Annotated[str | None, typer.Option(hidden=True)] = None,
    config: o.Config = None,
    direct: Annotated[
        bool, typer.Option("--direct/--prefect", help="Whether to run as a Prefect flow.")
    ] = True,
) -> None:
    """Do the whole job on a simulated market, with no network."""
    if symbol is not None and symbol.upper() != "SIMULATED":
        raise InputError("The demo's market is always named SIMULATED. Leave out --symbol.")
    with _working():
        outcome = kohmap.demo(store=store, config=config, direct=direct)
    show_cards(outcome.cards)
    print(f"\nNext: open the report, or try `kohmap evaluate --store {store}`.", file=sys.stderr)


@commands.command()
def ingest(
    files: o.Files = None,
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    date_format: o.DateFormat = None,
    columns: o.Columns = None,
    replace: o.Replace = False,
    append: o.Append = False,
) -> None:
    """Store the bars of files, and say what was understood."""
    mode = _mode(replace, append)
    for summary in kohmap.ingest(
        files,
        store=store,
        symbol=symbol,
        config=config,
        date_format=date_format,
        columns=columns,
        mode=mode,
    ):
        print(summary)


@commands.command()
def run(
    files: o.Files = None,
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    as_of: o.AsOf = None,
    direct: o.Direct = False,
    no_report: o.NoReport = False,
    as_json: o.Json = False,
    date_format: o.DateFormat = None,
    columns: o.Columns = None,
    replace: o.Replace = False,
    append: o.Append = False,
) -> None:
    """Retrain up to the last bar and show today's card.

    With no file, bars come from the source in the settings, by default the Moscow Exchange.
    """
    with _working(as_json):
        outcome = kohmap.run(
            files,
            store=store,
            symbol=symbol,
            config=config,
            as_of=as_of,
            report=not no_report,
            direct=direct,
            date_format=date_format,
            columns=columns,
            mode=_mode(replace, append),
        )
    show_cards(outcome.cards, as_json)


@commands.command()
def backfill(
    files: o.Files = None,
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    start: o.Start = None,
    end: o.End = None,
    direct: o.Direct = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Supersede the chain and compute it again.")
    ] = False,
    date_format: o.DateFormat = None,
    columns: o.Columns = None,
    replace: o.Replace = False,
    append: o.Append = False,
) -> None:
    """Compute the missing or outdated snapshots of past days.

    Each is exactly what a daily run on that day would have stored. A stopped backfill resumes.
    """
    with _working():
        kohmap.backfill(
            files,
            store=store,
            symbol=symbol,
            config=config,
            start=start,
            end=end,
            rebuild=rebuild,
            direct=direct,
            date_format=date_format,
            columns=columns,
            mode=_mode(replace, append),
        )


@commands.command()
def serve(
    store: o.Store = None,
    symbol: o.Symbol = None,
    config: o.Config = None,
    cron: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help="When to run, in Moscow time; may be repeated. [default: 19:30 and 07:30 daily]",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="For the server it starts. [default: 4200 if free]"),
    ] = None,
    no_report: o.NoReport = False,
) -> None:
    """Catch up, then retrain every day until stopped.

    Uses the Prefect server in $PREFECT_API_URL, or starts one on 127.0.0.1.
    """
    with _working():
        kohmap.serve(
            store=store,
            symbol=symbol,
            config=config,
            cron=cron or (),
            port=port,
            report=not no_report,
        )


def _mode(replace: bool, append: bool) -> Literal["merge", "replace", "append"]:
    if replace and append:
        raise InputError("--replace and --append exclude each other. Choose one.")
    return "replace" if replace else "append" if append else "merge"


@contextmanager
def _working(as_json: bool = False) -> Iterator[None]:
    """Shows progress and, should only some symbols fail, the cards of the rest."""
    from kohmap.flows.pipeline import PartialFailure
    from kohmap.flows.progress import show_log

    show_log()
    try:
        yield
    except PartialFailure as failure:
        show_cards(failure.outcome.cards, as_json)
        raise
