"""The commands that add to the store."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import kohmap
from kohmap.data.instruments import SIMULATED
from kohmap.data.store.layout import chain_name
from kohmap.flows.outcome import Outcome, PartialFailure
from kohmap.flows.runtime.progress import show_log
from kohmap.views.desk import read_desk
from kohmap.views.language import use_language
from kohmap.views.text.card import describe_card
from kohmap.views.text.desk import describe_today
from kohmap.views.text.symbols import describe_symbols

from ..arguments import parse_day
from ..errors import InputError
from . import options as o
from .output import show, show_json

commands = click.Group()


@commands.command()
@o.store
@click.option("--symbol", metavar="NAME", default="SIMULATED", help="Always SIMULATED.")
@o.config
@click.option("--direct/--prefect", default=True, help="Whether to run as a Prefect flow.")
@o.lang
def demo(
    store: str | None, symbol: str, config: str | None, direct: bool, lang: str | None
) -> None:
    """Do the whole job on a simulated market, with no network."""
    if symbol.upper() != "SIMULATED":
        raise InputError("The demo's index is named SIMULATED, to say so. Leave out --symbol.")
    with _working():
        _show(kohmap.demo(store=store, config=config, direct=direct, lang=lang))
    page = kohmap.open(store).store.note_path(chain_name(config), SIMULATED)
    hint = "kohmap evaluate" + (f" --store {shlex.quote(store)}" if store else "")
    print(
        f"\nNext: open the market's page, {page}, or the report in a browser, or try `{hint}`.",
        file=sys.stderr,
    )


@commands.command()
@o.place
@o.files
def ingest(**options: Any) -> None:
    """Store the bars of files, and say what was understood.

    FILE is CSV, Parquet, JSON, a workbook or a folder of them, as the vendor gave it.
    """
    try:
        print(*kohmap.ingest(**options), sep="\n")
    except PartialFailure as failure:
        print(*failure.outcome.ingested, sep="\n")
        raise


@commands.command()
@o.place
@o.members
@o.as_of
@o.direct
@o.report
@o.lang
@o.as_json
@o.files
def run(as_json: bool, **options: Any) -> None:
    """Retrain up to the last bar and show today's card.

    With no FILE, bars come from the source in the settings, by default the Moscow Exchange.
    """
    with _working(as_json):
        outcome = kohmap.run(**options)
        if options["members"] and not as_json:
            group = kohmap.open(options["store"], group=options["symbol"], config=options["config"])
            with use_language(outcome.lang):
                desk = read_desk(group, parse_day(options["as_of"]), outcome.summaries, brief=True)
                show(*describe_today(desk))
        else:
            _show(outcome, as_json)


@commands.command()
@o.place
@o.members
@o.start
@o.end
@o.direct
@click.option("--rebuild", is_flag=True, help="Compute the days again, even if up to date.")
@o.files
def backfill(**options: Any) -> None:
    """Compute the missing or outdated snapshots of past days.

    Each is exactly what a daily run on that day would have stored. A stopped backfill resumes.
    """
    with _working():
        kohmap.backfill(**options)


@commands.command()
@o.place
@o.members
@click.option(
    "--cron",
    multiple=True,
    help="When to run, in Moscow time; may be repeated. [default: 20:05, 20:45, 00:15, 06:15]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="For the server that it starts. [default: 4200, if free]",
)
@o.report
@o.lang
def serve(**options: Any) -> None:
    """Catch up, then retrain every day until stopped.

    Uses the Prefect server in $PREFECT_API_URL, or starts one on 127.0.0.1.
    """
    with _working():
        kohmap.serve(**options)


@contextmanager
def _working(as_json: bool = False) -> Iterator[None]:
    """Shows progress and, should only some symbols fail, the cards of the rest."""
    show_log()
    try:
        yield
    except PartialFailure as failure:
        _show(failure.outcome, as_json)
        raise


def _show(outcome: Outcome, as_json: bool = False) -> None:
    """One card in full. If several were meant, a list or a line each, however many there are."""
    several = outcome.several or not outcome.summaries
    with use_language(outcome.lang):
        if as_json:
            show_json(outcome.cards if several else outcome.card)
        elif outcome.summaries:
            show(describe_symbols(outcome.summaries) if several else describe_card(outcome.card))
