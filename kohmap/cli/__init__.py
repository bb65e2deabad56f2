"""The `kohmap` command: thin over the Python API."""

import io
import sys
from typing import Annotated

import typer

from kohmap import __version__
from kohmap.cli import looking, reading, upkeep, writing
from kohmap.errors import KohmapError, explain

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (writing.commands, reading.commands, looking.commands, upkeep.commands):
    app.add_typer(commands)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kohmap {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Maps the state of the stock market and calls its regime, using nothing from the future.

    Start with `kohmap demo`, then `kohmap run FILE` on your own history.
    """


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="kohmap")
    except (KohmapError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
