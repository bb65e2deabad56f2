"""The `kohmap` command: thin over the Python API."""

import io
import sys

import click

from kohmap.flows.runtime.processes import collect_garbage_rarely

from ..errors import KohmapError, explain
from ..version import VERSION
from . import looking, reading, sharing, upkeep, what_if, writing


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, message="kohmap %(version)s")
def app() -> None:
    """Maps the state of the stock market and forecasts its risk, using nothing from the future.

    Start with `kohmap demo`, then `kohmap run FILE` on your own history.
    """


for part in (writing, reading, looking, what_if, sharing, upkeep):
    app.commands.update(part.commands.commands)


def main() -> None:
    """The command's own process."""
    collect_garbage_rarely()
    execute(sys.argv[1:])


def execute(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="kohmap")
    except (KohmapError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
